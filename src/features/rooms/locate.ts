import { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { isTeamLabel, roomIn, teamIn } from '../../core/spellings.js';
import { Witness } from '../../core/witness.js';
import { openTranscript } from '../conversations/transcript.js';
import { findFormerMailbox } from '../people/mailboxes.js';
import { openTeamTranscript } from '../teams/transcript.js';
import { RoomSource, type Source } from './source.js';

/** `name` is a room in any spelling, or a label that a result gave. */
export async function locate(call: Call, name: string): Promise<Source> {
  const label = name.trim();
  if (isTeamLabel(label)) return openTeamTranscript(call, teamIn(label));
  if (/^(?:dm:|@|did:key:)/i.test(label)) return openTranscript(call, label);
  const book = new AddressBook(call.session);
  const former = findFormerMailbox(call.session, label.replace(/^mailbox /, ''));
  if (former) return new RoomSource(call, former.room, former.label, new Witness(call.session, book));
  const room = roomIn(label, () => call.service.url);
  return new RoomSource(call, room, room, new Witness(call.session, book));
}

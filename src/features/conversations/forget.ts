import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import type { Session } from '../../core/session.js';
import { isTeamLabel, teamIn } from '../../core/spellings.js';
import { getDid, openVault } from '../../outbox/index.js';
import { failure, invalidArgument } from '../../protocol/errors.js';
import { type Line, ours, plural } from '../../protocol/line.js';
import type { Account } from '../../store/account.js';
import type { Place } from '../../store/places.js';
import { hasEnded } from '../../store/teams.js';
import { findFormerMailbox } from '../people/mailboxes.js';
import { dropExport } from '../rooms/downloads.js';
import { labelOf } from '../teams/state.js';

export interface Forgotten {
  label: Line;
  /** How many stored messages were deleted. */
  messages: number;
}

function forgetFormerMailbox({ session }: Call, account: Account, label: string): Forgotten | undefined {
  const former = findFormerMailbox(session, label);
  if (!former) return undefined;
  account.setFact(
    'formerMailboxes',
    account.fact('formerMailboxes')?.filter((room) => room !== former.room),
  );
  const place = account.places.find('mailbox', former.room);
  return { label: former.label, messages: place ? account.removePlace(place) : 0 };
}

/** Returns how many stored messages that deletes. */
function closeRoom(session: Session, account: Account, place: Place, lastOwnSeq?: number): number {
  account.conversations.close(place, lastOwnSeq);
  account.log.removeRoom(place.room);
  account.attempts.removeRoom(place.room);
  dropExport(session, place.room);
  return account.removePlace(place);
}

function forgetPeer({ session }: Call, account: Account, label: string): Forgotten {
  const book = new AddressBook(session);
  const peer = book.find(label);
  const rooms = peer ? account.conversations.withPeer(peer) : [];
  if (!peer || rooms.length === 0)
    throw failure('NOT_FOUND', ours`There is no such conversation. "technocore-mcp status" lists their labels.`);
  let messages = 0;
  for (const conversation of rooms)
    messages += closeRoom(session, account, conversation, account.log.seqsIn(conversation.room)[0]);
  return { label: ours`dm:${book.labelOf(peer)}`, messages };
}

function forgetTeam({ session }: Call, account: Account, label: string): Forgotten | undefined {
  const team = isTeamLabel(label) ? account.teams.find(teamIn(label)) : undefined;
  if (!team) return undefined;
  if (!hasEnded(team))
    throw invalidArgument(ours`You are still in that team. Run "technocore-mcp team leave ${team.name}" first.`);
  return { label: labelOf(team), messages: closeRoom(session, account, team) };
}

export const forget = defineCapability({
  arguments: { label: arg.text() },
  command: {
    forms: ['forget LABEL'],
    summary: 'Close a conversation and delete its history',
    example: 'forget dm:alice',
  },
  async run(call, { label }): Promise<Forgotten> {
    const account = call.session.store.account(await getDid(call));
    if (account.fact('sealedConversations')) await openVault(call);
    const forgotten = account.database.transaction(
      () =>
        forgetFormerMailbox(call, account, label) ??
        forgetTeam(call, account, label) ??
        forgetPeer(call, account, label),
    );
    account.database.eraseDeleted();
    return forgotten;
  },
  render: ({ label, messages }) => [
    ours`forgot ${label} and its ${plural(messages, 'stored message')}; the service keeps its copy until that expires`,
    ours`What is still written there is not read${label.startsWith('dm:') ? ', until either side sends a new invitation' : ''}.`,
  ],
});

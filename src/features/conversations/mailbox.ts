import type { Call } from '../../core/call.js';
import type { Witness } from '../../core/witness.js';
import type { Vault } from '../../outbox/index.js';
import type { Name } from '../../protocol/names.js';
import type { RoomRecord } from '../../protocol/record.js';
import { ALERT, STRANGERS_POOL } from '../../store/mail.js';
import type { Place } from '../../store/places.js';
import { type Sorted, storeFeed } from '../rooms/collect.js';
import { openFeed } from '../rooms/feed.js';
import type { NotFetched } from '../rooms/page.js';
import { takeInvitation } from './invitations.js';

/** Beyond this many unread items, strangers' mail is only named, so that it cannot hold up a contact's. */
const STRANGERS_CAPACITY = 1000;

export function mailboxPlace({ account: { places, database } }: Vault, room: Name): Place {
  const find = () => places.find('mailbox', room);
  return (
    find() ?? database.transaction(() => find() ?? places.add(places.threadFor('mailbox', room), room, { seq: 0 }))
  );
}

/** Goes through all that is new, however much of it is junk, and stores the conversations that it invites us to. */
export async function collectMailbox(
  call: Call,
  vault: Vault,
  witness: Witness,
  room: Name,
): Promise<NotFetched | undefined> {
  const { book } = witness;
  const place = mailboxPlace(vault, room);
  const sort = (record: RoomRecord, unread: number): Sorted => {
    const invitation = takeInvitation(call.session, vault, book, room, record);
    // Strangers' signatures are checked only when a message is shown.
    const contact = !invitation && book.nameOf(record.from) && witness.toMessage(room, record).contact;
    if (contact && contact !== 'me' && !book.isMuted(record.from)) return { alert: ALERT.rings };
    if (unread >= STRANGERS_CAPACITY) return 'passed';
    if (invitation) return invitation;
    if (book.isMuted(record.from)) return 'muted';
    return contact ? 'own' : { pool: STRANGERS_POOL, alert: ALERT.counts };
  };
  const feed = await openFeed(call, room, { since: place.seq, known: place });
  return storeFeed(vault.account, place, feed, { pool: STRANGERS_POOL, begin: () => ({ thread: place.thread, sort }) });
}

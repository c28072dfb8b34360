import type { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import type { Witness } from '../../core/witness.js';
import type { Channel, MailContext } from '../../mail/channel.js';
import { fromContact, publicView } from '../../mail/channel.js';
import type { Filing, Sorted } from '../../mail/filer.js';
import { Filer } from '../../mail/filer.js';
import type { Intake } from '../../mail/intake.js';
import { fetchInto } from '../../mail/intake.js';
import { labelOf } from '../../protocol/address.js';
import type { NotFetched } from '../../protocol/gaps.js';
import { ours } from '../../protocol/line.js';
import type { RoomRecord } from '../../protocol/record.js';
import type { Feed } from '../../rooms/feed.js';
import { mentionsIn } from '../../rooms/mentions.js';
import { isSearch, searching } from '../../rooms/search.js';
import type { Account } from '../../store/account.js';
import type { Cursor } from '../../store/cursors.js';
import { ALERT, WATCHED_QUOTA } from '../../store/mail.js';
import type { Watch } from '../../store/rooms.js';

/** Beyond this many unread messages, an unfiltered watch keeps only the newest. */
const CAPACITY = 500;
/** Beyond this many, a filtered one keeps only contacts' matches. */
const MATCH_CAPACITY = 2000;
const NEWEST = 50;
/** A watch's export must not hold up the mail. It goes on, and a later call uses it. */
const EXPORT_PATIENCE_MS = 6000;

export function watchCursor({ session, account: { cursors, database } }: AddressBook, watch: Watch): Cursor {
  return (
    cursors.find('watch', watch.room) ??
    database.transaction(() => {
      // Until a key is first opened its DID is unknown, and the inbox works without one.
      const anonymous = session.store.account(undefined).cursors.findThread('watch', watch.room);
      if (anonymous && !cursors.findThread('watch', watch.room)) cursors.adopt(anonymous);
      return cursors.findOrAdd('watch', watch.room, watch);
    })
  );
}

/** How to keep a record that the watch wants. Strangers' signatures are checked only when a message is shown. */
function keeping(witness: Witness, watch: Watch, record: RoomRecord): Sorted {
  const { book } = witness;
  if (book.isMuted(record.from) && !watch.from) return 'muted';
  const contact = book.nameOf(record.from) && witness.toMessage(watch.room, record).contact;
  if (contact) return contact === 'me' ? {} : { alert: ALERT.rings };
  if (!isSearch(watch))
    return { quota: WATCHED_QUOTA, alert: watch.rings && record.from !== book.me ? ALERT.rings : undefined };
  return {
    quota: WATCHED_QUOTA,
    alert: record.from === book.me ? undefined : watch.rings ? ALERT.rings : ALERT.counts,
  };
}

function filtering(call: Call, witness: Witness, watch: Watch) {
  const { book } = witness;
  const mentionsUs = watch.mentions && book.me ? mentionsIn(call, book.me, watch.room) : undefined;
  const select = searching(book, { ...watch, mentionsUs });
  return (record: RoomRecord, unread: number): Sorted => {
    // Without a DID nothing can be told to be a mention, and moving on would lose them.
    if (watch.mentions && !mentionsUs) return 'later';
    // Waiting for the reader would let strangers' matches keep a contact's out until the room has forgotten it.
    if (unread >= MATCH_CAPACITY && !(book.nameOf(record.from) && select.matches(record))) return 'passed';
    if (!select.matches(record)) return 'unwanted';
    return watch.from && select.show(record, () => witness.toMessage(watch.room, record)) === 'unproven'
      ? 'unproven'
      : keeping(witness, watch, record);
  };
}

/** A reader who cannot keep up is better served by the present than by the start of a backlog. */
function unfiltered({ mail }: Account, witness: Witness, watch: Watch, cursor: Cursor, { head, start }: Feed) {
  const isOutrun = mail.countUnreadSeqs(cursor.thread) + head - start > CAPACITY || mail.hasPassed(cursor.thread);
  const passedUpTo = isOutrun ? head - NEWEST : 0;
  if (isOutrun) mail.passOver(cursor.thread, passedUpTo);
  return (record: RoomRecord): Sorted =>
    record.seq <= passedUpTo && !witness.book.nameOf(record.from) ? 'passed' : keeping(witness, watch, record);
}

async function fetchWatched(
  mail: MailContext,
  watch: Watch,
  cursor: Cursor,
  patienceMs = EXPORT_PATIENCE_MS,
): Promise<NotFetched | undefined> {
  const { call, account, witness } = mail;
  const isFiltered = isSearch(watch);
  let sorting: { head: number; sort: Filing['sort'] } | undefined;
  const intake: Intake = {
    ownCopies: (range) => account.history.rewoundIn(cursor.thread, range),
    begin(current, feed) {
      if (sorting?.head !== feed.head)
        sorting = {
          head: feed.head,
          sort: isFiltered ? filtering(call, witness, watch) : unfiltered(account, witness, watch, current, feed),
        };
      return new Filer(account, current, feed, { quota: WATCHED_QUOTA, sort: sorting.sort });
    },
  };
  const gap = await fetchInto(call, account, cursor, intake, { patienceMs, skipsLargeExport: !isFiltered });
  // A command's download ends with it, so with nothing else to deliver it had better see this one through.
  const shouldWait = isFiltered && gap?.isDownloading && call.caller.hasNoTimeLimit && patienceMs < Infinity;
  return shouldWait && account.mail.threadsWithUnread().length === 0
    ? fetchWatched(mail, watch, cursor, Infinity)
    : gap;
}

export const watchChannel: Channel = {
  follow(mail) {
    const { call, account, book, vault, focus } = mail;
    // The mailbox's own channel delivers that room.
    const isFollowed = ({ room }: Watch) =>
      (!focus || labelOf(focus) === room) && !(vault && account.cursors.find('mailbox', room));
    return call.session.store.rooms
      .watches()
      .filter(isFollowed)
      .map((watch) => {
        const cursor = watchCursor(book, watch);
        return {
          ...cursor,
          tier: 'watch',
          activeAt: cursor.movedAt ?? 0,
          label: watch.room,
          fetch: () => fetchWatched(mail, watch, cursor),
        };
      });
  },
  view(mail, { name }) {
    const watch = mail.call.session.store.rooms.watches().find(({ room }) => room === name);
    return watch && publicView(mail, watch.room);
  },
  // A watch can be set to ring for anyone.
  ringWords: (book, { from }) => fromContact(book, from) ?? ours`in watched rooms`,
};

import type { Call } from '../../core/call.js';
import type { Witness } from '../../core/witness.js';
import type { RoomRecord } from '../../protocol/record.js';
import type { Account } from '../../store/account.js';
import { ALERT, WATCHED_POOL } from '../../store/mail.js';
import type { Place } from '../../store/places.js';
import type { Watch } from '../../store/rooms.js';
import { type Sorted, storeFeed } from '../rooms/collect.js';
import { type Feed, openFeed } from '../rooms/feed.js';
import { mentionsIn } from '../rooms/mentions.js';
import type { NotFetched } from '../rooms/page.js';
import { isSearch, searching } from '../rooms/search.js';

/** Beyond this many unread messages, an unfiltered watch keeps only the newest. */
const CAPACITY = 500;
/** Beyond this many, a filtered one keeps only contacts' matches. */
const MATCH_CAPACITY = 2000;
const NEWEST = 50;
/** A watch's export must not hold up the mail. It goes on, and a later call uses it. */
const EXPORT_PATIENCE_MS = 6000;

export function watchedPlace({ session }: Call, { places, database }: Account, { room, seq, mark, ts }: Watch): Place {
  return (
    places.find('watch', room) ??
    database.transaction(() => {
      // Until a key is first opened its DID is unknown, and the inbox works without one.
      const anonymous = session.store.account(undefined).places.findThread('watch', room);
      if (anonymous && !places.findThread('watch', room)) places.adopt(anonymous);
      return places.find('watch', room) ?? places.add(places.threadFor('watch', room), room, { seq, mark, ts });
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
    return { pool: WATCHED_POOL, alert: watch.rings && record.from !== book.me ? ALERT.rings : undefined };
  return { pool: WATCHED_POOL, alert: record.from === book.me ? undefined : watch.rings ? ALERT.rings : ALERT.counts };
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
function unfiltered({ mail }: Account, witness: Witness, watch: Watch, place: Place, { head, start }: Feed) {
  const isOutrun = mail.backlog(place.thread).seqs + head - start > CAPACITY || mail.hasPassed(place.thread);
  const passedUpTo = isOutrun ? head - NEWEST : 0;
  if (isOutrun) mail.passOver(place.thread, passedUpTo);
  return (record: RoomRecord): Sorted =>
    record.seq <= passedUpTo && !witness.book.nameOf(record.from) ? 'passed' : keeping(witness, watch, record);
}

export async function collectWatched(
  call: Call,
  account: Account,
  witness: Witness,
  watch: Watch,
  patienceMs = EXPORT_PATIENCE_MS,
): Promise<NotFetched | undefined> {
  const place = watchedPlace(call, account, watch);
  const isFiltered = isSearch(watch);
  const feed = await openFeed(call, watch.room, {
    since: place.seq,
    known: place,
    patienceMs,
    skipsLargeExport: !isFiltered,
  });
  let sort: ReturnType<typeof filtering> | undefined;
  const notFetched = storeFeed(account, place, feed, {
    pool: WATCHED_POOL,
    recall: ({ from, to }) => account.mail.history.recordsIn(place.thread, from, to),
    begin() {
      sort ??= isFiltered ? filtering(call, witness, watch) : unfiltered(account, witness, watch, place, feed);
      return { thread: place.thread, sort };
    },
  });

  if (notFetched) {
    // A command's download ends with it, so with nothing else to deliver it had better see this one through.
    const shouldWait = isFiltered && notFetched.isDownloading && call.caller.hasNoTimeLimit && patienceMs < Infinity;
    return shouldWait && account.mail.threadsWithUnread().length === 0
      ? collectWatched(call, account, witness, watch, Infinity)
      : notFetched;
  }
  // A cached export ran out before the head.
  const reached = account.places.get(place.id)?.seq ?? place.seq;
  const hasMore = reached > place.seq && reached < feed.head && call.deadline.allows(EXPORT_PATIENCE_MS);
  return hasMore ? collectWatched(call, account, witness, watch) : undefined;
}

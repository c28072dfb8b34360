import { AddressBook } from '../core/address-book.js';
import type { Call } from '../core/call.js';
import { lookalikeNotices } from '../core/lookalike.js';
import { markProject } from '../core/marks.js';
import { noticeLines } from '../core/printer.js';
import type { GivenAddress } from '../core/spellings.js';
import { invalidArgument } from '../protocol/errors.js';
import { ours } from '../protocol/line.js';
import { loadMentions } from '../rooms/mentions.js';
import type { Page, ReadOptions } from '../rooms/page.js';
import { PageBuilder } from '../rooms/page-builder.js';
import type { Filter } from '../rooms/search.js';
import { isSearch, searching } from '../rooms/search.js';
import type { Source } from '../rooms/source.js';
import { Wait } from '../rooms/wait.js';
import { locate } from './locate.js';

export interface Reading extends ReadOptions, Pick<Filter, 'answersOnly' | 'onPassedOver'> {
  isFollowing?: boolean;
  /** In place of `wait`, for a wait that began earlier in the call. */
  until?: Wait;
}

/** The messages after a cursor, in order. */
export async function readPage(call: Call, address: GivenAddress, options: Reading): Promise<Page> {
  const { limit = 50, offset, minutes, isFollowing } = options;
  if (offset && options.since === undefined)
    throw invalidArgument(ours`offset needs since, as the result that cut the message gave it.`);
  const wait = options.until ?? Wait.of(call, options.wait);
  const source: Source = await locate(call, address);
  const mentionsUs = options.mentions ? await loadMentions(call, source.room) : undefined;
  const book = new AddressBook(call.session);
  const select = searching(book, { ...options, mentionsUs });
  const builder = new PageBuilder(source.label, limit, call.printer, offset);
  const { page } = builder;
  page.notices.push(...book.notices, ...(isFollowing ? [] : lookalikeNotices(call, address)));
  call.printer.reserve(noticeLines(page.notices));

  const searches = isSearch(options);
  let since = options.since ?? (searches ? 0 : undefined);
  if (minutes) since = Math.max(since ?? 0, await source.seqMinutesAgo(minutes));
  for (let wasWoken = false; ; ) {
    const startedAt = performance.now();
    await source.fill(builder, { select, since, limit, newest: options.newest && since !== undefined, isFollowing });
    const hasMoved = page.lastSeq > (since ?? page.lastSeq);
    since = page.lastSeq;
    const found = page.messages.length > 0;
    if (builder.closed || page.change) break;
    // A cached export ran out before the head.
    if (page.more > 0 && hasMoved && (searches || !found) && call.deadline.allows(5000)) continue;
    if (found || wait.isOver) break;
    if (wasWoken) await wait.rest(call.deadline, startedAt, true);
    // In a busy room the next read will find something anyway, so a long poll would only add a request.
    if (wasWoken && hasMoved) continue;
    wasWoken = await source.awaitMore(since, wait);
    if (!wasWoken) break;
  }
  // Searches that find nothing tell what a private text holds too, by ruling out the rest.
  if (options.contains && source.isPrivateMail && builder.examined > 0) markProject(call);
  // Without a cursor, what the room had already forgotten was never promised.
  if (options.since === undefined && page.lost[0]?.from === 1) page.lost.shift();
  return searches ? { ...page, searched: builder.examined } : page;
}

import { checkName } from '../protocol/names.js';
import { checkLimit, checkSeq, checkWait } from './arguments.js';
import type { Call } from './call.js';
import { AddressBook } from './contacts.js';
import { openFeed, openNewest } from './feed.js';
import { toMessage } from './message.js';
import { PageBuilder, type Select, UNLIMITED } from './page-builder.js';
import { searching } from './search.js';
import type { OutputBudget, Page, ReadOptions } from './types.js';
import { Wait } from './wait.js';

async function locate(
  call: Call,
  book: AddressBook,
  name: string,
  options: ReadOptions,
): Promise<{ room: string; select: Select }> {
  if (/^dm:/.test(name)) return (await import('./conversation.js')).conversationReader(call, book, name, options);
  const room = checkName('room', name);
  return { room, select: searching(book, options, (record) => toMessage(call.session, book, room, record)) };
}

/** The messages after a cursor, in order. `name` is a room, or a conversation as the inbox labels it. */
export async function read(
  call: Call,
  name: string,
  options: ReadOptions = {},
  budget: OutputBudget = UNLIMITED,
): Promise<Page> {
  const limit = checkLimit(options.limit ?? 50);
  const wait = new Wait(checkWait(options.wait ?? 0));
  const isSearch = Boolean(options.from || options.contains);
  let since = options.since === undefined ? undefined : checkSeq('since', options.since);
  const book = new AddressBook(call.session);
  const { room, select } = await locate(call, book, name, options);

  const builder = new PageBuilder(name, limit, select, budget);
  const { page } = builder;
  page.notices.push(...book.notices);
  budget.reserve(page.notices);

  for (let round = 0; ; round++) {
    const startedAt = performance.now();
    const waitSeconds = wait.pollSeconds;
    const feed =
      since === undefined && !isSearch
        ? await openNewest(call, room, limit)
        : await openFeed(call, room, { since: since ?? 0, want: isSearch ? Infinity : limit, waitSeconds });
    builder.open(feed);
    while (builder.step());
    since = page.lastSeq;

    const found = page.messages.length > 0;
    if (builder.closed || page.change) break;
    // A cached export ran out before the head.
    if (page.more > 0 && (isSearch || !found) && call.deadline.allows(5000)) continue;
    if (found || wait.isOver) break;
    const arrived = page.lastSeq > feed.start;
    // The first round may not have been a poll at all.
    if (round > 0) await wait.rest(call.deadline, startedAt, arrived);
  }
  // Without a cursor, what the room had already forgotten was never promised.
  if (options.since === undefined && page.lost[0]?.from === 1) page.lost.shift();
  return page;
}

import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability, defineStream } from '../../core/capability.js';
import { noticeLines } from '../../core/printer.js';
import { invalidArgument } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import { awaitArrival } from './await-arrival.js';
import { inRounds } from './follow.js';
import { locate } from './locate.js';
import { hasNews, type Page, type ReadOptions } from './page.js';
import { PageBuilder } from './page-builder.js';
import { gapLines, renderPage } from './page-lines.js';
import { isSearch, searching } from './search.js';
import { Wait } from './wait.js';

/** The messages after a cursor, in order. `name` is a room, or a label that the inbox gave. */
async function readPage(call: Call, name: string, options: ReadOptions): Promise<Page> {
  const { limit = 50 } = options;
  if (options.offset && options.since === undefined)
    throw invalidArgument(ours`offset needs since, as the result that cut the message gave it.`);
  const wait = Wait.of(call, options.wait);
  const book = new AddressBook(call.session);
  const source = await locate(call, book, name, searching(book, options));
  const builder = new PageBuilder(source.label, limit, call.printer, options.offset);
  const { page } = builder;
  page.notices.push(...book.notices);
  call.printer.reserve(noticeLines(page.notices));

  let since = options.since ?? (isSearch(options) ? 0 : undefined);
  for (let wasWoken = false; ; ) {
    const startedAt = performance.now();
    await source.fill(builder, since, isSearch(options) ? Infinity : limit);
    const hasMoved = page.lastSeq > (since ?? page.lastSeq);
    since = page.lastSeq;
    const found = page.messages.length > 0;
    if (builder.closed || page.change) break;
    // A cached export ran out before the head.
    if (page.more > 0 && hasMoved && (isSearch(options) || !found) && call.deadline.allows(5000)) continue;
    if (found || wait.isOver) break;
    // In a busy room the next read will find something anyway, so a long poll would only add a request.
    if (wasWoken) await wait.rest(call.deadline, startedAt, true);
    if (wasWoken && hasMoved) continue;
    wasWoken = (await awaitArrival(call, source.spots(since), wait)) !== undefined;
    if (!wasWoken) break;
  }
  // Without a cursor, what the room had already forgotten was never promised.
  if (options.since === undefined && page.lost[0]?.from === 1) page.lost.shift();
  return page;
}

export const verbose = arg.flag({
  only: ['tool', 'command'],
  description: 'Add full DID, time and nonce',
  help: 'add the full DID, time and nonce',
});

const READ_ARGUMENTS = {
  room: arg.text({ isName: true, description: 'Such as lobby, or a dm: label from the inbox' }),
  since: arg.optional(
    arg.integer(
      { min: 0 },
      {
        description: 'A previous last_seq',
        placeholder: 'SEQ',
        help: 'the messages after this one (default: the newest)',
      },
    ),
  ),
  limit: arg.limit(50),
  verbose,
  wait: arg.wait,
  from: arg.optional(
    arg.text({
      description: 'DID, fingerprint, @contact or nick',
      placeholder: 'WHO',
      help: 'only from this DID, fingerprint, contact or nick',
    }),
  ),
  contains: arg.optional(
    arg.text({
      description: 'Plain text, any case',
      ifNullWord: ours`contains was taken as unset; to search for that word, give it in capitals`,
      help: 'only messages with this text, in any case',
    }),
  ),
};

export const read = defineCapability({
  arguments: { ...READ_ARGUMENTS, offset: arg.offset },
  tool: {
    name: 'read',
    description:
      'Read a room: its newest messages, or the next ones after since. from and contains search all that it holds.',
    effect: 'reads',
  },
  command: {
    forms: ['read ROOM'],
    summary: 'Read or search a room',
    example: 'read lobby --since 1200 --contains build',
    failed: (page: Page) => page.notFetched !== undefined,
  },
  run: (call, { room, ...options }) => readPage(call, room, options),
  render: renderPage,
});

export const follow = defineStream({
  arguments: READ_ARGUMENTS,
  command: { forms: ['read ROOM --follow'], summary: 'Keep reading until interrupted', example: 'read lobby --follow' },
  async *stream(session, caller, { room, ...options }) {
    let { since } = options;
    // No waiting until there is a cursor: a failure during that wait would lose our place.
    const next = (call: Call) =>
      readPage(call, room, { ...options, since, wait: since === undefined ? 0 : options.wait || call.maxWaitSeconds });
    for await (const page of inRounds(session, caller, next)) {
      since = page.lastSeq;
      if (hasNews(page) || Object.keys(page.omitted).length > 0) yield page;
    }
  },
  // A person following a room wants its lines, without a header for each batch.
  render: (page: Page, printer) =>
    printer.style.fenced
      ? renderPage(page, printer)
      : [...gapLines(page), ...printer.framed(printer.messageLines(page.room, page.messages))],
});

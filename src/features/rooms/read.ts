import { mailboxesOf } from '../../channels/mailbox/mailboxes.js';
import { readPage } from '../../channels/read-page.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability, defineStream } from '../../core/capability.js';
import { FILTERS, limit, minutes, offset, verbose, wait } from '../../core/common-arguments.js';
import type { GivenAddress } from '../../core/spellings.js';
import { failure, tryTo } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import { inRounds } from '../../rooms/follow.js';
import type { Page } from '../../rooms/page.js';
import { hasNews } from '../../rooms/page.js';
import { gapLines, renderPage } from '../../rooms/page-lines.js';

const READ_ARGUMENTS = {
  room: arg.address({ description: 'Such as lobby, or a dm: or team: label' }),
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
  limit: limit(50),
  verbose,
  wait,
  ...FILTERS,
  minutes,
};

function refuseUnlessMail({ session }: Call, address: GivenAddress): void {
  if (address.kind !== 'room' || tryTo(() => mailboxesOf(session.account).some(({ room }) => room === address.name)))
    return;
  throw failure('DECLINED', ours`Mail woke this turn, so it may only read its own mail. Leave that room to the user.`);
}

export const read = defineCapability({
  arguments: {
    ...READ_ARGUMENTS,
    newest: arg.flag({
      description: 'The latest matches, not the first',
      help: 'the latest matches instead of the first',
    }),
    offset,
  },
  tool: {
    name: 'read',
    description:
      'Read a room: its newest messages, or the next ones after since. from, contains and mentions search all that it holds.',
    effect: 'reads',
  },
  command: {
    forms: ['read ROOM'],
    summary: 'Read or search a room',
    example: 'read lobby --since 1200 --contains build',
    failed: (page: Page) => page.notFetched !== undefined,
  },
  run(call, { room, ...options }) {
    if (call.caller.woken?.readsOnlyMail) refuseUnlessMail(call, room);
    return readPage(call, room, options);
  },
  render: renderPage,
});

export const follow = defineStream({
  arguments: READ_ARGUMENTS,
  command: { forms: ['read ROOM --follow'], summary: 'Keep reading until interrupted', example: 'read lobby --follow' },
  async *stream(session, caller, { room, ...options }) {
    let { since } = options;
    // No waiting until there is a cursor: a failure during that wait would lose our place.
    const next = (call: Call) =>
      readPage(call, room, {
        ...options,
        since,
        isFollowing: true,
        minutes: since === undefined ? options.minutes : undefined,
        wait: since === undefined ? 0 : options.wait || call.maxWaitSeconds,
      });
    for await (const page of inRounds(session, caller, next)) {
      since = page.lastSeq;
      if (hasNews(page) || Object.keys(page.omitted).length > 0) yield page;
    }
  },
  // A person following a room wants its lines, without a header for each batch.
  render: (page: Page, printer) =>
    printer.style.fenced
      ? renderPage(page, printer)
      : [...gapLines(page), ...printer.framed(printer.messageLines(page))],
});

import { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { noticeLines, type Output, type Printer } from '../../core/printer.js';
import { isTeamLabel } from '../../core/spellings.js';
import { toTechnocoreError } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import type { Page } from './page.js';
import { gapLines } from './page-lines.js';
import { readPage } from './read-page.js';
import { searching } from './search.js';
import type { Wait } from './wait.js';

/** What counts as an answer. With neither, a mention does, or in a team anyone's next message. */
export interface Expectation {
  expect?: string;
  from?: string;
}

/** Throws for a filter that could not be used, while nothing has been posted yet. */
export function checkExpectation(call: Call, { from }: Expectation): void {
  searching(new AddressBook(call.session), { from });
}

/** Follows the room from our post on. The post has landed, so only a cancellation can make this fail. */
export function awaitAnswer(
  call: Call,
  room: Line,
  seq: number,
  { expect, from }: Expectation,
  until: Wait,
): Promise<Page> {
  const filter = { contains: expect, from, mentions: !expect && !from && !isTeamLabel(room), othersOnly: true };
  return readPage(call, room, { ...filter, since: seq, limit: 1, until }).catch((error: unknown) => {
    const { code } = toTechnocoreError(error);
    if (code === 'CANCELLED') throw error;
    return {
      room,
      messages: [],
      lastSeq: seq,
      more: 0,
      lost: [],
      omitted: {},
      notices: [ours`The message is posted. Waiting for an answer failed (${code}).`],
    };
  });
}

export function answerLines(page: Page & Expectation, askedAt: number, printer: Printer): Output {
  const { expect, from } = page;
  const isOpen = page.messages.length === 0;
  const isTeam = isTeamLabel(page.room);
  const filter =
    expect && from
      ? ours`contains set to expect, the same from`
      : expect
        ? ours`contains set to expect`
        : from
          ? ours`the same from`
          : ours`mentions=true`;
  const wayOn = ours`read ${page.room} with since=${page.lastSeq}, ${!expect && !from && isTeam ? ours`limit=1` : filter} and wait`;
  return [
    isOpen ? ours`no answer yet (to go on waiting, ${wayOn})` : ours`answer:`,
    // A person may well answer without naming us.
    isOpen &&
      page.lastSeq > askedAt &&
      (!isTeam || Boolean(expect || from)) &&
      ours`passed over: ${askedAt + 1}-${page.lastSeq} (no match, but one may still be an answer; read them with since=${askedAt})`,
    isOpen &&
      (isTeam
        ? ours`The inbox delivers a later answer.`
        : ours`For the inbox to deliver a later answer, watch ${page.room} with since=${page.lastSeq} and ${filter}.`),
    ...printer.framed(printer.messageLines(page)),
    ours`last_seq: ${page.lastSeq}`,
    ...gapLines(page),
    ...noticeLines(page.notices),
  ];
}

import { AddressBook } from '../core/address-book.js';
import type { Call } from '../core/call.js';
import { noticeLines, type Output, type Printer } from '../core/printer.js';
import type { GivenAddress } from '../core/spellings.js';
import { writeNotices } from '../core/write-notices.js';
import { deliverOnce } from '../mail/readers.js';
import { Scheduler } from '../mail/scheduler.js';
import type { Address } from '../protocol/address.js';
import { isPrivateLabel } from '../protocol/address.js';
import { toTechnocoreError } from '../protocol/errors.js';
import { ours } from '../protocol/line.js';
import type { Name } from '../protocol/names.js';
import { echoes, LikelyAnswers, type Sign } from '../rooms/likely-answers.js';
import { type Mentionable, mentionsIn } from '../rooms/mentions.js';
import type { Page } from '../rooms/page.js';
import { gapLines } from '../rooms/page-lines.js';
import { searching } from '../rooms/search.js';
import type { Wait } from '../rooms/wait.js';
import { mailOf } from './index.js';
import { readPage } from './read-page.js';

/** What counts as an answer. With neither, a mention does, or in private anyone's next message. */
export interface Expectation {
  expect?: string;
  from?: string;
}

export interface Answer extends Page, Expectation {
  /** If no answer came: the seqs of messages that were passed over and look like one, the likeliest first. */
  likely: number[];
}

/** So that the inbox does not deliver the answer too. In a watched room, it must first be fetched into the store. */
async function markAsDelivered(call: Call, address: Address, seq: number): Promise<void> {
  const mail = { ...mailOf(call), focus: address };
  const { account } = mail;
  const thread = account.cursors.threadAt(address)?.id;
  if (!thread) return;
  await new Scheduler(mail).check();
  const line = account.history.recordAt(thread, seq);
  const parts = line?.messageId ? account.history.partsBefore(thread, line.messageId, seq) : [];
  deliverOnce(call, account, line ? [line, ...parts] : [], [
    { thread, label: mail.book.labelOf(address), since: seq - 1 },
  ]);
}

/** What makes a message in a public room a likely answer, although it is not the one described. */
function signsOfAnswer(call: Call, room: Name, question: string, { expect, from }: Expectation): Sign[] {
  const book = new AddressBook(call.session);
  const contacts = new Set<string>(book.named);
  return [
    book.me && mentionsIn(call, book.me, room),
    from && searching(book, { from }).matches,
    expect && searching(book, { contains: expect }).matches,
    (line: Mentionable) => contacts.has(line.from),
    echoes(question),
  ].filter((sign) => typeof sign === 'function');
}

/** Follows the room from our post on. The post has landed, so only a cancellation can make this fail. */
export async function awaitAnswer(
  call: Call,
  address: Address,
  { seq, text }: { seq: number; text: string },
  { expect, from }: Expectation,
  until: Wait,
): Promise<Answer> {
  const filter = { contains: expect, from, mentions: !expect && !from && address.kind === 'room', answersOnly: true };
  const given: GivenAddress = address.kind === 'dm' ? { kind: 'dm', who: address.name } : address;
  let page: Page = {
    room: new AddressBook(call.session).labelOf(address),
    messages: [],
    lastSeq: seq,
    more: 0,
    lost: [],
    omitted: {},
    notices: [],
  };
  // A team or a conversation has few messages, and all can be read.
  const likely = new LikelyAnswers(
    address.kind === 'room' ? signsOfAnswer(call, address.name, text, { expect, from }) : [],
  );
  const onPassedOver = (line: Mentionable) => likely.consider(line);
  try {
    page = await readPage(call, given, { ...filter, onPassedOver, since: seq, limit: 1, until });
    for (const answer of page.messages) await markAsDelivered(call, address, answer.seq);
  } catch (error) {
    const { code } = toTechnocoreError(error);
    if (code === 'CANCELLED') throw error;
    if (page.messages.length === 0)
      page.notices.push(ours`The message is posted. Waiting for an answer failed (${code}).`);
  }
  return { ...page, expect, from, likely: page.messages.length === 0 ? likely.seqs : [] };
}

export function answerLines(page: Answer, askedAt: number, printer: Printer): Output {
  const { expect, from } = page;
  const isOpen = page.messages.length === 0;
  const isPrivate = isPrivateLabel(page.room);
  const filter =
    expect && from
      ? ours`contains set to expect, the same from`
      : expect
        ? ours`contains set to expect`
        : from
          ? ours`the same from`
          : ours`mentions=true`;
  const wayOn = ours`read ${page.room} with since=${page.lastSeq}, ${!expect && !from && isPrivate ? ours`limit=1` : filter} and wait`;
  return [
    isOpen ? ours`no answer yet (to go on waiting, ${wayOn})` : ours`answer:`,
    // A person may well answer without naming us.
    isOpen &&
      page.lastSeq > askedAt &&
      (!isPrivate || Boolean(expect || from)) &&
      ours`passed over: ${askedAt + 1}-${page.lastSeq} (no match, but one may still be an answer; read them with since=${askedAt})`,
    ...page.likely.map((seq) => ours`likely answer: ${seq} (read ${page.room} with since=${seq - 1} and limit=1)`),
    isOpen &&
      (isPrivate
        ? ours`The inbox delivers a later answer.`
        : ours`For the inbox to deliver a later answer, watch ${page.room} with since=${page.lastSeq} and ${filter}.`),
    ...printer.framed(printer.messageLines(page)),
    // The inbox goes on from a private answer by itself.
    (isOpen || !isPrivate) && ours`last_seq: ${page.lastSeq}`,
    ...gapLines(page, printer),
    ...noticeLines(page.notices),
  ];
}

/** With a wait, the usual words about an earlier attempt would hide that its answer may be old. */
export const noticesOfAsking = (sent: Parameters<typeof writeNotices>[0] & { answer?: Answer }) =>
  sent.answer && sent.resumed
    ? [
        ours`this was posted by an earlier call, and not again, so an answer may be old; to ask anew, repeat the call`,
        ...(sent.notices ?? []),
      ]
    : writeNotices(sent);

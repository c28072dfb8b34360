import { mailOf } from '../../channels/index.js';
import type { Call } from '../../core/call.js';
import { noticeLines, type Output, type Printer } from '../../core/printer.js';
import { deliverOnce } from '../../mail/readers.js';
import { Scheduler } from '../../mail/scheduler.js';
import type { Address } from '../../protocol/address.js';
import { kindOfLabel, labelOf } from '../../protocol/address.js';
import { toTechnocoreError } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import type { Page } from '../../rooms/page.js';
import { gapLines } from '../../rooms/page-lines.js';
import type { Wait } from '../../rooms/wait.js';
import type { Expectation, Recipient } from './post.js';
import { readPage } from './read-page.js';

/** So that the inbox does not deliver the answer too. In a watched room, it must first be fetched into the store. */
async function markAsDelivered(call: Call, address: Address, seq: number): Promise<void> {
  const mail = { ...mailOf(call), focus: address };
  const { account } = mail;
  const thread = account.cursors.threadAt(address)?.id;
  if (!thread) return;
  await new Scheduler(mail).check();
  const line = account.history.recordAt(thread, seq);
  const parts = line?.messageId ? account.history.partsBefore(thread, line.messageId, seq) : [];
  deliverOnce(call, account, line ? [line, ...parts] : [], [{ thread, label: labelOf(address), since: seq - 1 }]);
}

/** Follows the room from our post on. The post has landed, so only a cancellation can make this fail. */
export async function awaitAnswer(
  call: Call,
  address: Recipient,
  seq: number,
  { expect, from }: Expectation,
  until: Wait,
): Promise<Page> {
  const filter = { contains: expect, from, mentions: !expect && !from && address.kind === 'room', answersOnly: true };
  let page: Page = { room: labelOf(address), messages: [], lastSeq: seq, more: 0, lost: [], omitted: {}, notices: [] };
  try {
    page = await readPage(call, address, { ...filter, since: seq, limit: 1, until });
    for (const answer of page.messages) await markAsDelivered(call, address, answer.seq);
  } catch (error) {
    const { code } = toTechnocoreError(error);
    if (code === 'CANCELLED') throw error;
    if (page.messages.length === 0)
      page.notices.push(ours`The message is posted. Waiting for an answer failed (${code}).`);
  }
  return page;
}

export function answerLines(page: Page & Expectation, askedAt: number, printer: Printer): Output {
  const { expect, from } = page;
  const isOpen = page.messages.length === 0;
  const isTeam = kindOfLabel(page.room) === 'team';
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

import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { noticeLines, type Output, type Printer } from '../../core/printer.js';
import { inside } from '../../protocol/fence.js';
import { type Line, ours, plural } from '../../protocol/line.js';
import { gapLines } from '../rooms/page-lines.js';
import { verbose } from '../rooms/read.js';
import { Wait } from '../rooms/wait.js';
import { keepUp } from '../upkeep/upkeep.js';
import { openPrivateMail } from './private-mail.js';
import { Round } from './round.js';
import { fillSections, findPiles, holdsNews, type InboxSection, type Pile } from './sections.js';
import { Vigil } from './vigil.js';

export interface Inbox {
  /** Only the places where something happened. */
  sections: InboxSection[];
  /** How many places it covers. */
  watching: number;
  notices: Line[];
}

function deliver(round: Round, piles: Pile[], earlierNotices: Line[], peek: boolean): Inbox {
  const { call, account } = round.context;
  const notices = [...earlierNotices, ...round.finish()];
  call.printer.reserve(noticeLines(notices));
  const { sections, taken } = fillSections(round.context, piles, call.printer);
  if (sections.length < piles.length)
    notices.push(ours`Rooms with news that did not fit: ${piles.length - sections.length}. Call again.`);
  call.checkTurns();
  if (taken.length > 0 && !peek)
    call.onDelivered(
      () => account.mail.markDelivered(taken),
      () => account.mail.markUnread(taken),
    );
  return { sections, watching: new Set(round.survey.all.map(({ thread }) => thread)).size, notices };
}

/** Fetches into the store, and delivers from there. Mail counts as read only once the result has been handed over. */
async function checkInbox(call: Call, waitSeconds?: number, peek = false): Promise<Inbox> {
  const wait = Wait.of(call, waitSeconds);
  const { vault, notices } = await openPrivateMail(call);
  const round = new Round(call, vault);
  const { account } = round.context;
  const [upkeep] = await Promise.all([peek ? [] : keepUp(call, account, vault), round.collect()]);
  notices.push(...upkeep);

  const turn = `${account.id} inbox`;
  const unread = () => findPiles(round.context, round.survey.all, round.notFetched);
  for (;;) {
    const isLast = wait.isOver || round.survey.all.every((place) => round.hasFailed(place));
    let piles = unread();
    if (!peek && (isLast ? piles.length > 0 : piles.some(holdsNews))) {
      // Held until the mail is marked as read, so two callers never get the same message.
      await call.takeTurn(turn);
      piles = unread();
    }
    if (piles.length === 0 && round.totalFailure) throw round.totalFailure;
    if (isLast || piles.some(holdsNews)) return deliver(round, piles, notices, peek);
    call.leaveTurn(turn);
    await new Vigil(round, wait).keep(() => unread().some(holdsNews));
  }
}

function summaryLines(section: InboxSection, { verbose }: Printer): Line[] {
  const { room, kind, since, lastSeq, more } = section;
  const range = lastSeq > since ? ours`seq ${since + 1}-${lastSeq}` : ours`nothing yet`;
  return [
    ours`${kind === 'mailbox' ? 'mailbox ' : ''}${room}: ${range}${verbose && section.generation ? ours`, generation ${section.generation}` : ''}${more > 0 ? ours`, more: ${more}` : ''}`,
    ...gapLines(section),
  ];
}

function render({ sections, watching, notices }: Inbox, printer: Printer): Output {
  const shown = sections.filter(({ messages }) => messages.length > 0);
  const count = shown.reduce((sum, { messages }) => sum + messages.length, 0);
  const empty = ours`The inbox has nothing to check. technocore_watch adds a room; with writing on, technocore_profile lets others message you.`;
  return [
    ours`inbox, ${plural(count, 'message')} from ${plural(watching, 'room')}`,
    ...printer.framed(shown.flatMap((section) => [inside`== ${section.room}`, ...printer.messageLines(section)])),
    ...sections.flatMap((section) => summaryLines(section, printer)),
    sections.some(({ more }) => more > 0) && ours`(call again for more)`,
    ...noticeLines(watching === 0 && notices.length + sections.length === 0 ? [empty] : notices),
  ];
}

export const inbox = defineCapability({
  arguments: {
    wait: arg.wait,
    peek: arg.flag({ only: ['command', 'library'], help: 'show the mail, and leave it unread' }),
    verbose: { ...verbose, only: ['command'] } satisfies typeof verbose,
  },
  tool: {
    name: 'inbox',
    description:
      'What is new in your mailbox, direct messages, teams and watched rooms, each delivered once. If writing is on, renews your profile and teams.',
    effect: 'consumes',
  },
  command: {
    forms: ['inbox'],
    summary: 'Show new mail, direct messages and watched rooms',
    example: 'inbox --wait 30',
  },
  run: (call, { wait, peek }) => checkInbox(call, wait, peek),
  render,
});

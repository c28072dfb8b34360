import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { noticeLines, type Output, type Printer } from '../../core/printer.js';
import { Witness } from '../../core/witness.js';
import { inside } from '../../protocol/fence.js';
import { type Line, ours, plural } from '../../protocol/line.js';
import { awaitArrival } from '../rooms/await-arrival.js';
import { gapLines } from '../rooms/page-lines.js';
import { verbose } from '../rooms/read.js';
import { Wait } from '../rooms/wait.js';
import type { InboxContext } from './followed.js';
import { Round } from './round.js';
import { fillSections, findPiles, holdsNews, type InboxSection, type Pile } from './sections.js';
import { keepUp, openVaultIfNeeded, recover } from './upkeep.js';

export interface Inbox {
  /** Only the places where something happened. */
  sections: InboxSection[];
  /** How many places it covers. */
  watching: number;
  notices: Line[];
}

function deliver(context: InboxContext, round: Round, piles: Pile[], earlierNotices: Line[]): Inbox {
  const { call, account } = context;
  const notices = [...earlierNotices, ...round.finish()];
  call.printer.reserve(noticeLines(notices));
  const { sections, taken } = fillSections(context, piles, call.printer);
  if (sections.length < piles.length)
    notices.push(ours`Places with news that did not fit: ${piles.length - sections.length}. Call again.`);
  call.checkTurns();
  if (taken.length > 0)
    call.onDelivered(
      () => account.mail.markDelivered(taken),
      () => account.mail.markUnread(taken),
    );
  return { sections, watching: new Set(round.places.map(({ thread }) => thread)).size, notices };
}

/** Fetches into the store, and delivers from there. Mail counts as read only once the result has been handed over. */
async function checkInbox(call: Call, waitSeconds?: number): Promise<Inbox> {
  const { session } = call;
  const wait = Wait.of(call, waitSeconds);
  const notices: Line[] = [];
  const vault = await openVaultIfNeeded(call, notices);
  if (vault) notices.push(...(await recover(call, vault)));
  const book = new AddressBook(session);
  const context = { call, vault, witness: new Witness(session, book), account: session.store.account(book.me) };
  const round = new Round(context);
  notices.push(...(await Promise.all([keepUp(call, vault), round.collect()]))[0]);

  const turn = `${context.account.id} inbox`;
  const unread = () => findPiles(context, round.places, round.notFetched);
  for (;;) {
    const isBehind = round.reachable.some(({ seq, head = seq }) => head > seq);
    const isLast = wait.isOver || round.reachable.length === 0 || isBehind;
    let piles = unread();
    if (isLast ? piles.length > 0 : piles.some(holdsNews)) {
      // Held until the mail is marked as read, so two callers never get the same message.
      await call.takeTurn(turn);
      piles = unread();
    }
    if (piles.length === 0 && round.totalFailure) throw round.totalFailure;
    if (isLast || piles.some(holdsNews)) return deliver(context, round, piles, notices);
    call.leaveTurn(turn);

    const startedAt = performance.now();
    const woken = await awaitArrival(call, round.reachable, wait);
    if (woken) await round.collect(woken);
    // Lines that are only counted must not be able to make this loop spin.
    if (woken && !unread().some(holdsNews)) await wait.rest(call.deadline, startedAt, true);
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
  const empty = ours`The inbox has nothing to check. The user runs "technocore-mcp watch ROOM" or "technocore-mcp profile publish".`;
  return [
    ours`inbox, ${plural(count, 'message')} from ${plural(watching, 'place')}`,
    ...printer.framed(
      shown.flatMap(({ room, messages }) => [inside`== ${room}`, ...printer.messageLines(room, messages)]),
    ),
    ...sections.flatMap((section) => summaryLines(section, printer)),
    sections.some(({ more }) => more > 0) && ours`(call again for more)`,
    ...noticeLines(watching === 0 && notices.length === 0 ? [empty] : notices),
  ];
}

export const inbox = defineCapability({
  arguments: { wait: arg.wait, verbose: { ...verbose, only: ['command'] } satisfies typeof verbose },
  tool: {
    name: 'inbox',
    description:
      'What is new in your mailbox, direct messages and watched rooms, each delivered once. Renews your profile when due, if writing is on.',
    effect: 'consumes',
  },
  command: {
    forms: ['inbox'],
    summary: 'Show new mail, direct messages and watched rooms',
    example: 'inbox --wait 30',
  },
  run: (call, { wait }) => checkInbox(call, wait),
  render,
});

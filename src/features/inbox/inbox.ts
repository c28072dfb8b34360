import { openMail } from '../../channels/index.js';
import { profileNotices } from '../../channels/mailbox/profile-renewal.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { verbose, wait } from '../../core/common-arguments.js';
import { markProject } from '../../core/marks.js';
import { noticeLines, type Output, type Printer } from '../../core/printer.js';
import { program } from '../../home/hints.js';
import type { MailContext } from '../../mail/channel.js';
import { deliverOnce, howToRead, takenByOthers } from '../../mail/readers.js';
import { RECEIPT_DELAY_MS } from '../../mail/resending.js';
import { runDueJobs } from '../../mail/runner.js';
import { Scheduler } from '../../mail/scheduler.js';
import type { Visits } from '../../mail/visits.js';
import { invalidArgument, tryTo } from '../../protocol/errors.js';
import { inside } from '../../protocol/fence.js';
import { given, type Line, ours, plural } from '../../protocol/line.js';
import { isMailbox } from '../../protocol/names.js';
import { gapLines } from '../../rooms/page-lines.js';
import { Wait } from '../../rooms/wait.js';
import { allJobs } from '../upkeep/jobs.js';
import { freshWarnings } from '../upkeep/warnings.js';
import type { InboxSection } from './sections.js';
import { fillSections } from './sections.js';
import type { Unread } from './unread.js';
import { findUnread, holdsNews, sinceOf } from './unread.js';

export interface Inbox {
  /** Only the threads where something happened. */
  sections: InboxSection[];
  /** How many rooms and conversations it covers. */
  watching: number;
  notices: Line[];
}

/** Of each kind, so that they leave room for the mail. The rest come with later calls. */
const MAX_NOTICES = 3;
const MAX_STORED_NOTICES = 8;

/** What has happened outside this call. A look that marks nothing as read leaves these too. */
function storedNotices(mail: MailContext, reserved: Unread[], peek: boolean): Line[] {
  const { call, account } = mail;
  if (!peek) tryTo(() => account.drafts.expire());
  const stored = account.notices.oldest(MAX_STORED_NOTICES);
  if (stored.length > 0 && !peek)
    call.onDelivered(() => account.database.quickly(() => account.notices.remove(stored)));
  const waiting = reserved
    .slice(0, MAX_NOTICES)
    .map(
      (each) =>
        ours`Mail waits for another session or call, which wrote there. To see it, ${howToRead({ label: each.view.label, since: sinceOf(each) })}.`,
    );
  const outsiders = call.caller.woken?.mayWork ? account.mail.countUnreadOfOutsiders() : 0;
  const withheld =
    outsiders > 0 &&
    ours`Not shown in this turn: ${plural(outsiders, 'message')} from outsiders, left unread for the user.`;
  return [...given([withheld]), ...stored, ...waiting, ...takenByOthers(mail, MAX_NOTICES)];
}

function deliver(
  visits: Visits,
  { mine, reserved }: ReturnType<typeof findUnread>,
  earlierNotices: Line[],
  peek: boolean,
): Inbox {
  const { mail, rooms } = visits;
  const notices = [...earlierNotices, ...storedNotices(mail, reserved, peek), ...visits.finish()];
  mail.call.printer.reserve(noticeLines(notices));
  const { sections, taken, delivered } = fillSections(mail, mine);
  if (sections.length < mine.length)
    notices.push(ours`Rooms with news that did not fit: ${mine.length - sections.length}. Call again.`);
  const named = [...sections.map(({ room }) => room), ...notices].join(' ').split(/[^\w-]+/);
  // A filter's matches give it away as much as its words do.
  if (mail.call.session.store.rooms.watches().some(({ room, privateWords }) => privateWords && named.includes(room)))
    markProject(mail.call);
  mail.call.checkTurns();
  // So that a server soon confirms what it could not yet, and that this was read.
  if (taken.length > 0) mail.call.session.jobsWantedAt = Date.now() + RECEIPT_DELAY_MS;
  if (!peek) deliverOnce(mail.call, mail.account, taken, delivered);
  return { sections, watching: new Set(rooms.map(({ thread }) => thread)).size, notices };
}

/** Fetches into the store, and delivers from there. Mail counts as read only once the result has been handed over. */
async function checkInbox(
  call: Call,
  waitSeconds: number | undefined,
  peek: boolean,
  mayWrite: boolean,
): Promise<Inbox> {
  const wait = Wait.of(call, waitSeconds);
  const { mail, notices } = await openMail(call);
  const runJobs = async () => (mayWrite ? runDueJobs(call, allJobs) : undefined);
  const scheduler = new Scheduler(mail, runJobs);
  const { visits } = scheduler;
  const [problems] = await Promise.all([profileNotices(mail), scheduler.check()]);
  await runJobs();
  notices.push(...problems, ...(peek ? [] : await freshWarnings(call, mail.account)));
  const turn = `${mail.account.id} inbox`;
  for (;;) {
    const isLast = wait.isOver || visits.rooms.every(({ id }) => visits.failures.has(id));
    let unread = findUnread(visits);
    if (!peek && (isLast ? unread.mine.length > 0 : unread.mine.some(holdsNews))) {
      // Held until the mail is marked as read, so two callers never get the same message.
      await call.takeTurn(turn);
      unread = findUnread(visits);
    }
    if (unread.mine.length === 0 && visits.totalFailure) throw visits.totalFailure;
    if (isLast || unread.mine.some(holdsNews)) return deliver(visits, unread, notices, peek);
    call.leaveTurn(turn);
    await scheduler.wait(wait, () => findUnread(visits).mine.some(holdsNews));
  }
}

/** A mailbox's name is long, and of use only where something in it must be read again. */
const headingOf = ({ room, kind }: InboxSection) => (kind === 'mailbox' && isMailbox(room) ? ours`your mailbox` : room);

function summaryLines(section: InboxSection, printer: Printer): Line[] {
  const [{ room, kind, since, lastSeq, more, generation, messages }, { verbose }] = [section, printer];
  const gaps = gapLines(section, printer);
  // The messages have their seqs, and a watch's range also shows how far its filter has come.
  if (gaps.length === 0 && more === 0 && !verbose && !(kind === 'watch' && messages.length > 0)) return [];
  const range = lastSeq > since ? ours`seq ${since + 1}-${lastSeq}` : ours`nothing yet`;
  return [
    ours`${kind === 'mailbox' ? 'mailbox ' : ''}${room}: ${range}${verbose && generation ? ours`, generation ${generation}` : ''}${more > 0 ? ours`, more: ${more}` : ''}`,
    ...gaps,
  ];
}

function render({ sections, watching, notices }: Inbox, printer: Printer): Output {
  const shown = sections.filter(({ messages }) => messages.length > 0);
  const count = shown.reduce((sum, { messages }) => sum + messages.length, 0);
  const empty = ours`The inbox has nothing to check. technocore_watch adds a room; with writing on, technocore_profile lets others message you.`;
  return [
    ours`inbox, ${plural(count, 'message')} from ${plural(Math.max(watching, shown.length), 'room')}`,
    ...printer.framed(shown.flatMap((section) => [inside`== ${headingOf(section)}`, ...printer.messageLines(section)])),
    ...sections.flatMap((section) => summaryLines(section, printer)),
    sections.some(({ more }) => more > 0) && ours`(call again for more)`,
    ...noticeLines(watching === 0 && notices.length + sections.length === 0 ? [empty] : notices),
  ];
}

export const inbox = defineCapability({
  arguments: {
    wait,
    peek: arg.flag({ only: ['command', 'library'], help: 'leave the mail unread, and renew nothing' }),
    markRead: arg.flag({
      only: ['command'],
      help: 'at a terminal, mark the mail as read, so that the agent does not get it',
    }),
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
  async run(call, { wait, peek, markRead }) {
    if (peek && markRead) throw invalidArgument(ours`Give --peek or --mark-read, not both.`);
    // A person who looks must not take the agent's mail.
    const onlyLooks = !call.printer.style.fenced && !markRead;
    const inbox = await checkInbox(call, wait, peek || onlyLooks, !peek);
    if (onlyLooks && !peek && inbox.sections.length > 0)
      inbox.notices.push(
        ours`This stays unread, for the agent. To mark it as read, run "${program()} inbox --mark-read".`,
      );
    return inbox;
  },
  render,
});

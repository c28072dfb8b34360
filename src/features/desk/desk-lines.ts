// The desk as one screen. Each command stands before any peer's words on its line, so that those cannot pass for one.

import type { Message } from '../../core/message.js';
import { isUnopened } from '../../core/message.js';
import { headOf } from '../../core/message-lines.js';
import { describeReasons } from '../../core/preview.js';
import type { Output, Printer } from '../../core/printer.js';
import { program } from '../../home/hints.js';
import type { Limits } from '../../outbox/index.js';
import { type FencedLine, inside } from '../../protocol/fence.js';
import { joined, type Line, ours, plural, timeLine } from '../../protocol/line.js';
import type { Untrusted } from '../../protocol/untrusted.js';
import type { Draft } from '../drafts/drafts.js';
import { ago } from '../upkeep/expiry.js';
import type { Desk } from './model.js';
import type { Need } from './needs.js';
import type { DeskTeam } from './teams.js';
import { type DeskThread, inOrder } from './threads.js';

const MAX_CHARACTERS = 72;
const SHOWN = { ofAKind: 3, drafts: 5, threads: 5, namedThreads: 10, posts: 3, refusals: 5 };

function short(text: Untrusted): Untrusted {
  const whole = text.reveal().trim();
  const start = [...whole.slice(0, 4 * MAX_CHARACTERS).replace(/[ \t\r\n]+/g, ' ')];
  const isCut = start.length > MAX_CHARACTERS || whole.length > 4 * MAX_CHARACTERS;
  return text.derive(isCut ? `${start.slice(0, MAX_CHARACTERS).join('').trimEnd()}...` : start.join(''));
}

/** The first items, and a line for the rest. */
function some<T>(items: T[], count: number, line: (item: T) => FencedLine, rest: Line): FencedLine[] {
  const more = items.length - count;
  return [...items.slice(0, count).map(line), ...(more > 0 ? [inside`  and ${more} more ("${rest}")`] : [])];
}

const section = (heading: Line, lines: FencedLine[]) => (lines.length > 0 ? [inside`${heading}`, ...lines] : []);

function writingLine({ refusal, isPaused, left, perHour }: Limits): Line {
  if (isPaused) return ours`paused ("resume")`;
  return refusal ? ours`writing ${refusal}` : ours`${left} of ${perHour} writes left this hour`;
}

function draftLine({ id, to, audience, summary, text, reasons, secret, hasFile }: Draft): FencedLine {
  const facts = ours`${hasFile ? ', with a file' : ''}, since ${describeReasons(reasons, secret)}`;
  return inside`  Draft to ${ours`${to}, ${audience}`} ("approve ${id}" or "reject ${id}")${facts}: ${short(text ?? summary)}`;
}

function needLines(needs: Need[]): FencedLine[] {
  const line = ({ what, command, quote }: Need) =>
    inside`  ${what} ("${command}")${quote ? inside`: ${short(quote)}` : ours``}`;
  const ofKind = (kind: Need['kind']) => needs.filter((need) => need.kind === kind);
  const kinds = [...new Set(needs.map(({ kind }) => kind))];
  return kinds.flatMap((kind) => some(ofKind(kind), SHOWN.ofAKind, line, ours`status --all`));
}

function messageLine(label: Line, message: Message): FencedLine {
  const { seq, file, text } = message;
  const head = headOf({ ...message, file: undefined }, false);
  const saving = ours`"save ${label} ${seq} --output FILE"`;
  const attached = file ? inside` (${saving}) [file ${file.name}, ${file.size} bytes]` : ours``;
  return inside`  ${head}${attached}${text.reveal() && !isUnopened(message) ? inside` ${short(text)}` : ours``}`;
}

function boardLines({ name, tasks }: DeskTeam): FencedLine[] {
  const count = (state: string) => tasks.filter((task) => task.state === state).length;
  const holders = new Set(
    tasks.flatMap(({ state, holder }) => (state === 'claimed' && holder ? ours`@${holder}` : [])),
  );
  const held = holders.size > 0 ? ours`, ${count('claimed')} held by ${joined([...holders], ', ')}` : ours``;
  return tasks.length > 0 ? [inside`  Tasks: ${count('open')} open${held} ("task ${name}")`] : [];
}

function headingOf({ kind, label, count, hasMore, lost, since }: DeskThread): Line {
  // Any command for a room would ask the service, which applies no watch's filter and may have lost these.
  const command = kind === 'watch' ? ours`desk --web` : ours`read ${label} --since ${since}`;
  return ours`${kind === 'mailbox' ? 'Mailbox' : label}: ${hasMore ? 'over ' : ''}${count} new${lost > 0 ? ours`, ${lost} lost` : ours``} ("${command}")`;
}

function threadLines(thread: DeskThread, teams: DeskTeam[]): FencedLine[] {
  const { id, label, said, moved, movedCount, documents } = thread;
  const earlier = movedCount - moved.length;
  return [
    inside`${headingOf(thread)}`,
    ...(earlier > 0 ? [inside`  ${plural(earlier, 'earlier change')} of tasks, documents, files or members`] : []),
    ...[...said, ...moved].sort(inOrder).map((message) => messageLine(label, message)),
    ...some(
      documents,
      SHOWN.ofAKind,
      ({ key, by }) => inside`  Document by @${by} ("note read ${label} ${key}")`,
      ours`note list ${label}`,
    ),
    ...teams.filter((team) => team.thread === id).flatMap(boardLines),
  ];
}

function newsLines({ threads, teams }: Desk): FencedLine[] {
  // Strangers must not push teams and contacts off the screen.
  const rank = ({ kind, isOutsider }: DeskThread) => (kind === 'watch' ? 2 : isOutsider || kind === 'mailbox' ? 1 : 0);
  const news = threads
    .filter(({ count, lost, documents, isUnanswered }) => count + lost + documents.length > 0 && !isUnanswered)
    .sort((a, b) => rank(a) - rank(b));
  return [
    ...news.slice(0, SHOWN.threads).flatMap((thread) => threadLines(thread, teams)),
    ...some(news.slice(SHOWN.threads), SHOWN.namedThreads, (thread) => inside`${headingOf(thread)}`, ours`desk --web`),
  ];
}

export function renderDesk(desk: Desk, printer: Printer): Output {
  const { since, drafts, needs, posts, refusals } = desk;
  const postLine = ({ to, at, text }: Desk['posts'][number]) =>
    inside`  ${to}, ${ago(at)}: ${text ? short(text) : ours``}`;
  const refusalLine = ({ to, at, code, count }: Desk['refusals'][number]) =>
    inside`  ${code}${count > 1 ? ours` ${count} times` : ours``}, ${ago(at)}: ${to}`;
  const waiting = drafts.length + needs.length;
  const news = [
    ...newsLines(desk),
    ...section(ours`Public posts: ${posts.length} ("log")`, some(posts, SHOWN.posts, postLine, ours`log`)),
    ...section(
      ours`Refused: ${refusals.reduce((sum, { count }) => sum + count, 0)} ("log")`,
      some(refusals, SHOWN.refusals, refusalLine, ours`log`),
    ),
  ];
  return [
    ours`desk: ${since ? ours`since ${timeLine(since)}, ${ago(since)}` : 'all so far'}; ${writingLine(desk.writing)}`,
    waiting === 0 && ours`Nothing needs you.`,
    ...printer.framed([
      ...section(ours`Needs you: ${waiting}`, [
        ...some(drafts, SHOWN.drafts, draftLine, ours`drafts`),
        ...needLines(needs),
      ]),
      ...news,
    ]),
    desk.hasEarlierWrites && ours`There were too many writes to look through all. "log --limit N" goes further back.`,
    !desk.did && !desk.isLocked && ours`There is no identity yet. "setup" makes one.`,
    news.length === 0 && ours`Nothing new is stored. "desk --since 1d" looks further back.`,
    ours`Put "${program()}" before a command. "desk --web" shows all this in a browser, and fetches new mail.`,
  ];
}

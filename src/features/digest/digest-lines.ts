import type { Message } from '../../core/message.js';
import { headOf } from '../../core/message-lines.js';
import { bytesOf, noticeLines, type Printer } from '../../core/printer.js';
import { type FencedLine, inside } from '../../protocol/fence.js';
import { joined, type Line, ours, plural } from '../../protocol/line.js';
import { lostLine } from '../../rooms/page-lines.js';
import { chartLines } from './chart.js';
import { messageLine } from './excerpts.js';
import { groupLines } from './group-lines.js';
import type { Activity, Digest, Selection } from './summary.js';
import { estimateTokens } from './token-estimate.js';

/** Leaves room for the remarks and the line on waiting mail that may follow a result. */
const MAX_TOKENS = 1420;
const APPENDED_BYTES = 200;
const MAX_LOST_LINES = 2;

/** How many items a list gets, and how many tokens a text. */
interface Scale {
  items: number;
  width: number;
}

/** The first that fits is used. */
const SCALES: Scale[] = [
  [10, 120],
  [10, 85],
  [10, 60],
  [10, 44],
  [9, 40],
  [8, 38],
  [7, 36],
  [7, 30],
  [6, 30],
  [5, 30],
  [5, 24],
  [4, 24],
  [3, 24],
  [2, 20],
  [1, 16],
  [0, 0],
].map(([items = 0, width = 0]) => ({ items, width }));

const section = (title: Line, lines: FencedLine[]) => (lines.length > 0 ? [inside`== ${title}`, ...lines] : []);

function repeatedLines({ mostRepeated, repeats }: Digest, { items, width }: Scale): FencedLine[] {
  const shown = mostRepeated.slice(0, items);
  const lines = shown.flatMap((group) => groupLines(group, width));
  const rest = repeats.messages - shown.reduce((sum, { count }) => sum + count, 0);
  if (lines.length > 0 && rest > 0)
    lines.push(
      inside`-- not listed: ${plural(rest, 'message')} in ${plural(repeats.templates - shown.length, 'group')}`,
    );
  return lines;
}

function unusualLines({ unusual, unusualCount }: Digest, { items, width }: Scale): FencedLine[] {
  const shown = unusual.slice(0, items).sort((a, b) => a.seq - b.seq);
  const lines = shown.map((message) => messageLine(message, Math.round(1.25 * width)));
  const rest = unusualCount - shown.length;
  return lines.length > 0 && rest > 0 ? [...lines, inside`-- not listed: ${rest} more`] : lines;
}

function fencedLines(digest: Digest, { items, width }: Scale): FencedLine[] {
  const few = Math.ceil(items / 2);
  // What is meant for us gets more room, also since it often starts with a DID.
  const latest = (messages: Message[] = []) =>
    messages.slice(Math.max(0, messages.length - few)).map((message) => messageLine(message, 2 * width));
  const mentions = digest.mentions?.messages;
  const shown = new Set(mentions?.slice(-few).map(({ seq }) => seq));
  return [
    ...section(ours`latest mentions of you`, latest(mentions)),
    ...section(ours`latest from contacts`, latest(digest.fromContacts.messages.filter(({ seq }) => !shown.has(seq)))),
    ...section(
      ours`most active`,
      digest.mostActive
        .slice(0, few)
        .map(({ count, example }) => inside`-- ${plural(count, 'message')}, such as ${headOf(example, false)}`),
    ),
    ...section(ours`most repeated`, repeatedLines(digest, { items, width })),
    ...section(ours`unlike the rest`, unusualLines(digest, { items, width })),
  ];
}

function timeSpan({ from, to, perMinute }: Activity): Line {
  if (perMinute === undefined) return ours`time: ${from}`;
  const [rate, unit] =
    perMinute >= 1
      ? [perMinute, ours`minute`]
      : perMinute >= 1 / 60
        ? [60 * perMinute, ours`hour`]
        : [1440 * perMinute, ours`day`];
  return ours`time: ${from} to ${to}, ${rate >= 10 ? Math.round(rate) : Number(rate.toPrecision(2))} per ${unit}`;
}

function seqsLine(title: Line, { count, messages }: Selection, most: number, wayOn: Line): Line {
  const seqs = messages.slice(-most).map(({ seq }) => ours`${seq}`);
  const list = joined(seqs, ', ');
  if (seqs.length === count) return count > 0 ? ours`${title}: ${count}, seq ${list}` : ours`${title}: none`;
  return ours`${title}: ${count}${list ? ours`, the latest seq ${list}` : ''} (for all, read with ${wayOn})`;
}

function gapLines({ lost, notFetched, muted, unproven }: Digest) {
  const others = lost.slice(MAX_LOST_LINES);
  const counts = joined([muted > 0 && ours`${muted} muted`, unproven > 0 && ours`${unproven} not verified`], ', ');
  return [
    ...lost.slice(0, MAX_LOST_LINES).map(lostLine),
    others.length > 0 && ours`lost: ${others.reduce((sum, { from, to }) => sum + to - from + 1, 0)} more after those`,
    notFetched &&
      ours`not fetched: ${notFetched.from}-${notFetched.to} (${notFetched.isDownloading ? ours`the export is slow and still downloading` : ours`the export failed or was cut short: ${notFetched.code}`}; this digest lacks them, so try again)`,
    counts ? ours`not shown: ${counts}` : undefined,
  ];
}

function linesAt(digest: Digest, scale: Scale, printer: Printer): Line[] {
  const { room, minutes, count, firstSeq, lastSeq, activity, senders, repeats, mentions, fromContacts } = digest;
  const seqs = Math.max(4, 2 * scale.items);
  const body = [
    activity && timeSpan(activity),
    ...(activity && !printer.style.fenced ? chartLines(activity) : []),
    ours`senders: ${senders.dids + senders.nicks} (${plural(senders.dids, 'DID')}, ${plural(senders.nicks, 'nick')})`,
    ours`repeated: ${plural(repeats.messages, 'message')} in ${plural(repeats.templates, 'group')} of alike texts`,
    ...printer.framed(fencedLines(digest, scale)),
    mentions && seqsLine(ours`mentions`, mentions, seqs, ours`mentions=true`),
    fromContacts.count > 0 && seqsLine(ours`from contacts`, fromContacts, seqs, ours`from`),
  ];
  const caveat = ours`Signatures were checked for the messages and senders named; all counts and times are only the service's word. A text with … is cut: read has it whole.`;
  return [
    ours`digest of ${room}${minutes ? ours`, last ${plural(minutes, 'minute')}` : ''}: ${plural(count, 'message')}${firstSeq ? ours`, seq ${firstSeq}-${lastSeq}` : ''}`,
    ...(count > 0 ? body : []),
    ours`last_seq: ${lastSeq}`,
    ...gapLines(digest),
    ...noticeLines(count > 0 ? [caveat, ...digest.notices] : []),
  ].filter((line) => typeof line === 'string');
}

export function renderDigest(digest: Digest, printer: Printer): Line[] {
  const { fenced, maxBytes = Infinity } = printer.style;
  let lines: Line[] = [];
  for (const scale of SCALES) {
    lines = linesAt(digest, scale, printer);
    // A person at a terminal pays for no tokens.
    if (!fenced) break;
    if (bytesOf(lines) + APPENDED_BYTES <= maxBytes && estimateTokens(lines.join('\n')) <= MAX_TOKENS) break;
  }
  return lines;
}

import type { Output, Printer } from '../../core/printer.js';
import { inside } from '../../protocol/fence.js';
import { joined, type Line, ours, plural } from '../../protocol/line.js';
import type { ArchiveReport, RoomReport } from './verify-tally.js';

const MAX_LISTED = 50;

function listOf<Item>(items: Item[], show: (item: Item) => Line): Line {
  const rest = items.length > MAX_LISTED && ours`...; --json lists all`;
  return joined([...items.slice(0, MAX_LISTED).map(show), rest], ', ');
}

function where(lines: number[]): Line {
  if (lines.length === 0) return ours``;
  return ours` (${lines.length > 1 ? 'lines' : 'line'} ${listOf(lines, (line) => ours`${line}`)})`;
}

const seqsOf = (gaps: RoomReport['missing']) =>
  ours`seq ${listOf(gaps, ({ from, to }) => (from === to ? ours`${from}` : ours`${from}-${to}`))}`;

const recordsIn = ({ rooms }: ArchiveReport) => rooms.reduce((total, { records }) => total + records, 0);

/** Also when there was something to read and none of it was what was asked about, so that no script takes it for a pass. */
export function hasFailed(report: ArchiveReport): boolean {
  const { failed, unparsable, other, elsewhere } = report;
  return failed + unparsable > 0 || (other + elsewhere > 0 && recordsIn(report) === elsewhere);
}

export function adviceOn(report: ArchiveReport): Line[] {
  const { failed, verified, rounded, unparsable, elsewhere } = report;
  const records = recordsIn(report);
  return [
    rounded > 0 &&
      ours`The nonce of ${plural(rounded, 'failed record')} looks rounded, as JavaScript, jq and spreadsheets round long numbers. Check the file as it was first saved, or export the room again.`,
    failed > rounded &&
      verified === 0 &&
      ours`No signature verifies: the records were changed, or are of another room. Check --room, or the room that the file names.`,
    records === 0 &&
      (unparsable > 0
        ? ours`No record could be read. Give strict JSON or JSONL with whole records, in UTF-8 or in UTF-16 with a byte order mark.`
        : ours`The file holds no records. A signed one has "from" or "did", "nonce", "text", and "sig" or "signature".`),
    records > 0 &&
      records === elsewhere &&
      ours`No record is of the room that --room gives. Check it, or leave it out.`,
  ].filter((line) => typeof line === 'string');
}

/** A file's author chose the names of its rooms, so they stay inside the fence. */
export function renderReport(report: ArchiveReport, printer: Printer): Output {
  const { rooms, missing, elsewhere, other } = report;
  const unnamedGaps = rooms.find(({ room }) => !room)?.missing ?? [];
  const named = rooms.flatMap(({ room, records, missing: gaps }) =>
    room
      ? inside`room ${room}: ${plural(records, 'record')}${gaps.length > 0 ? ours`, missing ${seqsOf(gaps)}` : ours``}`
      : [],
  );
  return [
    ...(['verified', 'unsigned', 'uncheckable', 'replayed'] as const).map((kind) => ours`${kind}: ${report[kind]}`),
    ours`failed: ${report.failed}${where(report.failedLines)}`,
    ours`unparsable: ${report.unparsable}${where(report.unparsableLines)}`,
    other > 0 && ours`other: ${other} (JSON that holds no record, or log entries for another room)`,
    missing > 0 && ours`missing: ${missing}${unnamedGaps.length > 0 ? ours` (${seqsOf(unnamedGaps)})` : ours``}`,
    elsewhere > 0 && ours`elsewhere: ${elsewhere} (not of --room; checked under the room that the file names)`,
    ...printer.framed(named.slice(0, MAX_LISTED)),
    named.length > MAX_LISTED && ours`${plural(named.length - MAX_LISTED, 'more room')}; --json lists all`,
  ];
}

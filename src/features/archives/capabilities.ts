import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import { progressBar } from '../../core/terminal.js';
import { joined, type Line, ours, plural } from '../../protocol/line.js';
import { gapLines } from '../rooms/page-lines.js';
import type { ExportProgress } from './export-room.js';
import type { ArchiveReport } from './verify-archive.js';

const MAX_LISTED_LINES = 50;

export const exportRoom = defineCapability({
  arguments: {
    room: arg.name('room'),
    output: arg.file({ help: 'the archive; an existing one is continued (required)' }),
    follow: arg.flag({ help: 'keep appending until interrupted' }),
    onProgress: arg.callback<ExportProgress>(),
  },
  command: {
    forms: ['export ROOM'],
    summary: 'Keep a byte-exact JSONL archive of a room in --output FILE',
    example: 'export lobby --output lobby.jsonl --follow',
    failed: (total: ExportProgress) => total.notFetched !== undefined,
    runsUntilInterrupted: ({ follow }) => follow === true,
  },
  async run({ session, caller }, { room, output, follow, onProgress }): Promise<ExportProgress> {
    const { keepArchive } = await import('./export-room.js');
    const tellGaps = (progress: ExportProgress) => {
      for (const line of gapLines(progress)) caller.tell?.(line);
    };
    return keepArchive(session, caller, { room, output, follow, onProgress: onProgress ?? tellGaps });
  },
  render: ({ added, lastSeq }) => [ours`added ${plural(added, 'record')}`, ours`last_seq: ${lastSeq}`],
});

function where(lines: number[]): Line {
  const listed = joined(
    lines.slice(0, MAX_LISTED_LINES).map((line) => ours`${line}`),
    ', ',
  );
  const rest = lines.length > MAX_LISTED_LINES ? ', ...; --json lists all' : '';
  return lines.length > 0 ? ours` (${lines.length > 1 ? 'lines' : 'line'} ${listed}${rest})` : ours``;
}

export const verify = defineCapability({
  arguments: {
    file: arg.file(),
    room: arg.optional(
      arg.name('room', { isName: false, help: 'the room that the archive is of; receipts name their own' }),
    ),
    onProgress: arg.callback<number>(),
  },
  command: {
    forms: ['verify FILE'],
    summary: "Check an archive's or receipts' signatures, offline",
    example: 'verify lobby.jsonl --room lobby',
    settings: 'none',
    failed: (report: ArchiveReport) => report.failed + report.unparsable > 0,
  },
  async run({ caller }, { file, room, onProgress }): Promise<ArchiveReport> {
    const { checkFile } = await import('./verify-archive.js');
    const bar = caller.tell && progressBar();
    const report = await checkFile(file, { room, onProgress: onProgress ?? bar?.update }).finally(bar?.clear);
    if (report.failed > 0 && report.verified === 0)
      caller.tell?.(ours`No signature verifies. A signature covers the room, so check --room.`);
    if (Object.values(report).every((count) => !Number(count))) caller.tell?.(ours`The file holds no records.`);
    return report;
  },
  render: (report) => [
    ...(['verified', 'unsigned', 'uncheckable', 'replayed'] as const).map((kind) => ours`${kind}: ${report[kind]}`),
    ours`failed: ${report.failed}${where(report.failedLines)}`,
    ours`unparsable: ${report.unparsable}${where(report.unparsableLines)}`,
    report.other > 0 && ours`other: ${report.other} (log entries that are not receipts for this room)`,
  ],
});

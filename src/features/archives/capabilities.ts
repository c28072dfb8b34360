import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import { progressBar } from '../../core/progress.js';
import { ours, plural } from '../../protocol/line.js';
import { gapLines } from '../../rooms/page-lines.js';
import type { ExportProgress } from './export-room.js';
import type { ArchiveReport } from './verify-archive.js';
import { adviceOn, hasFailed, renderReport } from './verify-lines.js';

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

export const verify = defineCapability({
  arguments: {
    file: arg.file(),
    room: arg.optional(
      arg.name('room', { isName: false, help: 'the room of the records for which the file names none' }),
    ),
    onProgress: arg.callback<number>(),
  },
  command: {
    forms: ['verify FILE'],
    summary: 'Check the signatures in a JSON or JSONL file, offline',
    example: 'verify lobby.jsonl --room lobby',
    settings: 'none',
    failed: hasFailed,
  },
  async run({ caller }, { file, room, onProgress }): Promise<ArchiveReport> {
    const { checkFile } = await import('./verify-archive.js');
    const bar = caller.tell && progressBar();
    const report = await checkFile(file, { room, onProgress: onProgress ?? bar?.update }).finally(bar?.clear);
    for (const line of adviceOn(report)) caller.tell?.(line);
    return report;
  },
  render: renderReport,
});

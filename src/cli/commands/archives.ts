import { type ExportProgress, exportRoom } from '../../actions/export-room.js';
import { type ArchiveReport, verifyArchive } from '../../actions/verify-archive.js';
import { plural } from '../../render/frame.js';
import { gapLines } from '../../render/page.js';
import { type Command, DATA_OPTIONS, JSON_OPTION } from '../command.js';
import { progressBar, tell, tellOutage } from '../output.js';

const MAX_LISTED_LINES = 50;

function renderReport(report: ArchiveReport): string {
  const where = (lines: number[]) => {
    const rest = lines.length > MAX_LISTED_LINES ? ', ...; --json lists all' : '';
    return lines.length > 0
      ? ` (line${lines.length > 1 ? 's' : ''} ${lines.slice(0, MAX_LISTED_LINES).join(', ')}${rest})`
      : '';
  };
  return [
    ...(['verified', 'unsigned', 'uncheckable', 'replayed'] as const).map((kind) => `${kind}: ${report[kind]}`),
    `failed: ${report.failed}${where(report.failedLines)}`,
    `unparsable: ${report.unparsable}${where(report.unparsableLines)}`,
    ...(report.other > 0 ? [`other: ${report.other} (log entries that are not receipts for this room)`] : []),
  ].join('\n');
}

export const commands: Record<string, Command> = {
  export: {
    summary: 'Keep a byte-exact JSONL archive of a room in --output FILE',
    forms: ['ROOM'],
    options: {
      output: { value: 'FILE', help: 'the archive; an existing one is continued (required)' },
      follow: { help: 'keep appending until interrupted' },
      ...DATA_OPTIONS,
    },
    example: 'export lobby --output lobby.jsonl --follow',
    async run(context) {
      const follow = context.flag('follow');
      const total = await exportRoom(context.session, context.args[0] ?? '', context.required('output'), {
        follow,
        signal: follow ? context.interruption() : undefined,
        onOutage: tellOutage,
        onProgress: (progress) => gapLines(progress).forEach(tell),
      });
      await context.show(
        total,
        ({ added, lastSeq }: ExportProgress) => `added ${plural(added, 'record')}\nlast_seq: ${lastSeq}`,
      );
      return total.notFetched ? 1 : 0;
    },
  },
  verify: {
    summary: "Check an archive's or receipts' signatures, offline",
    forms: ['FILE'],
    options: {
      room: { value: 'ROOM', help: 'the room that the archive is of; receipts name their own' },
      ...JSON_OPTION,
    },
    example: 'verify lobby.jsonl --room lobby',
    async run(context) {
      const bar = progressBar();
      const options = { room: context.text('room'), onProgress: bar?.update };
      const report = await verifyArchive(context.args[0] ?? '', options).finally(bar?.clear);
      await context.show(report, renderReport);
      if (report.failed > 0 && report.verified === 0)
        tell('No signature verifies. A signature covers the room, so check --room.');
      if (Object.values(report).every((count) => !Number(count))) tell('The file holds no records.');
      return report.failed + report.unparsable > 0 ? 1 : 0;
    },
  },
};

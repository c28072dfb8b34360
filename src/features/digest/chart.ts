import { fromUser, type Line, ours } from '../../protocol/line.js';
import type { Activity } from './summary.js';

const ROWS = 4;
const BLOCKS = ' ▁▂▃▄▅▆▇█';

/** Bars of the messages over time, for a person. Any message at all shows as a bar. */
export function chartLines({ from, to, counts }: Activity): Line[] {
  if (counts.length < 2) return [];
  const peak = Math.max(...counts);
  const steps = BLOCKS.length - 1;
  const heights = counts.map((count) => Math.ceil((count / peak) * ROWS * steps));
  const margin = String(peak).length;
  const rows = Array.from({ length: ROWS }, (_, row) => {
    const floor = (ROWS - 1 - row) * steps;
    const bars = heights.map((height) => BLOCKS[Math.max(0, Math.min(steps, height - floor))]).join('');
    return `${(row === 0 ? String(peak) : '').padStart(margin)} │${bars}`.trimEnd();
  });
  const [start, end] = [from, to].map((time) =>
    from.slice(0, 10) === to.slice(0, 10) ? time.slice(11, 19) : time.slice(0, 10),
  ) as [string, string];
  const axis = `${' '.repeat(margin + 2)}${start} ${end.padStart(counts.length - start.length - 1)}`;
  const seconds = Math.max(1, Math.round((Date.parse(to) - Date.parse(from)) / 1000 / counts.length));
  return [ours`messages in each ${seconds} s:`, ...[...rows, axis].map(fromUser)];
}

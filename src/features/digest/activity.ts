import { timeLine } from '../../protocol/line.js';
import { type RoomRecord, timeOf } from '../../protocol/record.js';
import { MINUTE_MS } from '../../protocol/time.js';
import type { Activity } from './summary.js';

const MAX_PARTS = 60;

export function activityOf(records: RoomRecord[]): Activity | undefined {
  const times: number[] = [];
  let [second, secondMs] = ['-', Number.NaN];
  for (const record of records) {
    // In a busy room, dozens of messages share a second, and parsing it once is much quicker.
    if (!record.ts.startsWith(second)) {
      second = timeOf(record)?.slice(0, 19) ?? '-';
      secondMs = Date.parse(`${second}Z`);
    }
    if (Number.isFinite(secondMs)) times.push(secondMs);
  }
  if (times.length === 0) return undefined;
  const first = times.reduce((a, b) => Math.min(a, b));
  const last = times.reduce((a, b) => Math.max(a, b));
  const spanMs = last - first;
  const counts = new Array<number>(Math.min(MAX_PARTS, Math.floor(spanMs / 1000) + 1)).fill(0);
  for (const time of times) {
    const part = Math.floor(((time - first) / (spanMs + 1)) * counts.length);
    counts[part] = (counts[part] ?? 0) + 1;
  }
  const perMinute = spanMs < 1000 ? undefined : ((times.length - 1) * MINUTE_MS) / spanMs;
  return { from: timeLine(first), to: timeLine(last), perMinute, counts };
}

import { invalidArgument } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../protocol/time.js';

const UNITS_MS: Record<string, number> = { m: MINUTE_MS, h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };
const SPAN = /^(\d+)\s*(m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)$/i;
const DATE = /^(\d{4}-\d\d-(\d\d))(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?))?$/i;

/** Unix milliseconds, for a span such as `12h`, or a date with or without a time. Without a zone it is local. */
export function parseSince(typed: string, now = Date.now()): number {
  const [, count, unit = ''] = SPAN.exec(typed.trim()) ?? [];
  if (count) return Math.max(0, now - Number(count) * (UNITS_MS[unit.charAt(0).toLowerCase()] ?? 0));
  const [, date = '', day, time = '00:00'] = DATE.exec(typed.trim()) ?? [];
  const at = Date.parse(`${date}T${time.toUpperCase()}`);
  // The parser takes 30 February for a day in March.
  if (Number.isNaN(at) || new Date(date).getUTCDate() !== Number(day))
    throw invalidArgument(
      ours`since takes a span such as 90m, 12h or 2d, or a date such as 2027-01-31 or 2027-01-31T09:00.`,
    );
  if (at > now) throw invalidArgument(ours`since is in the future. Give an earlier time, or a span such as 12h.`);
  return at;
}

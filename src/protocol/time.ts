export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** A time in the future was noted while the clock was wrong. It counts as long ago too, so nothing waits for it. */
export function elapsedSince(unixMs = 0): number {
  return Math.abs(Date.now() - unixMs);
}

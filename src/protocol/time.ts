export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** The service deletes a note or a room this long after its last write. */
export const LIFE_MS = 7 * DAY_MS;
/** Leaves four days for a machine that is off. */
export const RENEW_AFTER_MS = 3 * DAY_MS;

/** A time in the future was noted while the clock was wrong. It counts as long ago too, so nothing waits for it. */
export function elapsedSince(unixMs = 0): number {
  return Math.abs(Date.now() - unixMs);
}

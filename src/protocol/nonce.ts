import { TechnocoreError } from './errors.js';
import type { Line } from './line.js';

export type Nonce = Line & { readonly isNonce: true };

/** By the number of digits that a clock has in each unit: how many of them make a second. */
const TICKS_PER_SECOND: Record<number, bigint> = { 10: 1n, 13: 1000n, 16: 1_000_000n, 19: 1_000_000_000n };
/** The service is younger than this, so a nonce that would read as an earlier time is a counter. */
const EARLIEST_CLOCK_MS = Date.UTC(2025, 0);

export function isNonce(value: string): value is Nonce {
  return /^\d{1,19}$/.test(value);
}

/** The Unix milliseconds that a nonce stands for, if it reads as a clock in seconds, ms, µs or ns. */
export function clockOf(nonce: string): number | undefined {
  const ticks = TICKS_PER_SECOND[nonce.length];
  const ms = ticks && Number((BigInt(nonce) * 1000n) / ticks);
  return ms && ms >= EARLIEST_CLOCK_MS ? ms : undefined;
}

/** Positive if `nonce` is the later one. Clocks in different units are compared as times. */
export function compareNonces(nonce: string, other: string): number {
  const [time, otherTime] = [clockOf(nonce), clockOf(other)];
  return (time && otherTime && time - otherTime) || Number(BigInt(nonce) - BigInt(other));
}

/**
 * The clock in milliseconds, which JavaScript peers can parse exactly. To beat a nonce in a finer unit it uses that
 * unit, so that the result still reads as the present time.
 */
export function nextNonce(above = '0'): Nonce {
  const digits = Math.max(13, 3 * Math.ceil((above.length - 1) / 3) + 1);
  const clock = BigInt(String(Date.now()).padEnd(digits, '0'));
  const nonce = String(clock > BigInt(above) ? clock : BigInt(above) + 1n);
  if (isNonce(nonce)) return nonce;
  throw new TechnocoreError('STALE_NONCE', 'The highest possible nonce was already used here. Use another room.');
}

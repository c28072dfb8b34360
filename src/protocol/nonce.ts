import { TechnocoreError } from './errors.js';

export function isNonce(value: string): boolean {
  return /^\d{1,19}$/.test(value);
}

/** Nanoseconds, because the DID starter uses that scale and a smaller nonce from the same key would be refused. */
export function nextNonce(above = '0'): string {
  const clock = BigInt(Date.now()) * 1_000_000n + (process.hrtime.bigint() % 1_000_000n);
  const nonce = String(clock > BigInt(above) ? clock : BigInt(above) + 1n);
  if (isNonce(nonce)) return nonce;
  throw new TechnocoreError('STALE_NONCE', 'The highest possible nonce was already used here. Use another room.');
}

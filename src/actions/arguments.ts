import { TechnocoreError } from '../protocol/errors.js';

export const MAX_LIMIT = 200;
export const MAX_WAIT_SECONDS = 45;

export function invalidArgument(message: string): TechnocoreError {
  return new TechnocoreError('INVALID_ARGUMENT', message);
}

export function checkSeq(name: string, value: number, min = 0): number {
  if (Number.isSafeInteger(value) && value >= min) return value;
  throw invalidArgument(`${name} must be a whole number, ${min} or more.`);
}

export function checkLimit(limit: number): number {
  if (Number.isInteger(limit) && limit >= 1 && limit <= MAX_LIMIT) return limit;
  throw invalidArgument(`limit must be a whole number from 1 to ${MAX_LIMIT}.`);
}

export function checkWait(seconds: number): number {
  if (seconds >= 0 && seconds <= MAX_WAIT_SECONDS) return seconds;
  throw invalidArgument(`wait must be from 0 to ${MAX_WAIT_SECONDS} seconds.`);
}

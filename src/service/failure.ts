import { type ErrorCode, TechnocoreError } from '../protocol/errors.js';
import type { Untrusted } from '../protocol/untrusted.js';
import { backoffMs, type Deadline } from './deadline.js';

export interface FailureFacts {
  /** For a write: the service may have acted on it. */
  mayHaveLanded?: boolean;
  /** Present when the same request may work later: the least time to wait. */
  retryAfterMs?: number;
  /** The nonce that the service says must be beaten. */
  lastNonce?: string;
  /** The service itself says that there is no such note. */
  isMissingNote?: boolean;
}

/** A failed request, with what the retry and settling logic needs to know about it. */
export class ServiceFailure extends TechnocoreError {
  constructor(
    code: ErrorCode,
    message: string,
    readonly facts: FailureFacts = {},
    detail?: Untrusted,
  ) {
    super(code, message, detail);
  }
}

/** Longer delays are the caller's to decide on. */
const MAX_RETRY_WAIT_MS = 10_000;

/** Undefined when waiting will not help, or would take too long. */
export function retryPauseMs(failure: ServiceFailure, failures: number, deadline: Deadline): number | undefined {
  const { retryAfterMs } = failure.facts;
  if (retryAfterMs === undefined || retryAfterMs > MAX_RETRY_WAIT_MS) return undefined;
  const pauseMs = Math.max(retryAfterMs, backoffMs(failures));
  return deadline.allows(pauseMs) ? pauseMs : undefined;
}

export function badReply(what: string): ServiceFailure {
  return new ServiceFailure(
    'BAD_REPLY',
    `The reply is not ${what}. Check that TECHNOCORE_URL names a Technocore service, then try again.`,
    { mayHaveLanded: true },
  );
}

/** For `.catch`: turns a failed request into a value, and lets cancellation and bugs through. */
export function asFailure(error: unknown): ServiceFailure {
  if (error instanceof ServiceFailure) return error;
  throw error;
}

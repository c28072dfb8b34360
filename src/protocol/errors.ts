import { fromUser, type Line } from './line.js';
import { Untrusted } from './untrusted.js';

/** Stable: scripts may branch on these. docs/errors.md explains each. */
export type ErrorCode =
  | 'INVALID_ARGUMENT'
  | 'INVALID_NAME'
  | 'EMPTY_TEXT'
  | 'TEXT_TOO_LONG'
  | 'INVALID_SETTING'
  | 'INVALID_FILE'
  | 'FILE_ERROR'
  | 'STATE_DAMAGED'
  | 'BUSY'
  | 'NO_IDENTITY'
  | 'IDENTITY_EXISTS'
  | 'NO_PASSPHRASE'
  | 'WRONG_PASSPHRASE'
  | 'WEAK_PASSPHRASE'
  | 'WRITE_DISABLED'
  | 'DESTINATION_DENIED'
  | 'WRITE_BUDGET_SPENT'
  | 'SECRET_DETECTED'
  | 'CONFIRM_UNAVAILABLE'
  | 'AWAITS_APPROVAL'
  | 'DECLINED'
  | 'UNREACHABLE'
  | 'TIMEOUT'
  | 'SERVICE_UNAVAILABLE'
  | 'BAD_REPLY'
  | 'REPLY_TOO_LARGE'
  | 'RATE_LIMITED'
  | 'ROOM_BUDGET_SPENT'
  | 'SERVICE_FULL'
  | 'DUPLICATE_TEXT'
  | 'SIGNATURE_REQUIRED'
  | 'ROOM_OWNED'
  | 'ROOM_UNCLAIMED'
  | 'NOT_CLAIMABLE'
  | 'STALE_NONCE'
  | 'CONFLICT'
  | 'NOT_FOUND'
  | 'REFUSED'
  | 'OUTCOME_UNKNOWN'
  | 'ALREADY_POSTED'
  | 'PEER_UNREACHABLE'
  | 'STALE_PROFILE'
  | 'NOT_A_MEMBER'
  | 'INVALID_CODE'
  | 'INVALID_PROOF'
  | 'CANCELLED'
  | 'INTERNAL';

/** `message` holds only our own words: the cause, then the next step. Other people's go in `detail`. */
export class TechnocoreError extends Error {
  override readonly name = 'TechnocoreError';
  /** The id of the draft in which the write waits for the person. */
  declare draft?: Line;

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly detail?: Untrusted,
  ) {
    super(message);
  }
}

/** An error whose message is known to hold no stranger's text. Code that handles such text makes its errors here. */
export function failure(code: ErrorCode, message: Line, detail?: Untrusted): TechnocoreError {
  return new TechnocoreError(code, message, detail);
}

export const invalidArgument = (message: Line) => failure('INVALID_ARGUMENT', message);

/** The cause and the next step of any failure, for a notice. */
export const explain = (error: unknown): Line => fromUser(toTechnocoreError(error).message);

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

/** Gives any thrown value a code. An unexpected error may quote remote text, so its message counts as untrusted. */
export function toTechnocoreError(error: unknown): TechnocoreError {
  if (error instanceof TechnocoreError) return error;
  if (error instanceof Error && error.name === 'AbortError') return cancelled();
  if (error instanceof Error && 'path' in error && hasCode(error, 'ENOENT')) {
    return new TechnocoreError('FILE_ERROR', `There is no file or folder at ${error.path}. Check the path.`);
  }
  if (error instanceof Error && 'path' in error && hasCode(error, 'EROFS')) {
    return new TechnocoreError(
      'FILE_ERROR',
      `${error.path} is mounted read-only. Make the change where it can be written.`,
    );
  }
  if (error instanceof Error && 'syscall' in error) {
    return new TechnocoreError('FILE_ERROR', `${error.message}. Check the path, its permissions and free disk space.`);
  }
  return new TechnocoreError('INTERNAL', 'Unexpected failure. Please report it.', new Untrusted(String(error)));
}

export function cancelled(): TechnocoreError {
  return new TechnocoreError('CANCELLED', 'The call was cancelled.');
}

/** For a step whose failure is reported elsewhere, or does not matter. */
export function tryTo<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

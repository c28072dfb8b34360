import type { Call } from '../core/call.js';
import { failure, hasCode, TechnocoreError, tryTo } from '../protocol/errors.js';
import { type Line, ours } from '../protocol/line.js';
import { backoffMs } from '../service/deadline.js';
import { asFailure, retryPauseMs, ServiceFailure } from '../service/failure.js';
import type { Account } from '../store/account.js';
import type { NewEntry } from '../store/log.js';
import { checkNotPaused } from './limits.js';

const MAX_FAILURES = 8;

/** One write, as the courier sees it. Each kind has its own way to find out what became of a lost request. */
export interface Submission<Result> {
  entry: Omit<NewEntry, 'outcome'>;
  /** An earlier call may have sent it. */
  startsInDoubt?: boolean;
  /** What the caller can do if it stays unknown. */
  advice: Line;
  /** Stores what must outlive a kill, in the same transaction as the log's `tried`. */
  begin?(): void;
  /** One request. */
  send(): Promise<Result>;
  /** After a lost reply: the result if it landed, undefined if it is safe to send again, or OUTCOME_UNKNOWN. */
  look(): Promise<Result | undefined>;
  /** Whether a refusal could be the service's answer to an earlier copy of ours. */
  isSuspect?(refusal: ServiceFailure): boolean;
  /**
   * After a refusal, when a look has found nothing: `resend` once it is changed so as to pass, `look` if it must be
   * there, `refused` if no copy can land any more, or else the error to end with. Default: refused, unless in doubt.
   */
  judgeRefusal?(refusal: ServiceFailure, inDoubt: boolean): 'resend' | 'look' | 'refused' | TechnocoreError;
  /** Stores the result, in the same transaction as the log's `done`, and returns the receipt's fields. */
  finish?(result: Result): Partial<NewEntry>;
  /** Tidies up after a failure, in the same transaction as its entry in the log. */
  abandon?(error: unknown, inDoubt: boolean): void;
}

export function outcomeUnknown(cause: Line, advice: Line): TechnocoreError {
  return failure('OUTCOME_UNKNOWN', ours`It is not known whether this was written: ${cause}. ${advice}`);
}

/** The one loop that sends, retries and logs every write. It never sends again what may have landed, without looking. */
export class Courier<Result> {
  #inDoubt: boolean;
  #failures = 0;

  constructor(
    private readonly call: Call,
    private readonly account: Account,
    private readonly submission: Submission<Result>,
  ) {
    this.#inDoubt = submission.startsInDoubt ?? false;
  }

  /** Counts a failure, then waits for the next try or gives up. */
  async #endure(fault: ServiceFailure): Promise<void> {
    const { deadline } = this.call;
    const isPassing = fault.facts.retryAfterMs !== undefined;
    // Giving up in doubt leaves the caller unsure, so quick faults then get twice the tries.
    this.#failures += this.#inDoubt && isPassing && fault.code !== 'TIMEOUT' ? 1 : 2;
    const worthALook = this.#inDoubt && !isPassing && deadline.allows(0);
    const pauseMs = worthALook ? backoffMs(1) : retryPauseMs(fault, this.#failures, deadline);
    if (pauseMs !== undefined && this.#failures < MAX_FAILURES) return deadline.pause(pauseMs);
    throw this.#inDoubt ? outcomeUnknown(ours`the service failed (${fault.code})`, this.submission.advice) : fault;
  }

  /** True if it may be sent again. */
  async #overcome(refusal: ServiceFailure): Promise<boolean> {
    const { submission } = this;
    const unsure = outcomeUnknown(
      ours`a first request was lost and a second refused (${refusal.code})`,
      submission.advice,
    );
    const verdict = submission.judgeRefusal?.(refusal, this.#inDoubt) ?? (this.#inDoubt ? unsure : 'refused');
    if (verdict instanceof TechnocoreError) throw verdict;
    if (verdict === 'look') return this.#endure(refusal).then(() => false);
    this.#inDoubt = false;
    if (verdict === 'refused' || ++this.#failures >= MAX_FAILURES) throw refusal;
    return true;
  }

  async #settle(): Promise<Result> {
    const { call, submission } = this;
    let refusal: ServiceFailure | undefined;
    for (;;) {
      const found = this.#inDoubt ? await submission.look().catch(asFailure) : undefined;
      if (found instanceof ServiceFailure) {
        await this.#endure(found);
        continue;
      }
      if (found !== undefined) return found;
      call.checkTurns();
      if (refusal && !(await this.#overcome(refusal))) continue;
      refusal = undefined;
      checkNotPaused(call.session, call.caller);

      const wasInDoubt = this.#inDoubt;
      // So it stays if the call is cancelled while the request is under way.
      this.#inDoubt = true;
      const outcome = await submission.send().catch(asFailure);
      if (!(outcome instanceof ServiceFailure)) return outcome;
      const { mayHaveLanded = false, retryAfterMs } = outcome.facts;
      this.#inDoubt = wasInDoubt || mayHaveLanded || submission.isSuspect?.(outcome) === true;
      if (mayHaveLanded || retryAfterMs !== undefined) await this.#endure(outcome);
      else refusal = outcome;
    }
  }

  #logFailure(error: unknown): void {
    const { account, submission } = this;
    const code = error instanceof TechnocoreError ? error.code : undefined;
    account.database.transaction(() => {
      // A process that lost its turn leaves the attempt to the one that has it now.
      this.call.checkTurns();
      account.log.record({ ...submission.entry, outcome: this.#inDoubt ? 'unknown' : 'refused', code });
      submission.abandon?.(error, this.#inDoubt);
    });
  }

  async deliver(): Promise<{ result: Result; notices: Line[] }> {
    const { call, account, submission } = this;
    account.database.transaction(() => {
      call.checkTurns();
      account.log.record({ ...submission.entry, outcome: 'tried' });
      submission.begin?.();
    });
    const result = await this.#settle().catch((error: unknown) => {
      tryTo(() => this.#logFailure(error));
      const stoppedInDoubt = this.#inDoubt && hasCode(error, 'BUSY', 'FILE_ERROR');
      throw stoppedInDoubt
        ? outcomeUnknown(ours`this process was paused, or could not use its store`, submission.advice)
        : error;
    });
    const isSaved = tryTo(() =>
      account.database.transaction(() => {
        account.log.record({ ...submission.entry, ...submission.finish?.(result), outcome: 'done' });
        return true;
      }),
    );
    // A full disk must not hide that the write landed.
    return { result, notices: isSaved ? [] : [ours`The receipt could not be saved. The user checks free disk space.`] };
  }
}

import type { Unlocked } from '../home/keyring.js';
import { lock } from '../home/lock.js';
import { toTechnocoreError } from '../protocol/errors.js';
import { Deadline } from '../service/deadline.js';
import type { Session } from './session.js';
import type { WritePreview } from './types.js';

/** Hosts give up on a call after a minute or so. */
const CALL_MS = 48_000;

/** What the interface that makes a call can offer it. */
export interface Caller {
  signal?: AbortSignal;
  /** Only at a terminal. With a preview, typing the passphrase approves that one write. */
  askPassphrase?: (preview?: WritePreview) => Promise<string>;
  /** Asks the person whether to make this write. */
  approve?: (preview: WritePreview) => Promise<boolean>;
}

/** One user action: its time limit, its locks, and what to do once its result has been handed over. */
export class Call {
  deadline: Deadline;
  readonly #onDelivered: (() => unknown)[] = [];
  readonly #locks = new Map<string, () => void>();

  constructor(
    readonly session: Session,
    readonly caller: Caller,
  ) {
    this.deadline = this.#freshDeadline();
  }

  #freshDeadline(): Deadline {
    return new Deadline(Math.max(CALL_MS, 2.4 * this.session.timeoutMs), this.caller.signal);
  }

  /** A person's time does not count against the call. */
  async ask<T>(question: Promise<T>): Promise<T> {
    const answer = await question;
    this.deadline = this.#freshDeadline();
    return answer;
  }

  unlock(): Promise<Unlocked> {
    const { signal, askPassphrase } = this.caller;
    return this.session.keyring.unlock({ signal, askPassphrase: askPassphrase && (() => this.ask(askPassphrase())) });
  }

  /** Takes a lock until the call ends. */
  async hold(path: string): Promise<void> {
    if (this.#locks.has(path)) return;
    const remainingMs = this.deadline.remainingMs - 5000;
    this.#locks.set(path, await lock(path, { remainingMs, signal: this.caller.signal }));
  }

  release(path: string): void {
    const release = this.#locks.get(path);
    this.#locks.delete(path);
    release?.();
  }

  /**
   * For moving a cursor or forgetting an attempt. Done any earlier, a kill in between would skip a message or let a
   * retry post twice.
   */
  onDelivered(step: () => unknown): void {
    this.#onDelivered.push(step);
  }

  async end(delivered: boolean): Promise<void> {
    try {
      for (const step of delivered ? this.#onDelivered : []) await step();
    } finally {
      for (const path of this.#locks.keys()) this.release(path);
    }
  }
}

/** Runs an action that hands over its own result, by printing or returning it. */
export async function perform<T>(session: Session, caller: Caller, action: (call: Call) => Promise<T>): Promise<T> {
  const call = new Call(session, caller);
  try {
    const result = await action(call);
    await call.end(true);
    return result;
  } catch (error) {
    await call.end(false);
    throw toTechnocoreError(error);
  }
}

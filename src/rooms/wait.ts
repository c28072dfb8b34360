import type { Call } from '../core/call.js';
import type { Deadline } from '../service/deadline.js';
import { MAX_POLL_SECONDS } from '../service/rooms.js';

const BUSY_ROOM_INTERVAL_MS = 1000;
const REFUSED_POLL_INTERVAL_MS = 5000;

/** A wait made of long polls. */
export class Wait {
  readonly #endsAt: number;

  constructor(seconds: number) {
    this.#endsAt = performance.now() + seconds * 1000;
  }

  /** No longer than the caller's host can wait. */
  static of(call: Call, seconds = 0): Wait {
    return new Wait(Math.min(seconds, call.maxWaitSeconds));
  }

  get remainingMs(): number {
    return Math.max(0, this.#endsAt - performance.now());
  }

  get isOver(): boolean {
    return this.remainingMs < 50;
  }

  get pollSeconds(): number {
    return this.isOver ? 0 : Math.min(MAX_POLL_SECONDS, this.remainingMs / 1000);
  }

  /** Spaces out polls that came back early: in a busy room, or because the service had no slot to hold them. */
  rest(deadline: Deadline, startedAt: number, arrived: boolean): Promise<void> {
    const interval = arrived ? BUSY_ROOM_INTERVAL_MS : REFUSED_POLL_INTERVAL_MS;
    return deadline.pause(Math.min(this.remainingMs, startedAt + interval - performance.now()));
  }
}

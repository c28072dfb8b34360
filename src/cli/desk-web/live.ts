// Fetches mail while the desk is open, and tells the page when to look again.

import { setTimeout as sleep } from 'node:timers/promises';
import { mailOf, openMail } from '../../channels/index.js';
import type { Call } from '../../core/call.js';
import { isPaused } from '../../home/pause.js';
import { type Fetching, whileFetching } from '../../mail/keep-fetching.js';
import { type ErrorCode, tryTo } from '../../protocol/errors.js';
import { MINUTE_MS } from '../../protocol/time.js';

const LOOK_INTERVAL_MS = 200;
const LONGEST_WAIT_MS = 20_000;
/** A room that failed is tried again well within this. */
const OUTAGE_MS = 15_000;

export interface Pulse {
  /** Changes whenever the desk may have. */
  stamp: string;
  /** Why the service cannot be read just now. */
  outage?: ErrorCode;
}

export class Live {
  #failure?: { code: ErrorCode; at: number };

  constructor(private readonly call: Call) {}

  /** Stores what arrives, and writes nothing. Only the start of the desk asks for a passphrase. */
  async fetch(signal: AbortSignal): Promise<void> {
    const fetching: Fetching = {
      open: async (call, mayUnlock) => (mayUnlock ? openMail(call, true) : { mail: mailOf(call), notices: [] }),
      onOutage: ({ code }) => {
        this.#failure = { code, at: performance.now() };
      },
    };
    for await (const _ of whileFetching(this.call.session, { signal, tell: this.call.caller.tell }, fetching));
  }

  #pulse(): Pulse {
    const { session } = this.call;
    const outage = this.#failure && performance.now() - this.#failure.at < OUTAGE_MS ? this.#failure.code : undefined;
    // Claims lapse and the budget fills up with time alone.
    const minute = Math.floor(Date.now() / MINUTE_MS);
    const revision = tryTo(() => session.database.revision);
    return { stamp: [revision, isPaused(session.settings.home), minute, outage].join(), outage };
  }

  /** A request that stays open, since browsers slow the timers of a tab in the background. */
  async changeFrom(stamp: unknown, isWanted: () => boolean): Promise<Pulse> {
    const endsAt = performance.now() + LONGEST_WAIT_MS;
    do await sleep(stamp === undefined ? 0 : LOOK_INTERVAL_MS);
    while (isWanted() && this.#pulse().stamp === stamp && performance.now() < endsAt);
    return isWanted() ? this.#pulse() : { stamp: '' };
  }
}

import { hostname } from 'node:os';
import type { Database } from './database.js';
import { isGone, type Owner } from './turns.js';

/** A long poll lasts ten seconds, and its answer may be slow. */
const POLL_LIFE_MS = 14_000;

/** `taken`: another call is polling this very subject, and will store what it finds. */
export type Claim = { release(): void } | 'taken' | 'full';

/** The service holds only a few long polls for each address, so all processes of a home share them. */
export class Polls {
  constructor(
    private readonly database: Database,
    private readonly service: string,
  ) {}

  #refusal(subject: string | undefined, slots: number): Claim | undefined {
    const live = this.database
      .all<Owner & { subject?: string }>('SELECT * FROM polls WHERE service = ?', this.service)
      .filter((poll) => !isGone(poll, POLL_LIFE_MS));
    if (subject !== undefined && live.some((poll) => poll.subject === subject)) return 'taken';
    // One slot is left for a caller's own read, which has no subject.
    const background = live.filter((poll) => poll.subject !== undefined).length;
    return live.length >= slots || (subject !== undefined && background >= slots - 1) ? 'full' : undefined;
  }

  /** Without a store there is nobody to share with, so the claim succeeds. */
  claim(subject: string | undefined, slots: number): Claim {
    let claim: Claim = { release() {} };
    this.database.ifPossible(() => {
      claim = this.#refusal(subject, slots) ?? this.#take(subject);
    });
    return claim;
  }

  #take(subject: string | undefined): Claim {
    const { database, service } = this;
    database.run('DELETE FROM polls WHERE abs(aliveAt - ?) > ?', Date.now(), POLL_LIFE_MS);
    const id = database.put('polls', { service, subject, machine: hostname(), pid: process.pid, aliveAt: Date.now() });
    return { release: () => database.ifPossible(() => database.run('DELETE FROM polls WHERE id = ?', id)) };
  }
}

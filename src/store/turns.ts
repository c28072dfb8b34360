import { setTimeout as sleep } from 'node:timers/promises';
import { TechnocoreError } from '../protocol/errors.js';
import type { Database } from './database.js';
import { Leases } from './leases.js';

const HEARTBEAT_MS = 1000;

/** A place in a queue that all processes share, for work that spans requests and so cannot be one transaction. */
export class Turn {
  readonly #leases: Leases;
  readonly #id: number;
  readonly #heartbeat: NodeJS.Timeout;

  constructor(
    private readonly database: Database,
    private readonly subject: string,
  ) {
    this.#leases = new Leases(database, 'turn');
    this.#id = this.#leases.take(subject);
    const beat = () => database.ifPossible(() => database.update('leases', this.#id, { aliveAt: Date.now() }));
    this.#heartbeat = setInterval(beat, HEARTBEAT_MS).unref();
  }

  /** Resolves once everyone who came earlier has left. */
  async wait(patienceMs: number, signal?: AbortSignal): Promise<void> {
    const { database } = this;
    for (const endsAt = performance.now() + patienceMs; ; ) {
      const ahead = this.#leases.all(this.subject).find(({ subject, id }) => subject === this.subject && id < this.#id);
      if (!ahead) return this.check();
      if (!this.#leases.isLive(ahead))
        database.quickly(() =>
          database.run('DELETE FROM leases WHERE id = ? AND aliveAt = ?', ahead.id, ahead.aliveAt),
        );
      else if (performance.now() < endsAt) await sleep(3, undefined, { signal });
      else
        throw new TechnocoreError(
          'BUSY',
          'Another call is still at the same work, so this one did nothing. Try again.',
        );
    }
  }

  /** Throws if the turn was taken away, so that a process which was only paused does not carry on. */
  check(): void {
    if (this.database.number('SELECT 1 FROM leases WHERE id = ?', this.#id)) return;
    throw new TechnocoreError(
      'BUSY',
      'This process was paused and another took over its work, so it stopped. Try again.',
    );
  }

  leave(): void {
    clearInterval(this.#heartbeat);
    this.#leases.release(this.#id);
  }
}

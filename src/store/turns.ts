import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, TechnocoreError } from '../protocol/errors.js';
import { elapsedSince } from '../protocol/time.js';
import type { Database } from './database.js';

/** A process that has given no sign of life for this long is paused or gone, and loses its turn. */
const STALE_MS = 5000;
const HEARTBEAT_MS = 1000;

export interface Owner {
  id: number;
  machine: string;
  pid: number;
  aliveAt: number;
}

export function isGone({ machine, pid, aliveAt }: Owner, staleMs = STALE_MS): boolean {
  if (elapsedSince(aliveAt) > staleMs) return true;
  try {
    return machine === hostname() && !process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, 'ESRCH');
  }
}

/** A place in a queue that all processes share, for work that spans requests and so cannot be one transaction. */
export class Turn {
  readonly #id: number;
  readonly #heartbeat: NodeJS.Timeout;

  constructor(
    private readonly database: Database,
    private readonly subject: string,
  ) {
    const waiter = { subject, machine: hostname(), pid: process.pid, aliveAt: Date.now() };
    this.#id = database.quickly(() => database.put('turns', waiter));
    const beat = () => database.ifPossible(() => database.update('turns', this.#id, { aliveAt: Date.now() }));
    this.#heartbeat = setInterval(beat, HEARTBEAT_MS).unref();
  }

  /** Resolves once everyone who came earlier has left. */
  async wait(patienceMs: number, signal?: AbortSignal): Promise<void> {
    const { database } = this;
    for (const endsAt = performance.now() + patienceMs; ; ) {
      const ahead = database.get<Owner>(
        'SELECT * FROM turns WHERE subject = ? AND id < ? ORDER BY id LIMIT 1',
        this.subject,
        this.#id,
      );
      if (!ahead) return this.check();
      if (isGone(ahead))
        database.quickly(() => database.run('DELETE FROM turns WHERE id = ? AND aliveAt = ?', ahead.id, ahead.aliveAt));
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
    if (this.database.get('SELECT id FROM turns WHERE id = ?', this.#id)) return;
    throw new TechnocoreError(
      'BUSY',
      'This process was paused and another took over its work, so it stopped. Try again.',
    );
  }

  leave(): void {
    clearInterval(this.#heartbeat);
    try {
      this.database.quickly(() => this.database.run('DELETE FROM turns WHERE id = ?', this.#id));
    } catch {
      // Without its heartbeat, the turn passes on by itself.
    }
  }
}

import { hasClass } from '../protocol/names.js';
import { type RoomRecord, stringifyRecords } from '../protocol/record.js';
import type { SandboxLimits } from './limits.js';

const READ_WINDOW_BYTES = 1024 * 1024;

export type NewRecord = Pick<RoomRecord, 'from' | 'text' | 'nonce' | 'sig'> & { ts?: string };

interface Stored {
  record: RoomRecord;
  line: Buffer;
  at: number;
}

export interface RoomSnapshot {
  head: number;
  generation: number;
  stored: Stored[];
}

/** What a room needs from the store that holds it. */
interface RoomHost {
  limits: SandboxLimits;
  ringBytes: number;
  now(): number;
}

/** One room's ring. The head and the generation outlive a reap, as on the service. */
export class Room {
  head = 0;
  generation = 0;
  bytes = 0;
  readonly waiters = new Set<() => void>();
  #stored: Stored[] = [];

  constructor(
    readonly name: string,
    private readonly service: RoomHost,
  ) {}

  get size(): number {
    return this.#stored.length;
  }

  get writtenAt(): number {
    return this.#stored.at(-1)?.at ?? 0;
  }

  /** Stores a record without any check, so a rehearsal can plant what a hostile service would serve. */
  append(fields: NewRecord): RoomRecord {
    if (this.size === 0) this.generation++;
    const at = this.service.now();
    const { from, text, nonce, sig, ts = new Date(at).toISOString().replace('Z', '000Z') } = fields;
    const record = { seq: ++this.head, ts, from, text, nonce, sig };
    const line = Buffer.from(`${stringifyRecords(record)}\n`);
    this.#stored.push({ record, line, at });
    this.bytes += line.length;
    const { ringBytes } = this.service;
    if (this.bytes > ringBytes) this.keepNewest(this.#tail(ringBytes / 2).length || 1);
    for (const wake of this.waiters) wake();
    return record;
  }

  /** Compaction; with 0, a reap. */
  keepNewest(count: number): void {
    this.#hold(this.#stored.slice(Math.max(0, this.size - count)));
  }

  /** Undoes the last `count` posts, so their numbers are given out again. */
  rollBack(count: number): void {
    const kept = Math.max(0, this.size - count);
    this.head -= this.size - kept;
    this.#hold(this.#stored.slice(0, kept));
  }

  snapshot(): RoomSnapshot {
    return { head: this.head, generation: this.generation, stored: [...this.#stored] };
  }

  /** With no snapshot, the room never existed. */
  restore({ head, generation, stored }: RoomSnapshot = { head: 0, generation: 0, stored: [] }): void {
    this.head = head;
    this.generation = generation;
    this.#hold([...stored]);
  }

  #hold(stored: Stored[]): void {
    this.#stored = stored;
    this.bytes = stored.reduce((sum, { line }) => sum + line.length, 0);
  }

  #tail(maxBytes: number, maxCount = Number.POSITIVE_INFINITY): Stored[] {
    let start = this.size;
    for (let bytes = 0; start > 0 && this.size - start < maxCount; start--) {
      bytes += this.#stored[start - 1]?.line.length ?? 0;
      if (bytes > maxBytes) break;
    }
    return this.#stored.slice(start);
  }

  #unexpired(stored: Stored[]): Stored[] {
    if (!hasClass(this.name, 'e')) return stored;
    return stored.filter(({ at }) => this.service.now() - at < this.service.limits.ephemeral_ttl_seconds * 1000);
  }

  /** The newest `limit` records after `since`, not the next ones. */
  view(since: number, limit: number) {
    const messages = this.#unexpired(this.#tail(READ_WINDOW_BYTES, limit))
      .map(({ record }) => record)
      .filter(({ seq }) => seq > since);
    return {
      room: this.name,
      count: messages.length,
      first_seq: messages[0]?.seq ?? null,
      last_seq: messages.at(-1)?.seq ?? Math.min(since, this.head),
      generation: this.generation,
      messages,
    };
  }

  export(): Buffer {
    return Buffer.concat(this.#unexpired(this.#stored).map(({ line }) => line));
  }

  /** Replay protection reaches back only as far as a read does. */
  lastNonce(did: string): string | undefined {
    return this.#tail(READ_WINDOW_BYTES).findLast(({ record }) => record.from === did)?.record.nonce;
  }
}

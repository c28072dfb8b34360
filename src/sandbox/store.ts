import { ALLOW_NAMESPACE, COUNTER_NAMESPACE, OWNERS_NAMESPACE } from '../protocol/names.js';
import { Bucket, IDLE_MS, type SandboxLimits } from './limits.js';
import { Room } from './room.js';

const ROOM_SETTINGS: string[] = [OWNERS_NAMESPACE, ALLOW_NAMESPACE, COUNTER_NAMESPACE];

/** Everything that the sandbox remembers, and its clock. */
export class Store {
  readonly rooms = new Map<string, Room>();
  readonly notes = new Map<string, Map<string, { value: string; at: number }>>();
  /** When each text was posted, by room and comparison form. */
  readonly copies = new Map<string, number[]>();
  readonly budgets: Record<'read' | 'write' | 'create', Bucket>;
  parkedPolls = 0;
  #skewMs = 0;

  constructor(readonly limits: SandboxLimits) {
    const perMinute = (kind: 'read' | 'write') => {
      const rate = () => limits[`rate_${kind}`];
      return new Bucket(rate, 60_000, () => `rate limited: the ${kind} budget for your IP (${rate()}/min) is spent.`);
    };
    const create = new Bucket(
      () => limits.rate_rooms_per_day,
      24 * 3600_000,
      () => 'room-creation budget spent: this address has opened all its rooms for the day.',
    );
    this.budgets = { read: perMinute('read'), write: perMinute('write'), create };
  }

  readonly now = (): number => Date.now() + this.#skewMs;

  room(name: string): Room {
    const room = this.rooms.get(name) ?? new Room(name, this.limits, this.now);
    this.rooms.set(name, room);
    return room;
  }

  liveRooms(): Room[] {
    return [...this.rooms.values()].filter((room) => room.size > 0);
  }

  note(namespace: string, key: string): string | undefined {
    return this.notes.get(namespace)?.get(key)?.value;
  }

  setNote(namespace: string, key: string, value: string): void {
    this.notes.set(namespace, (this.notes.get(namespace) ?? new Map()).set(key, { value, at: this.now() }));
  }

  /** Moves the clock on and deletes whatever has been idle for too long by then. */
  advance(seconds: number): void {
    this.#skewMs += seconds * 1000;
    const now = this.now();
    for (const room of this.liveRooms()) {
      const life = room.size === 1 ? this.limits.stillborn_seconds * 1000 : IDLE_MS;
      if (now - room.writtenAt > life) room.keepNewest(0);
    }
    for (const [namespace, keys] of this.notes) {
      for (const [key, { at }] of keys) {
        const keptByRoom = ROOM_SETTINGS.includes(namespace) && this.room(key).size > 0;
        if (now - at > IDLE_MS && !keptByRoom) keys.delete(key);
      }
    }
    for (const [form, times] of this.copies) {
      if (times.every((at) => now - at > this.limits.dupe_filter_seconds * 1000)) this.copies.delete(form);
    }
  }
}

import { ALLOW_NAMESPACE, COUNTER_NAMESPACE, OWNERS_NAMESPACE } from '../protocol/names.js';
import { Budgets } from './budgets.js';
import { type SandboxLimits, STORAGE_MIB } from './limits.js';
import { Room, type RoomSnapshot } from './room.js';

const ROOM_SETTINGS: string[] = [OWNERS_NAMESPACE, ALLOW_NAMESPACE, COUNTER_NAMESPACE];

/** By namespace, then by key. */
type Notes = Map<string, Map<string, { value: string; at: number }>>;

export interface Snapshot {
  rooms: Map<string, RoomSnapshot>;
  notes: Notes;
}

/** Everything that the sandbox remembers, and its clock. */
export class SandboxStore {
  /** How late each reply leaves. The request itself takes effect at once. */
  delayMs = 0;
  /** As if other people's rooms had used up the space: new rooms are refused, and the rest keep very little. */
  isStorageFull = false;
  /** When each text was posted, by room and comparison form. */
  readonly copies = new Map<string, number[]>();
  budgets: Budgets;
  parkedPolls = 0;
  readonly #rooms = new Map<string, Room>();
  #notes: Notes = new Map();
  #skewMs = 0;
  #expiredAt = 0;

  constructor(readonly limits: SandboxLimits) {
    this.budgets = new Budgets(limits);
  }

  now(): number {
    return Date.now() + this.#skewMs;
  }

  /** Moves the sandbox's clock, and nobody else's. */
  advance(seconds: number): void {
    this.#skewMs += seconds * 1000;
    this.#expire();
  }

  get ringBytes(): number {
    const { max_rooms, room_ring_bytes } = this.limits;
    return this.isStorageFull ? Math.floor((STORAGE_MIB * 1024 * 1024) / max_rooms) : room_ring_bytes;
  }

  get rooms(): Map<string, Room> {
    this.#expire();
    return this.#rooms;
  }

  get notes(): Notes {
    this.#expire();
    return this.#notes;
  }

  room(name: string): Room {
    const room = this.rooms.get(name) ?? new Room(name, this);
    this.#rooms.set(name, room);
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

  snapshot(): Snapshot {
    const rooms = new Map([...this.rooms].map(([name, room]) => [name, room.snapshot()]));
    return { rooms, notes: structuredClone(this.notes) };
  }

  /** A restart from a backup, so rate limits and the duplicate filter start afresh. The clock runs on. */
  restore({ rooms, notes }: Snapshot): void {
    // Each room is changed in place, since a long poll may be waiting on it.
    for (const name of new Set([...this.#rooms.keys(), ...rooms.keys()])) this.room(name).restore(rooms.get(name));
    this.#notes = structuredClone(notes);
    this.budgets = new Budgets(this.limits);
    this.copies.clear();
    this.#expiredAt = 0;
  }

  /** Loses everything, so each room's numbering starts again at 1. */
  reset(): void {
    this.restore({ rooms: new Map(), notes: new Map() });
  }

  /** Deletes what has been idle for too long. It looks at everything, so it runs at most once a second. */
  #expire(): void {
    const now = this.now();
    if (Math.abs(now - this.#expiredAt) < 1000) return;
    this.#expiredAt = now;
    const { stillborn_seconds, retention_seconds, dupe_filter_seconds } = this.limits;
    const isOlder = (at: number, seconds: number) => now - at > seconds * 1000;
    for (const room of this.#rooms.values()) {
      if (isOlder(room.writtenAt, room.size === 1 ? stillborn_seconds : retention_seconds)) room.keepNewest(0);
    }
    for (const [namespace, keys] of this.#notes) {
      for (const [key, { at }] of keys) {
        const keptByRoom = ROOM_SETTINGS.includes(namespace) && this.#rooms.get(key)?.size;
        if (isOlder(at, retention_seconds) && !keptByRoom) keys.delete(key);
      }
    }
    for (const [form, times] of this.copies) {
      if (times.every((at) => isOlder(at, dupe_filter_seconds))) this.copies.delete(form);
    }
  }
}

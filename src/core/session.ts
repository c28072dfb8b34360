import { setMaxListeners } from 'node:events';
import { LRUCache } from 'lru-cache';
import { EXPORT_LIFE_MS } from '../home/export-cache.js';
import { readTextIfPresent } from '../home/files.js';
import type { Settings } from '../home/settings.js';
import type { Did } from '../protocol/did.js';
import { tryTo } from '../protocol/errors.js';
import { disconnect, type Service } from '../service/link.js';
import type { RoomExport } from '../service/room-export.js';
import type { Account } from '../store/account.js';
import type { Database } from '../store/database.js';
import { serviceId } from '../store/ids.js';
import { findKnownKey, type KnownKey } from '../store/known-keys.js';
import { openDatabase } from '../store/migrations/index.js';
import type { Sighting } from '../store/people.js';
import type { Position } from '../store/rooms.js';
import { Senders } from '../store/senders.js';
import { Store } from '../store/store.js';
import { ReadMeter } from './read-meter.js';

// Keeps the cache library, which is bundled, out of the published types.
interface Cache<Value> {
  get(key: string): Value | undefined;
  set(key: string, value: Value): unknown;
  delete(key: string): unknown;
}

/** What one process keeps between calls. All of it is bounded, and creating it touches neither disk nor network. */
export class Session {
  /** Where plain reads left each room. */
  readonly positions: Cache<Position> = new LRUCache<string, Position>({ max: 1000 });
  /** A seq that each room is known to have reached. */
  readonly heads: Cache<number> = new LRUCache<string, number>({ max: 1000 });
  /** So that paging through a backlog downloads it once. */
  readonly exports: Cache<RoomExport> = new LRUCache<string, RoomExport>({
    maxSize: 24 * 1024 * 1024,
    sizeCalculation: ({ bytes }) => bytes + 4096,
    ttl: EXPORT_LIFE_MS,
    ttlAutopurge: true,
  });
  /** Strangers' verified signatures. Contacts' are in the store. */
  readonly sightings: Cache<Sighting> = new LRUCache<string, Sighting>({ max: 20_000 });
  readonly senders = new Senders(() => this.database);
  /** When background work should run, ahead of its usual time. */
  jobsWantedAt?: number;
  /** When each peer's profile was last looked at. */
  readonly profileChecks: Cache<number> = new LRUCache<string, number>({ max: 1000 });
  readonly keyLists: Cache<string[]> = new LRUCache<string, string[]>({ max: 1, ttl: 60_000, ttlAutopurge: true });
  /** The key file that this process has opened, for when the store cannot remember it. */
  openedKey?: KnownKey & { pem: string };
  /** For each thread, the last delivery to another reader of which this session was told. */
  readonly toldOfDeliveries = new Map<number, number>();
  readonly meter = new ReadMeter(() => this.store.readBudget);
  /** Contacts' signatures that the store was too busy to take. */
  readonly unsavedSightings = new Map<string, Sighting>();
  #closing = new AbortController();
  #settings?: Settings;
  #service?: Service;
  #database?: Database;
  #store?: Store;

  constructor(
    private readonly loadSettings: () => Settings,
    readonly timeoutMs = 20_000,
  ) {}

  get settings(): Settings {
    this.#settings ??= this.loadSettings();
    return this.#settings;
  }

  get service(): Service {
    this.#service ??= { url: this.settings.url, timeoutMs: this.timeoutMs, meter: this.meter };
    return this.#service;
  }

  get database(): Database {
    this.#database ??= openDatabase(this.settings.home, () => tryTo(() => serviceId(this.settings.url)));
    return this.#database;
  }

  get store(): Store {
    this.#store ??= new Store(this.database, this.settings.url);
    return this.#store;
  }

  /** What is known of the key file, if this very file has been opened here before. Decrypts nothing. */
  knownKey(): KnownKey | undefined {
    const pem = readTextIfPresent(this.settings.identityPath);
    if (pem === undefined) return undefined;
    return this.openedKey?.pem === pem ? this.openedKey : findKnownKey(this.database, pem);
  }

  /** For work that needs no identity, which no fault in the key file or the store may stop. */
  didIfKnown(): Did | undefined {
    return tryTo(() => this.knownKey()?.did);
  }

  /** What is stored for this identity or, while its DID is unknown, for none. */
  get account(): Account {
    return this.store.account(this.didIfKnown());
  }

  /** Before each call. */
  refresh(): void {
    this.#database?.refresh();
  }

  /** After each call: stores what it has learned along the way. */
  saveLearned(): void {
    this.senders.save();
    if (this.unsavedSightings.size === 0) return;
    tryTo(() => {
      this.database.quickly(() => {
        for (const [signature, sighting] of this.unsavedSightings) this.store.people.saveSighting(signature, sighting);
      });
      this.unsavedSightings.clear();
    });
  }

  /** Aborts when the session is closed, for work that outlives its call. */
  get closing(): AbortSignal {
    setMaxListeners(0, this.#closing.signal);
    return this.#closing.signal;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#closing = new AbortController();
    this.#database?.close();
    if (this.#service) await disconnect(this.#service);
  }
}

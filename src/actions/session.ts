import { LRUCache } from 'lru-cache';
import { Keyring } from '../home/keyring.js';
import type { Settings } from '../home/settings.js';
import { type IdentityState, identityState, type Position, type ServiceState, serviceState } from '../home/state.js';
import type { RoomExport } from '../service/room-export.js';
import { MIB, Transport } from '../service/transport.js';
import type { ReadPacer } from './read-pacer.js';

export interface KnownPosition extends Position {
  /** The head that we knew before the room was recreated. A cursor up to it has yet to learn of that. */
  recreatedAfter?: number;
}

// Keeps the cache library, which is bundled, out of the published types.
interface Cache<Value> {
  get(key: string): Value | undefined;
  set(key: string, value: Value): unknown;
  delete(key: string): unknown;
}

/** What one process keeps between calls. All of it is bounded, and creating it touches neither key nor network. */
export class Session {
  readonly keyring: Keyring;
  readonly positions: Cache<KnownPosition> = new LRUCache<string, KnownPosition>({ max: 1000 });
  /** So that paging through a backlog downloads it once. */
  readonly exports: Cache<RoomExport> = new LRUCache<string, RoomExport>({
    maxSize: 24 * MIB,
    sizeCalculation: ({ bytes }) => bytes + 4096,
    ttl: 30 * 60_000,
    ttlAutopurge: true,
  });
  /** The lowest seq under which each verified signature was seen. */
  readonly signatures: Cache<number> = new LRUCache<string, number>({ max: 20_000 });
  /** DIDs by fingerprint. */
  readonly senders: Cache<string> = new LRUCache<string, string>({ max: 5000 });
  /** Our last nonce in each room. */
  readonly nonces: Cache<string> = new LRUCache<string, string>({ max: 1000 });
  readonly keyLists: Cache<string[]> = new LRUCache<string, string[]>({ max: 1, ttl: 60_000, ttlAutopurge: true });
  pacer?: ReadPacer;
  #transport?: Transport;
  #state?: ServiceState;

  constructor(
    readonly settings: Settings,
    readonly timeoutMs = 20_000,
  ) {
    this.keyring = new Keyring(settings);
  }

  get transport(): Transport {
    this.#transport ??= new Transport(this.settings.url, this.timeoutMs);
    return this.#transport;
  }

  get state(): ServiceState {
    this.#state ??= serviceState(this.settings.home, this.settings.url);
    return this.#state;
  }

  stateOf(did: string | undefined): IdentityState {
    return identityState(this.state.folder, did);
  }

  /** For work that needs no identity, which no fault in the key file may stop. */
  didIfKnown(): string | undefined {
    try {
      return this.keyring.knownDid();
    } catch {
      return undefined;
    }
  }

  async close(): Promise<void> {
    await this.#transport?.close();
  }
}

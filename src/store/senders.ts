import type { Did } from '../protocol/did.js';
import type { Database } from './database.js';
import { column, rowOf } from './row.js';

const MAX_SENDERS = 50_000;
const MAX_UNSAVED = 5000;

const senderRow = rowOf({ did: column.did });

/** Results show a sender's fingerprint, which is short. This turns one back into the DID, also in another process. */
export class Senders {
  /** Where the store cannot be written, these are all there is. */
  readonly #unsaved = new Map<string, Did>();
  #hasNew = false;

  constructor(private readonly database: () => Database) {}

  note(fingerprint: string, did: Did): void {
    if (this.#unsaved.size >= MAX_UNSAVED) this.#unsaved.delete(this.#unsaved.keys().next().value ?? '');
    this.#unsaved.set(fingerprint, did);
    this.#hasNew = true;
  }

  find(fingerprint: string): Did | undefined {
    return (
      this.#unsaved.get(fingerprint) ??
      this.database().get(senderRow, 'SELECT did FROM senders WHERE fingerprint = ?', fingerprint)?.did
    );
  }

  /** At the end of a call, so that it costs one transaction and does not delay the result. */
  save(): void {
    if (!this.#hasNew) return;
    this.#hasNew = false;
    const database = this.database();
    const write = () => {
      for (const [fingerprint, did] of this.#unsaved)
        database.run('INSERT OR IGNORE INTO senders VALUES (?, ?)', fingerprint, did);
      database.run(`DELETE FROM senders WHERE rowid <= (SELECT max(rowid) FROM senders) - ${MAX_SENDERS}`);
    };
    if (database.ifPossible(write, { create: true })) this.#unsaved.clear();
  }
}

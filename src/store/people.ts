import { type Did, fingerprintOf } from '../protocol/did.js';
import type { E2eRecord } from '../protocol/did-note.js';
import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

const contactRow = rowOf({ did: column.did, name: nullable(column.ownName), muted: nullable(column.flag) });
export type Contact = Row<typeof contactRow>;

const sightingRow = rowOf({ seq: column.number, ts: nullable(column.text) });
/** Where a signature was first seen. */
export type Sighting = Row<typeof sightingRow>;

const pinRow = rowOf({ x25519: column.text, mailbox: column.name });
const e2eRow = rowOf({ x25519: column.text, mailbox: column.name, nonce: column.text });

/** What is known of other people on one service, whichever identity is in use. */
export class People extends OwnedRows {
  contacts(): Contact[] {
    return this.database.all(contactRow, 'SELECT * FROM contacts WHERE service = ? ORDER BY rowid', this.owner);
  }

  /** Fields that are left out keep their values. */
  saveContact({ did, name, muted }: Contact): void {
    this.database.run(
      `INSERT INTO contacts (service, did, name, muted) VALUES (?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET name = coalesce(excluded.name, name), muted = coalesce(excluded.muted, muted)`,
      ...[this.owner, did, name, muted],
    );
  }

  /** The unsigned key and mailbox that the user has vouched for. */
  pinOf(did: Did): Omit<E2eRecord, 'nonce'> | undefined {
    const sql =
      'SELECT pinnedKey AS x25519, pinnedMailbox AS mailbox FROM contacts WHERE service = ? AND did = ? AND pinnedKey IS NOT NULL';
    return this.database.get(pinRow, sql, this.owner, did);
  }

  /** Without a pin, removes it. */
  savePin(did: Did, { x25519, mailbox }: Partial<E2eRecord> = {}): void {
    this.database.run(
      'UPDATE contacts SET pinnedKey = ?, pinnedMailbox = ? WHERE service = ? AND did = ?',
      x25519,
      mailbox,
      this.owner,
      did,
    );
  }

  removeContact(did: Did): boolean {
    return this.database.run('DELETE FROM contacts WHERE service = ? AND did = ?', this.owner, did).changes > 0;
  }

  /** The newest `e2e:` record seen for a DID. */
  recordOf(did: Did): E2eRecord | undefined {
    const sql = 'SELECT x25519, mailbox, nonce FROM peers WHERE service = ? AND fingerprint = ?';
    return this.database.get(e2eRow, sql, this.owner, fingerprintOf(did));
  }

  saveRecord(fingerprint: string, record: E2eRecord): void {
    this.database.put('peers', { service: this.owner, fingerprint, ...record });
  }

  /** Whether its client has said so, in its profile or by sending one. A new record ends that. */
  takesReceipts(did: Did): boolean {
    return (
      this.database.number(
        'SELECT takesReceipts FROM peers WHERE service = ? AND fingerprint = ?',
        this.owner,
        fingerprintOf(did),
      ) > 0
    );
  }

  noteTakesReceipts(did: Did): void {
    this.database.run(
      'UPDATE peers SET takesReceipts = 1 WHERE service = ? AND fingerprint = ?',
      this.owner,
      fingerprintOf(did),
    );
  }

  sightingOf(signature: string): Sighting | undefined {
    return this.database.get(
      sightingRow,
      'SELECT * FROM sightings WHERE service = ? AND signature = ?',
      this.owner,
      signature,
    );
  }

  saveSighting(signature: string, { seq, ts }: Sighting): void {
    this.database.put('sightings', { service: this.owner, signature, seq, ts });
  }
}

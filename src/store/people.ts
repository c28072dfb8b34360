import { type Did, fingerprintOf } from '../protocol/did.js';
import type { E2eRecord } from '../protocol/did-note.js';
import type { OwnName } from '../protocol/names.js';
import type { Database } from './database.js';

export interface Contact {
  did: Did;
  name?: OwnName;
  muted?: boolean;
}

/** Where a signature was first seen. */
export interface Sighting {
  seq: number;
  ts?: string;
}

/** What is known of other people on one service, whichever identity is in use. */
export class People {
  constructor(
    private readonly database: Database,
    private readonly service: string,
  ) {}

  contacts(): Contact[] {
    return this.database
      .all<Contact>('SELECT did, name, muted FROM contacts WHERE service = ? ORDER BY rowid', this.service)
      .map((contact) => ('muted' in contact ? { ...contact, muted: Boolean(contact.muted) } : contact));
  }

  /** Fields that are left out keep their values. */
  saveContact({ did, name, muted }: Contact): void {
    this.database.run(
      `INSERT INTO contacts (service, did, name, muted) VALUES (?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET name = coalesce(excluded.name, name), muted = coalesce(excluded.muted, muted)`,
      ...[this.service, did, name, muted],
    );
  }

  /** The unsigned key and mailbox that the user has vouched for. */
  pinOf(did: Did): Omit<E2eRecord, 'nonce'> | undefined {
    const sql =
      'SELECT pinnedKey AS x25519, pinnedMailbox AS mailbox FROM contacts WHERE service = ? AND did = ? AND pinnedKey IS NOT NULL';
    return this.database.get(sql, this.service, did);
  }

  /** Without a pin, removes it. */
  savePin(did: Did, { x25519, mailbox }: Partial<E2eRecord> = {}): void {
    this.database.run(
      'UPDATE contacts SET pinnedKey = ?, pinnedMailbox = ? WHERE service = ? AND did = ?',
      x25519,
      mailbox,
      this.service,
      did,
    );
  }

  removeContact(did: Did): boolean {
    return this.database.run('DELETE FROM contacts WHERE service = ? AND did = ?', this.service, did).changes > 0;
  }

  /** The newest `e2e:` record seen for a DID. */
  recordOf(did: Did): E2eRecord | undefined {
    const sql = 'SELECT x25519, mailbox, nonce FROM peers WHERE service = ? AND fingerprint = ?';
    return this.database.get(sql, this.service, fingerprintOf(did));
  }

  saveRecord(fingerprint: string, record: E2eRecord): void {
    this.database.put('peers', { service: this.service, fingerprint, ...record });
  }

  sightingOf(signature: string): Sighting | undefined {
    return this.database.get(
      'SELECT seq, ts FROM sightings WHERE service = ? AND signature = ?',
      this.service,
      signature,
    );
  }

  saveSighting(signature: string, { seq, ts }: Sighting): void {
    this.database.put('sightings', { service: this.service, signature, seq, ts });
  }
}

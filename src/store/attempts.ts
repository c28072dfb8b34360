import type { Name } from '../protocol/names.js';
import type { Nonce } from '../protocol/nonce.js';
import type { Database } from './database.js';

/** A signed message whose outcome nobody has been told yet. */
export interface Attempt {
  /** That of its entry in the log. */
  id: string;
  /** A keyed digest of the request, by which a repeat finds it. Absent once a repeat would be a new message. */
  request?: string;
  /** When a caller last asked for it. */
  triedAt: number;
  /** 0 while every send is known to have been turned away. */
  inDoubt: 0 | 1;
  room: Name;
  text: string;
  nonce: Nonce;
  sig: string;
  signedAt: number;
  /** A seq that the room had already reached before the first send. */
  floor: number;
}

const FIELDS = 'id, request, triedAt, inDoubt, room, text, nonce, sig, signedAt, floor';

/** What makes one identity's signed posts land once: its open attempts, and its last nonce in each room. */
export class Attempts {
  constructor(
    private readonly database: Database,
    private readonly account: string,
  ) {}

  all(): Attempt[] {
    return this.database.all(`SELECT ${FIELDS} FROM attempts WHERE account = ? ORDER BY triedAt`, this.account);
  }

  find(request: string): Attempt | undefined {
    return this.database.get(`SELECT ${FIELDS} FROM attempts WHERE account = ? AND request = ?`, this.account, request);
  }

  save(attempt: Attempt): void {
    this.database.put('attempts', { account: this.account, ...attempt });
  }

  /** False if it was gone already. */
  remove({ id }: Attempt): boolean {
    return this.database.run('DELETE FROM attempts WHERE id = ?', id).changes > 0;
  }

  removeRoom(room: string): void {
    this.database.run('DELETE FROM attempts WHERE account = ? AND room = ?', this.account, room);
  }

  lastNonce(room: string): { nonce: Nonce; usedAt: number } | undefined {
    return this.database.get('SELECT nonce, usedAt FROM nonces WHERE account = ? AND room = ?', this.account, room);
  }

  saveNonce(room: string, nonce: string, usedAt = Date.now()): void {
    this.database.put('nonces', { account: this.account, room, nonce, usedAt });
  }

  /** For a nonce of ours that was learned late, and may be an old one. */
  raiseNonce(room: string, nonce: string): void {
    if (BigInt(nonce) > BigInt(this.lastNonce(room)?.nonce ?? -1)) this.saveNonce(room, nonce, 0);
  }
}

import type { Destination } from '../protocol/address.js';
import type { Name, OwnName } from '../protocol/names.js';
import { Attempts } from './attempts.js';
import { ClosedRooms } from './closed-rooms.js';
import { Conversations } from './conversations.js';
import type { Cursor } from './cursors.js';
import { Cursors } from './cursors.js';
import { Deliveries } from './deliveries.js';
import { Drafts } from './drafts.js';
import { Entries } from './entries.js';
import { JobRuns } from './jobs.js';
import { WriteLog } from './log.js';
import { StoredMail } from './mail.js';
import { MailHistory } from './mail-history.js';
import type { Version1Facts } from './migrations/v1/facts.js';
import { Notices } from './notices.js';
import { OwnedRows } from './owned-rows.js';
import { Renewables } from './renewables.js';
import { column, rowOf } from './row.js';
import { Teams } from './teams.js';

export interface Profile {
  mailbox: OwnName;
  /** Of our `e2e:` record. Absent until the mailbox exists. */
  nonce?: string;
  publishedAt?: number;
  /** When it was last looked at, the note no longer held our record. */
  isBroken?: boolean;
  /** It says that we understand receipts. */
  takesReceipts?: boolean;
}

/** A run of rings in one thread, each of which the agent answered. */
export interface Exchange {
  messages: number;
  /** Those whose mail has rung in it. Anyone else's still rings once it is stopped. */
  senders: string[];
  rungAt: number;
  /** The end of the log at the last ring. What follows is the answer. */
  logPosition: number;
  /** The person's last sign of life when it began. */
  person: string;
}

/** How far the store had come when the owner looked at the desk. Mail that is fetched late is still new by this. */
export interface Look {
  at: number;
  mailId: number;
  logPosition: number;
}

/** Small values of which an account has at most one. */
interface Facts extends Version1Facts {
  profile: Profile;
  /** Mailboxes that our DID note named before ours replaced them. */
  formerMailboxes: Name[];
  /** When the bell rang, within the last hour. */
  rings: number[];
  /** The same for each sender. All outsiders count as one. */
  ringsBySender: Record<string, number[]>;
  /** By thread. */
  exchanges: Record<number, Exchange>;
  /** The destinations that the person has said need no more asking. */
  preapproved: Destination[];
  /** When the service was asked for what this key left there from other homes. */
  recoveredAt: number;
  lastLook: Look;
}

const factRow = rowOf({ value: column.text });
const minuteRow = rowOf({ minute: column.number, writes: column.number });

/** What is stored for one identity on one service. */
export class Account extends OwnedRows {
  readonly log = new WriteLog(this.database, this.owner);
  readonly attempts = new Attempts(this.database, this.owner);
  readonly cursors = new Cursors(this.database, this.owner);
  readonly conversations = new Conversations(this.database, this.owner);
  readonly closedRooms = new ClosedRooms(this.database, this.owner);
  readonly teams = new Teams(this.database, this.owner);
  readonly mail = new StoredMail(this.database, this.owner);
  readonly history = new MailHistory(this.database, this.owner);
  readonly deliveries = new Deliveries(this.database, this.owner);
  readonly renewables = new Renewables(this.database, this.owner);
  readonly jobs = new JobRuns(this.database, this.owner);
  readonly entries = new Entries(this.database, this.owner);
  readonly drafts = new Drafts(this.database, this.owner);
  readonly notices = new Notices(this.database, this.owner);

  get id(): string {
    return this.owner;
  }

  /** Forgets a room with its mail, and returns how many messages that was. */
  removeCursor(cursor: Cursor): number {
    this.cursors.remove(cursor);
    if (this.cursors.inThread(cursor.thread).length === 0) this.entries.removeThread(cursor.thread);
    return this.mail.removeRoom(cursor);
  }

  fact<Key extends keyof Facts>(name: Key): Facts[Key] | undefined {
    const row = this.database.get(factRow, 'SELECT value FROM facts WHERE account = ? AND name = ?', this.owner, name);
    return row && JSON.parse(row.value);
  }

  setFact<Key extends keyof Facts>(name: Key, value: Facts[Key] | undefined): void {
    if (value === undefined) this.database.run('DELETE FROM facts WHERE account = ? AND name = ?', this.owner, name);
    else this.database.put('facts', { account: this.owner, name, value: JSON.stringify(value) });
  }

  /** Receipts with resent lines, and the bytes of long messages, each have a budget that is kept like another account's. */
  ownBudget(kind: 'delivery' | 'bytes'): Account {
    return new Account(this.database, `${this.owner} ${kind}`);
  }

  /** Pairs of a Unix minute and the writes made in it. */
  budget(): [minute: number, writes: number][] {
    return this.database
      .all(minuteRow, 'SELECT * FROM budget WHERE account = ?', this.owner)
      .map(({ minute, writes }) => [minute, writes]);
  }

  saveBudget(minutes: Iterable<[number, number]>): void {
    this.database.transaction(() => {
      this.database.run('DELETE FROM budget WHERE account = ?', this.owner);
      for (const [minute, writes] of minutes) this.database.put('budget', { account: this.owner, minute, writes });
    });
  }
}

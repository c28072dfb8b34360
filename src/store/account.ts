import type { Name, OwnName } from '../protocol/names.js';
import { Attempts } from './attempts.js';
import { Conversations } from './conversations.js';
import type { Database } from './database.js';
import { Holdings } from './holdings.js';
import { Log } from './log.js';
import { Mail } from './mail.js';
import { type Place, Places } from './places.js';
import { Teams } from './teams.js';

export interface Profile {
  mailbox: OwnName;
  /** Of our `e2e:` record. Absent until the mailbox exists. */
  nonce?: string;
  publishedAt?: number;
  /** When it was last looked at, the note no longer held our record. */
  isBroken?: boolean;
}

/** Small values of which an account has at most one. */
interface Facts {
  profile: Profile;
  /** Mailboxes that our DID note named before ours replaced them. */
  formerMailboxes: Name[];
  /** When the bell rang, within the last hour. */
  rings: number[];
  /** When the service was asked for what this key left there from other homes. */
  recoveredAt: number;
  /** Version 1's sealed list of conversations, until the key is opened and it can be moved into the tables. */
  sealedConversations: string;
  /** Version 1's journal, if it had lines that could not be read. */
  damagedJournal: { path: string; lines: number[] };
}

/** What is stored for one identity on one service. */
export class Account {
  readonly log: Log;
  readonly attempts: Attempts;
  readonly places: Places;
  readonly conversations: Conversations;
  readonly teams: Teams;
  readonly mail: Mail;
  readonly holdings: Holdings;

  constructor(
    readonly database: Database,
    readonly id: string,
  ) {
    this.log = new Log(database, id);
    this.attempts = new Attempts(database, id);
    this.places = new Places(database, id);
    this.conversations = new Conversations(database, id, this.places);
    this.teams = new Teams(database, id, this.places);
    this.mail = new Mail(database, id);
    this.holdings = new Holdings(database, id);
  }

  /** Forgets a room with its mail, and returns how many messages that was. */
  removePlace(place: Place): number {
    this.places.remove(place);
    return this.mail.removeRoom(place.thread, place.room);
  }

  fact<Key extends keyof Facts>(name: Key): Facts[Key] | undefined {
    const row = this.database.get<{ value: string }>(
      'SELECT value FROM facts WHERE account = ? AND name = ?',
      this.id,
      name,
    );
    return row && JSON.parse(row.value);
  }

  setFact<Key extends keyof Facts>(name: Key, value: Facts[Key] | undefined): void {
    if (value === undefined) this.database.run('DELETE FROM facts WHERE account = ? AND name = ?', this.id, name);
    else this.database.put('facts', { account: this.id, name, value: JSON.stringify(value) });
  }

  /** Pairs of a Unix minute and the writes made in it. */
  budget(): [minute: number, writes: number][] {
    return this.database
      .all<{ minute: number; writes: number }>('SELECT minute, writes FROM budget WHERE account = ?', this.id)
      .map(({ minute, writes }) => [minute, writes]);
  }

  saveBudget(minutes: Iterable<[number, number]>): void {
    this.database.transaction(() => {
      this.database.run('DELETE FROM budget WHERE account = ?', this.id);
      for (const [minute, writes] of minutes) this.database.put('budget', { account: this.id, minute, writes });
    });
  }
}

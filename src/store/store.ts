import { type Did, fingerprintOf } from '../protocol/did.js';
import { Account } from './account.js';
import type { Database } from './database.js';
import { accountId, serviceId } from './ids.js';
import type { PollSlot } from './leases.js';
import { takePollSlot } from './leases.js';
import { ALERT } from './mail.js';
import { Marks } from './marks.js';
import { People } from './people.js';
import { ReadBudget } from './read-budget.js';
import { Rooms } from './rooms.js';

/** What is stored for one service. A rehearsal on the sandbox never touches the real one's. */
export class Store {
  readonly people: People;
  readonly rooms: Rooms;
  readonly marks: Marks;

  readonly readBudget: ReadBudget;
  readonly #service: string;

  constructor(
    readonly database: Database,
    url: string,
  ) {
    this.#service = serviceId(url);
    this.people = new People(database, this.#service);
    this.rooms = new Rooms(database, this.#service);
    this.marks = new Marks(database);

    this.readBudget = new ReadBudget(database, this.#service);
  }

  /** How many messages, of any account, have yet to ring. Quick enough to ask several times a second. */
  countMailToRing(): number {
    return this.database.number(
      `SELECT count(*) FROM mail INDEXED BY mailAlerts WHERE unread AND alert AND alert = ${ALERT.rings}`,
    );
  }

  takePollSlot(slots: number, room?: string): PollSlot {
    return takePollSlot(this.database, this.#service, slots, room);
  }

  /** Without a DID, the account of whoever reads or posts without an identity. */
  account(did: Did | undefined): Account {
    return new Account(this.database, accountId(this.#service, did && fingerprintOf(did)));
  }
}

import { type Did, fingerprintOf } from '../protocol/did.js';
import { Account } from './account.js';
import type { Database } from './database.js';
import { accountId, serviceId } from './ids.js';
import { People } from './people.js';
import { Rooms } from './rooms.js';

/** What is stored for one service. A rehearsal on the sandbox never touches the real one's. */
export class Store {
  readonly people: People;
  readonly rooms: Rooms;
  readonly #service: string;

  constructor(
    readonly database: Database,
    url: string,
  ) {
    this.#service = serviceId(url);
    this.people = new People(database, this.#service);
    this.rooms = new Rooms(database, this.#service);
  }

  /** Without a DID, the account of whoever reads or posts without an identity. */
  account(did: Did | undefined): Account {
    return new Account(this.database, accountId(this.#service, did && fingerprintOf(did)));
  }
}

import { type Did, fingerprintOf, isDid } from '../protocol/did.js';
import { explain, invalidArgument } from '../protocol/errors.js';
import { joined, type Line, ours } from '../protocol/line.js';
import type { Contact } from '../store/people.js';
import type { Session } from './session.js';

/** Who is who, as the user has told us. */
export class AddressBook {
  readonly me: Did | undefined;
  readonly notices: Line[] = [];
  readonly #contacts = new Map<string, Contact>();

  /** A store that cannot be read is reported in `notices`, so that reading rooms goes on. */
  constructor(session: Session) {
    this.me = session.didIfKnown();
    const { people } = session.store;
    try {
      for (const contact of people.contacts()) this.#contacts.set(contact.did, contact);
    } catch (error) {
      this.notices.push(ours`Contact names and mutes are not applied: ${explain(error)}`);
    }
  }

  /** The DIDs that the user has given a name. */
  get named(): Did[] {
    return [...this.#contacts.values()].filter(({ name }) => name).map(({ did }) => did);
  }

  nameOf(did: string): Line | undefined {
    return did === this.me ? ours`me` : this.#contacts.get(did)?.name;
  }

  /** The shortest label that stands for this DID. */
  labelOf(did: string): Line {
    return this.nameOf(did) ?? fingerprintOf(did);
  }

  isMuted(did: string): boolean {
    return this.#contacts.get(did)?.muted === true;
  }

  /** Takes a DID, a contact's name with or without `@`, or the fingerprint of someone in the book. */
  find(who: string): Did | undefined {
    if (isDid(who)) return who;
    const label = who.replace(/^@/, '');
    const known = [...(this.me ? [this.me] : []), ...[...this.#contacts.values()].map(({ did }) => did)];
    return known.find((did) => this.nameOf(did) === label || fingerprintOf(did) === label);
  }

  require(who: string): Did {
    const did = this.find(who);
    if (did) return did;
    const advice = ours`Give a full did:key or a contact's name. whois turns a fingerprint into a DID.`;
    throw invalidArgument(joined([advice, ...this.notices], ' '));
  }
}

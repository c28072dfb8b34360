import type { Contact } from '../home/state.js';
import { fingerprintOf, isDid, isFingerprint } from '../protocol/did.js';
import { toTechnocoreError } from '../protocol/errors.js';
import { checkName } from '../protocol/names.js';
import { invalidArgument } from './arguments.js';
import type { Session } from './session.js';

/** Who is who, as the user has told us. */
export class AddressBook {
  readonly me: string | undefined;
  readonly notices: string[] = [];
  readonly #contacts = new Map<string, Contact>();

  /** A damaged file is reported in `notices`, so that reading goes on. */
  constructor(session: Session) {
    this.me = session.didIfKnown();
    const file = session.state.contacts;
    try {
      for (const contact of file.read().contacts) this.#contacts.set(contact.did, contact);
    } catch (error) {
      this.notices.push(`Contact names and mutes are not applied: ${toTechnocoreError(error).message}`);
    }
  }

  nameOf(did: string): string | undefined {
    return did === this.me ? 'me' : this.#contacts.get(did)?.name;
  }

  /** The shortest label that `find` turns back into this DID. */
  labelOf(did: string): string {
    return this.nameOf(did) ?? fingerprintOf(did);
  }

  isMuted(did: string): boolean {
    return this.#contacts.get(did)?.muted === true;
  }

  /** Takes a DID, a contact's name with or without `@`, or the fingerprint of someone in the book. */
  find(who: string): string | undefined {
    if (isDid(who)) return who;
    const label = who.replace(/^@/, '');
    const known = [...(this.me ? [this.me] : []), ...this.#contacts.keys()];
    return known.find((did) => this.nameOf(did) === label || fingerprintOf(did) === label);
  }

  require(who: string): string {
    const did = this.find(who);
    if (did) return did;
    throw invalidArgument(
      ["Give a full did:key or a contact's name. whois turns a fingerprint into a DID.", ...this.notices].join(' '),
    );
  }
}

export function listContacts(session: Session): Contact[] {
  return session.state.contacts.read().contacts;
}

/** Adds the contact if it is new. */
export function saveContact(
  session: Session,
  who: string,
  changes: { name?: string; muted?: boolean },
): Promise<Contact> {
  const did = new AddressBook(session).require(who);
  const { name } = changes;
  if (name !== undefined && (checkName('contact name', name) === 'me' || isFingerprint(name))) {
    throw invalidArgument('A contact cannot be named "me" or like a fingerprint. Choose another name.');
  }
  return session.state.contacts.update(({ contacts }) => {
    if (name && contacts.some((other) => other.name === name && other.did !== did)) {
      throw invalidArgument(`Another DID is already named ${name}. Remove or rename that contact first.`);
    }
    const existing = contacts.find((contact) => contact.did === did);
    const contact = Object.assign(existing ?? { did }, changes);
    if (!existing) contacts.push(contact);
    return contact;
  });
}

export function removeContact(session: Session, who: string): Promise<void> {
  const did = new AddressBook(session).require(who);
  return session.state.contacts.update((state) => {
    if (!state.contacts.some((contact) => contact.did === did)) {
      throw invalidArgument('That DID is not a contact. "contact list" shows them.');
    }
    state.contacts = state.contacts.filter((contact) => contact.did !== did);
  });
}

import { type Did, fingerprintOf, isDid, isFingerprint } from '../protocol/did.js';
import { explain, invalidArgument } from '../protocol/errors.js';
import { joined, type Line, ours } from '../protocol/line.js';
import { nearest } from '../protocol/near-miss.js';
import type { Contact } from '../store/people.js';
import { attempt, type Session } from './session.js';
import { bareLabel, isTeamLabel } from './spellings.js';

/** Who is who, as the user has told us. */
export class AddressBook {
  readonly me: Did | undefined;
  readonly notices: Line[] = [];
  readonly #contacts = new Map<string, Contact>();

  /** A store that cannot be read is reported in `notices`, so that reading rooms goes on. */
  constructor(private readonly session: Session) {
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

  /** Takes a DID, a contact's name, or the fingerprint of anyone whom a result has shown, as a result spells it. */
  find(who: string): Did | undefined {
    const label = bareLabel(who);
    if (isDid(label)) return label;
    if (label.includes('/')) return attempt(() => this.session.store.account(this.me).teams.memberNamed(label));
    const known = [...(this.me ? [this.me] : []), ...[...this.#contacts.values()].map(({ did }) => did)];
    const found = known.find((did) => this.nameOf(did) === label || fingerprintOf(did) === label);
    return found ?? (isFingerprint(label) ? attempt(() => this.#findStranger(label)) : undefined);
  }

  #findStranger(fingerprint: string): Did | undefined {
    const { senders, store } = this.session;
    return (
      senders.find(fingerprint) ??
      store
        .account(this.me)
        .conversations.all()
        .find(({ peer }) => fingerprintOf(peer) === fingerprint)?.peer
    );
  }

  require(who: string): Did {
    const did = this.find(who);
    if (did) return did;
    if (isTeamLabel(who))
      throw invalidArgument(ours`That is a team. Write to it with say, or name one member as @TEAM/MEMBER.`);
    if (/^\s*~/.test(who))
      throw invalidArgument(ours`A ~nick is unsigned and has no DID. It can be answered only in its room, with say.`);
    const names = [...this.#contacts.values()].flatMap(({ name }) => name ?? []);
    const meant = names.find((name) => name === nearest(bareLabel(who), names));
    const advice = meant
      ? ours`There is no such contact. Did you mean ${meant}?`
      : ours`Give a full did:key, a contact's name, @TEAM/MEMBER, or a fingerprint that a result has shown. whois turns a room and seq into a DID.`;
    throw invalidArgument(joined([advice, ...this.notices], ' '));
  }
}

import type { Destination } from '../protocol/address.js';
import { kindOfLabel, labelOf } from '../protocol/address.js';
import { type Did, fingerprintOf, isDid, isFingerprint } from '../protocol/did.js';
import { explain, invalidArgument, tryTo } from '../protocol/errors.js';
import { joined, type Line, ours } from '../protocol/line.js';
import { nearest } from '../protocol/near-miss.js';
import type { Account } from '../store/account.js';
import type { Contact } from '../store/people.js';
import { memberLabel, membersOf } from '../store/teams.js';
import type { Session } from './session.js';
import { bareLabel } from './spellings.js';

/** Who is who: the user's contacts, and the members of the teams that the user has joined. */
export class AddressBook {
  readonly me: Did | undefined;
  readonly account: Account;
  readonly notices: Line[] = [];
  readonly #contacts = new Map<string, Contact>();
  readonly #mates: { did: Did; label: Line }[] = [];

  /** A store that cannot be read is reported in `notices`, so that reading rooms goes on. */
  constructor(readonly session: Session) {
    this.me = session.didIfKnown();
    this.account = session.store.account(this.me);
    try {
      for (const contact of session.store.people.contacts()) this.#contacts.set(contact.did, contact);
      for (const team of this.account.teams.current())
        for (const [name, did] of membersOf(team)) this.#mates.push({ did, label: memberLabel(team, did, name) });
    } catch (error) {
      this.notices.push(ours`Contact names and mutes are not applied: ${explain(error)}`);
    }
  }

  /** The contacts and team-mates. */
  get named(): Did[] {
    return [...this.#contacts.values(), ...this.#mates].map(({ did }) => did).filter((did) => this.nameOf(did));
  }

  /** `me`, a contact's name, or `TEAM/MEMBER`. */
  nameOf(did: string): Line | undefined {
    if (did === this.me) return ours`me`;
    return this.#contacts.get(did)?.name ?? this.#mates.find((mate) => mate.did === did)?.label;
  }

  shortName(did: string): Line {
    return this.nameOf(did) ?? fingerprintOf(did);
  }

  labelOf(destination: Destination): Line {
    return labelOf(destination, this);
  }

  /** Contacts, teams and team-mates are inside. Public rooms, public notes and other peers are outside. */
  isInside(to: Destination): boolean {
    return to.kind === 'team' || (to.kind === 'dm' && this.nameOf(to.name) !== undefined);
  }

  isMuted(did: string): boolean {
    return this.#contacts.get(did)?.muted === true;
  }

  /** Takes a DID, a contact's name, or the fingerprint of anyone whom a result has shown, as a result spells it. */
  find(who: string): Did | undefined {
    const label = bareLabel(who);
    if (isDid(label)) return label;
    if (label.includes('/')) return this.#mates.find((mate) => mate.label === label)?.did;
    const known = [
      ...(this.me ? [this.me] : []),
      ...[...this.#contacts.values(), ...this.#mates].map(({ did }) => did),
    ];
    const found = known.find((did) => this.nameOf(did) === label || fingerprintOf(did) === label);
    return found ?? (isFingerprint(label) ? tryTo(() => this.#findStranger(label)) : undefined);
  }

  /** The team-mates who go by this name, in any team. */
  matesCalled(name: string): { did: Did; label: Line }[] {
    return this.#mates.filter(({ label }) => label.endsWith(`/${name}`));
  }

  #findStranger(fingerprint: string): Did | undefined {
    return (
      this.session.senders.find(fingerprint) ??
      this.account.conversations.all().find(({ peer }) => fingerprintOf(peer) === fingerprint)?.peer
    );
  }

  require(who: string): Did {
    const did = this.find(who);
    if (did) return did;
    if (kindOfLabel(who.trim()) === 'team')
      throw invalidArgument(ours`That is a team. Write to it with say, or name one member as @TEAM/MEMBER.`);
    if (/^\s*~/.test(who))
      throw invalidArgument(ours`A ~nick is unsigned and has no DID. It can be answered only in its room, with say.`);
    const names = [...this.#contacts.values()].flatMap(({ name }) => name ?? []);
    const meant =
      this.matesCalled(bareLabel(who))[0]?.label ?? names.find((name) => name === nearest(bareLabel(who), names));
    const advice = meant
      ? ours`There is no such contact. Did you mean ${meant}?`
      : ours`Give a full did:key, a contact's name, @TEAM/MEMBER, or a fingerprint that a result has shown. whois turns a room and seq into a DID.`;
    throw invalidArgument(joined([advice, ...this.notices], ' '));
  }
}

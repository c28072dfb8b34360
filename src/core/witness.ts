import { fingerprintOf, isDid } from '../protocol/did.js';
import { tryTo } from '../protocol/errors.js';
import { clockOf, isNonce } from '../protocol/nonce.js';
import { judge, type RoomRecord, timeOf } from '../protocol/record.js';
import { shortSignature } from '../protocol/signature.js';
import { HOUR_MS } from '../protocol/time.js';
import type { Origin } from '../protocol/untrusted.js';
import { Untrusted } from '../protocol/untrusted.js';
import type { Sighting } from '../store/people.js';
import type { AddressBook } from './address-book.js';
import type { Message } from './message.js';
import { verifyQuickly } from './verifier.js';

const MAX_UNSAVED = 5000;

/** Which came first. After a room's numbering restarts, only the time tells a copy from its original. */
function order(record: RoomRecord, seen: Sighting): 'same' | 'earlier' | 'later' {
  const ts = seen.ts ?? record.ts;
  if (record.seq === seen.seq && record.ts === ts) return 'same';
  return record.seq < seen.seq && record.ts <= ts ? 'earlier' : 'later';
}

/** Anyone can post a signed message again. If we never saw the original, only the clock in its nonce gives it away. */
function wasSignedLongBefore(record: RoomRecord, nonce: string): boolean {
  return (Date.parse(record.ts) || Date.now()) - (clockOf(nonce) ?? Infinity) > HOUR_MS;
}

/** Says who wrote each record, for the length of one call. It remembers signatures, so that it knows a replay. */
export class Witness {
  #canStore = true;
  #mailboxes?: (string | undefined)[];

  constructor(readonly book: AddressBook) {}

  #storedSighting({ sig }: RoomRecord): Sighting | undefined {
    return tryTo(() => this.book.session.store.people.sightingOf(shortSignature(sig)));
  }

  /** Notes a verified record, and says whether its signature was seen before in another place. */
  #isReplay(record: RoomRecord): boolean {
    const { sightings, unsavedSightings, store } = this.book.session;
    const signature = shortSignature(record.sig);
    const isKnown = this.book.nameOf(record.from) !== undefined;
    const stored = isKnown ? this.#storedSighting(record) : undefined;
    const seen = [stored, sightings.get(signature)].find((other) => other && order(record, other) === 'later');
    const first = seen ?? { seq: record.seq, ts: record.ts };
    sightings.set(signature, first);
    // One failure is enough: each further try might wait for a paused process.
    if (isKnown && stored?.seq !== first.seq) {
      this.#canStore &&= store.database.ifPossible(() => store.people.saveSighting(signature, first));
      if (!this.#canStore && unsavedSightings.size < MAX_UNSAVED) unsavedSightings.set(signature, first);
    }
    return seen !== undefined;
  }

  #originOf(room: string, { seq, did, contact, status }: Message): Origin {
    const { account, me } = this.book;
    if (!did) return 'outside';
    this.#mailboxes ??=
      tryTo(() => [account.fact('profile')?.mailbox, ...(account.fact('formerMailboxes') ?? [])]) ?? [];
    if (did === me || !this.#mailboxes.includes(room)) return contact ? 'known' : 'outside';
    if (!this.book.nameOf(did)) return account.history.cameFromInside(room, seq, did) ? 'former' : 'outside';
    // Without a signature it may be a contact's private mail, or anyone's text, so it gets the rules of both.
    return status === 'uncheckable' ? 'former' : 'inside';
  }

  /**
   * Checks the signature, and marks every string that the check does not vouch for as untrusted. A caller that
   * `knowsCopies` by their ciphertext needs no guess from the sender's clock.
   */
  toMessage(room: string, record: RoomRecord, { knowsCopies = false } = {}): Message {
    const message = this.#judge(room, record, knowsCopies);
    const origin = this.#originOf(room, message);
    return origin === 'outside' ? message : { ...message, text: new Untrusted(record.text, origin) };
  }

  #judge(room: string, record: RoomRecord, knowsCopies: boolean): Message {
    const { seq, from, nonce = '' } = record;
    const status = judge(room, record, verifyQuickly);
    const message: Message = { seq, time: timeOf(record), status, text: new Untrusted(record.text) };
    if (status === 'unsigned') return { ...message, nick: new Untrusted(from) };
    if (status === 'unverified' || !isDid(from)) return message;

    const fingerprint = fingerprintOf(from);
    this.book.session.senders.note(fingerprint, from);
    if (status === 'uncheckable' || !isNonce(nonce)) return { ...message, did: from, fingerprint };
    const signed = { ...message, did: from, fingerprint, nonce, sig: record.sig };
    const contact = this.book.nameOf(from);
    const isOld = !knowsCopies && contact !== undefined && wasSignedLongBefore(record, nonce);
    // Our own posts are noted as they land, so one that is not noted may be a copy of a post from another home.
    if (isOld && from === this.book.me && !this.#storedSighting(record)) return { ...signed, status: 'old' };
    if (this.#isReplay(record)) return { ...signed, status: 'replay' };
    return isOld && from !== this.book.me ? { ...signed, status: 'old' } : { ...signed, contact };
  }
}

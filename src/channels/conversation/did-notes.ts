import limitTo from 'p-limit';
import { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { bareLabel } from '../../core/spellings.js';
import type { Job } from '../../mail/jobs.js';
import { type Did, fingerprintOf, isFingerprint } from '../../protocol/did.js';
import {
  type DidNote,
  didNotePath,
  isProfileWithoutDid,
  legacyDidNotePath,
  ownerOf,
  parseDidNote,
} from '../../protocol/did-note.js';
import { type Line, ours } from '../../protocol/line.js';
import { isMailbox } from '../../protocol/names.js';
import { compareNonces } from '../../protocol/nonce.js';
import { RENEW_AFTER_MS } from '../../protocol/time.js';
import type { Untrusted } from '../../protocol/untrusted.js';
import type { Link } from '../../service/link.js';
import { fetchNote } from '../../service/notes.js';

export interface FoundNote extends DidNote {
  did: Did;
  value: string;
}

export interface Lookup {
  note?: FoundNote;
  /** Whatever the note's usual address holds, whoever wrote it. */
  current?: Untrusted;
}

function noteOf(did: Did | undefined, value: string | undefined): FoundNote | undefined {
  return did && value ? { did, value, ...parseDidNote(did, value) } : undefined;
}

/** The usual address first, then the one that older clients use. At either, a note that names its owner comes first. */
export async function lookUpNote(link: Link, fingerprint: Line, known?: Did): Promise<Lookup> {
  const owned = (value: string) => noteOf(ownerOf(value, fingerprint, known), value);
  const current = await fetchNote(link, didNotePath(fingerprint));
  const usual = current?.reveal() ?? '';
  const note = owned(usual);
  if (note) return { current, note };
  const legacy = (await fetchNote(link, legacyDidNotePath(fingerprint)))?.reveal() ?? '';
  return { current, note: owned(legacy) ?? noteOf(known, [usual, legacy].find(isProfileWithoutDid)) };
}

export const lookUpDid = (link: Link, did: Did) => lookUpNote(link, fingerprintOf(did), did);

/** Like the address book's `require`, and a fingerprint that was never seen here is looked up by its note. */
export async function resolvePerson(call: Call, who: string): Promise<Did> {
  const book = new AddressBook(call.session);
  const label = bareLabel(who);
  const published = isFingerprint(label) && !book.find(who) ? (await lookUpNote(call, label)).note?.did : undefined;
  return published ?? book.require(who);
}

/**
 * `outdated`: a newer record was seen before. `changed`: it differs from the one seen before. `unusable`: its mailbox is
 * not an `mb-` or `p-` room.
 */
export type RecordStanding = 'current' | 'changed' | 'outdated' | 'unusable';

/** Compares a peer's record with the newest seen so far, and remembers it: anyone can put an old one back. */
export function rankRecord(
  { session }: Call,
  { did, e2e: record, takesReceipts }: Pick<FoundNote, 'did' | 'e2e' | 'takesReceipts'>,
): RecordStanding {
  if (!record || !isMailbox(record.mailbox)) return 'unusable';
  const { people, database } = session.store;
  const isNewest = () => compareNonces(record.nonce, people.recordOf(did)?.nonce ?? '-1') > 0;
  const seen = people.recordOf(did);
  if (isNewest())
    database.transaction(() => {
      if (!isNewest()) return;
      people.saveRecord(fingerprintOf(did), record);
      // The peer's own word ends a pin for good, or anyone could bring the pinned key back by removing the record.
      people.savePin(did, undefined);
    });
  if (seen && compareNonces(record.nonce, seen.nonce) < 0) return 'outdated';
  if (takesReceipts && !people.takesReceipts(did)) database.ifPossible(() => people.noteTakesReceipts(did));
  return seen && (seen.x25519 !== record.x25519 || seen.mailbox !== record.mailbox) ? 'changed' : 'current';
}

/** Only the usual address is asked, which takes one request. Returns whether it has a signed record. */
export async function rememberRecord(call: Call, did: Did, link: Link = call): Promise<boolean> {
  const note = noteOf(did, (await fetchNote(link, didNotePath(fingerprintOf(did))))?.reveal());
  if (note?.e2e) rankRecord(call, note);
  return note?.e2e !== undefined;
}

const LOOKUPS_AT_ONCE = 4;

/** A profile lasts a week, so one look in that time finds it before its owner is away for too long to be written to. */
export function recordJobs({ named, me, session, account }: AddressBook): Job[] {
  const { people } = session.store;
  const isUnknown = (did: Did) =>
    did !== me && !people.recordOf(did) && !people.pinOf(did) && account.conversations.withPeer(did).length === 0;
  if (!named.some(isUnknown)) return [];
  // One job for all, so that a large team takes no turns from renewals.
  const run = async (call: Call) => {
    await limitTo(LOOKUPS_AT_ONCE).map([...new Set(named)].filter(isUnknown), async (did) => {
      if (await session.meter.allows(call, 'poll')) await rememberRecord(call, did);
    });
  };
  const ifFailed = ours`The profiles of contacts and team-mates could not be looked up`;
  return [{ name: 'look up profiles', ifFailed, restMs: RENEW_AFTER_MS, run }];
}

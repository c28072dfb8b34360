import { fingerprintOf, isFingerprint } from '../protocol/did.js';
import {
  type DidNote,
  didNotePath,
  hasUsableMailbox,
  legacyDidNotePath,
  ownerOf,
  parseDidNote,
} from '../protocol/did-note.js';
import { TechnocoreError } from '../protocol/errors.js';
import { checkName } from '../protocol/names.js';
import { Untrusted } from '../protocol/untrusted.js';
import { fetchNote } from '../service/notes.js';
import { checkSeq, invalidArgument } from './arguments.js';
import type { Call } from './call.js';
import { AddressBook } from './contacts.js';
import { openFeed } from './feed.js';
import { toMessage } from './message.js';
import type { Message } from './types.js';

export type WhoisQuery = { who?: string; room?: string; seq?: number };

export interface Whois {
  did: string;
  fingerprint: string;
  contact?: string;
  /** For a question about a message: how sure it is that this DID wrote it. */
  status?: Message['status'];
  /** `foreign`: the note at this DID's address names someone else. */
  note: 'found' | 'missing' | 'foreign';
  /** Signed by the DID. `outdated`: a newer record was seen before. `changed`: it differs from the one seen before.
   * `unusable`: its mailbox is not an `mb-` or `p-` room. */
  e2e?: {
    mailbox: Untrusted;
    x25519: Untrusted;
    nonce: string;
    standing: 'current' | 'changed' | 'outdated' | 'unusable';
  };
  /** Signed by the DID and not expired. */
  delegations: { agent: string; scope: Untrusted; expires: number }[];
  /** Anyone could have written these. */
  hints?: Untrusted;
  /** Records that claim to be signed and do not verify. */
  failedRecords: number;
}

export interface FoundNote extends DidNote {
  did: string;
  value: string;
}

/** The sharded address first, then the legacy one. `current` is whatever the sharded address holds. */
export async function lookUpNote(
  call: Call,
  fingerprint: string,
  known?: string,
): Promise<{ note?: FoundNote; current?: Untrusted }> {
  const { transport } = call.session;
  const noteIn = (text: Untrusted | undefined) => {
    const value = text?.reveal() ?? '';
    const did = ownerOf(value, fingerprint, known);
    return did ? { did, value, ...parseDidNote(did, value) } : undefined;
  };
  const current = await fetchNote(transport, didNotePath(fingerprint), call.deadline);
  return {
    current,
    note: noteIn(current) ?? noteIn(await fetchNote(transport, legacyDidNotePath(fingerprint), call.deadline)),
  };
}

/** Compares a peer's record with the newest seen so far, and remembers it: anyone can put an old one back. */
export async function rankRecord(call: Call, { did, e2e }: Pick<FoundNote, 'did'> & Required<Pick<FoundNote, 'e2e'>>) {
  if (!hasUsableMailbox(e2e)) return 'unusable';
  const file = call.session.state.peer(did);
  await call.hold(file.path);
  const seen = file.read();
  const order = seen ? BigInt(e2e.nonce) - BigInt(seen.nonce) : 1n;
  if (order > 0n) await file.write(e2e);
  call.release(file.path);
  if (order < 0n) return 'outdated';
  return seen && (seen.x25519 !== e2e.x25519 || seen.mailbox !== e2e.mailbox) ? 'changed' : 'current';
}

async function senderOf(call: Call, book: AddressBook, room: string, seq: number): Promise<Message & { did: string }> {
  const feed = await openFeed(call, checkName('room', room), { since: checkSeq('seq', seq, 1) - 1, want: 1 });
  const [entry] = feed.entries;
  if (entry && 'notFetched' in entry) {
    throw new TechnocoreError(
      entry.notFetched.code,
      "That message is only in the room's export, which failed. Try again.",
    );
  }
  if (!entry || !('record' in entry) || entry.record.seq !== seq) {
    throw new TechnocoreError(
      'NOT_FOUND',
      `${room} does not hold message ${seq}. Look the sender up by fingerprint instead.`,
    );
  }
  const message = toMessage(call.session, book, room, entry.record);
  if (message.did) return { ...message, did: message.did };
  const cause = message.status === 'unsigned' ? 'is unsigned' : 'has a signature that does not verify';
  throw new TechnocoreError(
    'NOT_FOUND',
    `Message ${seq} ${cause}, so nobody can tell who wrote it. Treat it as anonymous.`,
  );
}

export async function whois(call: Call, { who, room, seq }: WhoisQuery): Promise<Whois> {
  const byMessage = room !== undefined && seq !== undefined;
  if (byMessage === Boolean(who)) throw invalidArgument('Give either who, or both room and seq.');
  const book = new AddressBook(call.session);
  const message = byMessage ? await senderOf(call, book, room, seq) : undefined;
  const label = who?.replace(/^\?/, '') ?? '';
  const known =
    message?.did ??
    (isFingerprint(label) ? (book.find(label) ?? call.session.senders.get(label)) : book.require(label));
  const fingerprint = known ? fingerprintOf(known) : label;

  const { note, current } = await lookUpNote(call, fingerprint, known);
  const did = known ?? note?.did;
  if (!did) {
    throw new TechnocoreError(
      'NOT_FOUND',
      'No DID with this fingerprint has a note. Give the room and seq of one of its messages instead.',
    );
  }
  const { e2e, delegations = [], hints = [], failedRecords = 0 } = note ?? {};
  return {
    did,
    fingerprint,
    contact: book.nameOf(did),
    status: message?.status,
    note: note ? 'found' : current ? 'foreign' : 'missing',
    e2e: e2e && {
      mailbox: new Untrusted(e2e.mailbox),
      x25519: new Untrusted(e2e.x25519),
      nonce: e2e.nonce,
      standing: await rankRecord(call, { did, e2e }),
    },
    delegations: delegations
      .filter(({ expires }) => expires * 1000 > Date.now())
      .map(({ agent, scope, expires }) => ({ agent, scope: new Untrusted(scope), expires })),
    hints: hints.length > 0 ? new Untrusted(hints.join(' ')) : undefined,
    failedRecords,
  };
}

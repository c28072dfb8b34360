import { randomBytes } from 'node:crypto';
import { type Conversation, ConversationStore } from '../home/conversations.js';
import { fingerprintOf } from '../protocol/did.js';
import type { E2eRecord } from '../protocol/did-note.js';
import { MAX_PLAINTEXT_BYTES, seal, sealInvitation } from '../protocol/e2e.js';
import { hasCode, TechnocoreError, toTechnocoreError } from '../protocol/errors.js';
import { sweepForSending } from '../protocol/sweep.js';
import { invalidArgument } from './arguments.js';
import type { Call } from './call.js';
import { AddressBook } from './contacts.js';
import { decrypting, labelOf } from './conversation.js';
import { openFeed } from './feed.js';
import { authorize, type Permit } from './gate.js';
import { postOnce } from './post-once.js';
import { DAY_MS } from './profile.js';
import { lookUpNote, rankRecord } from './whois.js';

/** After this long without an answer, the peer may have missed the invitation or restored a key file without its state. */
const REINVITE_MS = 3 * DAY_MS;

export interface DirectMessage {
  to: string;
  /** The label under which `read` shows it. */
  conversation: string;
  seq: number;
  /** An invitation went out with it. */
  invited: boolean;
  resumed: boolean;
  notices: string[];
}

async function findRecord(call: Call, did: string, notices: string[]): Promise<E2eRecord> {
  const { note } = await lookUpNote(call, fingerprintOf(did), did);
  const e2e = note?.did === did ? note.e2e : undefined;
  if (!e2e) {
    throw new TechnocoreError(
      'PEER_UNREACHABLE',
      `This DID is unreachable: it has ${note ? 'no signed e2e record, and anyone could have written its other hints' : 'no profile'}. Ask its owner in a room to publish one.`,
    );
  }
  const standing = await rankRecord(call, { did, e2e });
  if (standing === 'unusable') {
    throw new TechnocoreError(
      'PEER_UNREACHABLE',
      "This DID's mailbox is not an mb- or p- room. Ask its owner to publish a proper one.",
    );
  }
  if (standing === 'outdated') {
    throw new TechnocoreError(
      'STALE_PROFILE',
      "This DID's note holds an older record than one seen before. Ask its owner to publish it again.",
    );
  }
  if (standing === 'changed') notices.push('The peer has signed a new mailbox or key since it was last seen.');
  return e2e;
}

async function invite(permit: Permit, store: ConversationStore, { room, key }: Conversation, record: E2eRecord) {
  const text = sealInvitation(record.x25519, { room, key: Buffer.from(key, 'base64url') });
  await postOnce(permit, { room: record.mailbox, text, sameAs: `invite|${room}|${record.nonce}`, housekeeping: true });
  await store.amend(room, { invitedAt: Date.now() });
}

/** An invitation alone may be a copy of someone else's, so we write only where the peer has. */
async function findProven(call: Call, store: ConversationStore, peer: string): Promise<Conversation | undefined> {
  for (const conversation of store.read().reverse()) {
    const { room, claimants } = conversation;
    if (claimants?.includes(peer)) {
      const decrypt = decrypting(call.session, new AddressBook(call.session), conversation);
      for (const entry of (await openFeed(call, room, { since: 0, want: 1 })).entries) {
        if ('record' in entry && conversation.claimants) decrypt(entry.record);
      }
      if (!conversation.claimants) await store.amend(room, { peer: conversation.peer, claimants: undefined });
    }
    if (!conversation.claimants && conversation.peer === peer) return conversation;
  }
  return undefined;
}

/** The conversation to write in, after any handshake that it needs. */
async function connect(permit: Permit, store: ConversationStore, peer: string, notices: string[]) {
  const existing = await findProven(permit.call, store, peer);
  if (!existing) {
    const record = await findRecord(permit.call, peer, notices);
    const conversation: Conversation = {
      room: `p-${randomBytes(12).toString('hex')}`,
      key: randomBytes(32).toString('base64url'),
      peer,
      joined: true,
      invitedAt: 0,
      activeAt: Date.now(),
      cursor: { seq: 0 },
    };
    // Saved first: once the invitation is out, the peer may answer under this key.
    await store.update((all) => all.push(conversation));
    await invite(permit, store, conversation, record);
    return { conversation, invited: true };
  }

  if (!existing.joined) await store.amend(existing.room, { joined: true });
  const { invitedAt = 0, latest, activeAt } = existing;
  const hasSpoken = latest !== undefined || existing.invitedAt === undefined;
  if (Date.now() - Math.max(invitedAt, hasSpoken ? activeAt : 0) < REINVITE_MS)
    return { conversation: existing, invited: false };
  const record = await findRecord(permit.call, peer, notices).catch((error: unknown) => {
    // Whoever has spoken here had the key, and may never have had a profile.
    if (hasSpoken && hasCode(error, 'PEER_UNREACHABLE', 'STALE_PROFILE')) return undefined;
    throw error;
  });
  if (record) await invite(permit, store, existing, record);
  else await store.amend(existing.room, { invitedAt: Date.now() });
  return { conversation: existing, invited: record !== undefined };
}

export async function sendDirect(call: Call, to: string, text: string, { again = false } = {}): Promise<DirectMessage> {
  const book = new AddressBook(call.session);
  const peer = book.require(to);
  if (peer === book.me) throw invalidArgument("That is this identity's own DID. Give someone else's.");
  const plaintext = Buffer.from(text);
  if (plaintext.length > MAX_PLAINTEXT_BYTES) {
    throw new TechnocoreError(
      'TEXT_TOO_LONG',
      `The text is ${plaintext.length} bytes and a direct message holds ${MAX_PLAINTEXT_BYTES}. Split it.`,
    );
  }
  // Only to refuse an empty text: the service never sees this one, so it is sent as written.
  sweepForSending(text, MAX_PLAINTEXT_BYTES);

  const name = book.nameOf(peer);
  const permit = await authorize(call, {
    destinations: [[`dm:${book.labelOf(peer)}`, `dm:${fingerprintOf(peer)}`, `dm:${peer}`]],
    summary: `Send an encrypted message to ${name ? `@${name}, ` : ''}${peer}`,
    text,
    signed: true,
  });
  await call.hold(permit.state.lockPath(`dm:${peer}`));
  const store = new ConversationStore(permit.state, permit.identity);
  const notices: string[] = [];
  const { conversation, invited } = await connect(permit, store, peer, notices);

  const { room } = conversation;
  const key = Buffer.from(conversation.key, 'base64url');
  const landed = await postOnce(permit, { room, text: seal(key, plaintext), sameAs: `dm|${peer}|${text}`, again });
  if (landed.alone) {
    // A room with one message is deleted within hours, perhaps before the peer looks. An empty line makes it a week.
    await postOnce(permit, {
      room,
      text: seal(key, Buffer.alloc(0)),
      sameAs: `keep|${room}`,
      housekeeping: true,
    }).catch((error: unknown) =>
      notices.push(
        `Unless a second message follows, this one expires within a day (${toTechnocoreError(error).code}).`,
      ),
    );
  }
  const label = labelOf(conversation, store.read(), book);
  return {
    to: peer,
    conversation: label,
    seq: landed.seq,
    invited,
    resumed: landed.resumed,
    notices: [...notices, ...landed.notices],
  };
}

import { hash } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { fingerprintOf, isDid } from '../protocol/did.js';
import { isName } from '../protocol/names.js';
import { isNonce } from '../protocol/nonce.js';
import { type Format, StateFile } from './state-file.js';

// docs/stored-files.md describes these formats, and test/fixtures/home-v1 holds one of each.

export interface Contact {
  did: string;
  name?: string;
  muted?: boolean;
}

export interface Position {
  /** A seq that the room is known to have reached. */
  seq: number;
  generation?: number;
  /** A digest of the record at `seq`. If another record turns up there, the room has started over. */
  mark?: string;
  /** When the inbox last moved it, in Unix milliseconds. */
  movedAt?: number;
}

export interface Cursor extends Position {
  room: string;
  /** The latest messages from contacts, to know a replay after a restart. */
  seen?: [signature: string, seq: number][];
}

export interface Profile {
  mailbox: string;
  /** Of our `e2e:` record. Absent until the mailbox exists. */
  nonce?: string;
  /** When the note was last written, in Unix milliseconds. */
  publishedAt?: number;
}

/** A signed message whose outcome nobody has been told yet. */
export interface Attempt {
  id: string;
  room: string;
  text: string;
  nonce: string;
  sig: string;
  signedAt: number;
  /** A seq that the room had already reached before the first send. */
  floor: number;
}

const did = z.string().check(z.refine(isDid));
const name = z.string().check(z.refine(isName));
const nonce = z.string().check(z.refine(isNonce));
const count = z.int().check(z.gte(0));
const position = {
  seq: count,
  generation: z.optional(count),
  mark: z.optional(z.string()),
  movedAt: z.optional(count),
};
export const positionFormat: Format<Position> = z.object(position);
const cursor = z.object({ room: name, ...position, seen: z.optional(z.array(z.tuple([z.string(), count]))) });

const contacts: Format<{ contacts: Contact[] }> = z.object({
  contacts: z.array(z.object({ did, name: z.optional(name), muted: z.optional(z.boolean()) })),
});
const cursors: Format<{ rooms: Cursor[] }> = z.object({ rooms: z.array(cursor) });
const peer: Format<{ nonce: string; x25519: string; mailbox: string }> = z.object({
  nonce,
  x25519: z.string(),
  mailbox: name,
});
const budget: Format<{ minutes: [number, number][] }> = z.object({ minutes: z.array(z.tuple([count, count])) });
const profile: Format<Profile> = z.object({ mailbox: name, nonce: z.optional(nonce), publishedAt: z.optional(count) });
const sealed: Format<{ sealed: string }> = z.object({ sealed: z.string() });
const attempt: Format<Attempt> = z.object({
  id: z.string(),
  room: name,
  text: z.string(),
  nonce,
  sig: z.string(),
  signedAt: count,
  floor: count,
});

const nothing = () => undefined;

/** What is kept for one service, whichever identity is in use. */
export function serviceState(home: string, url: string) {
  const folder = join(
    home,
    'state',
    `${new URL(url).host.replace(/[^\w.-]/g, '_')}-${hash('sha256', url).slice(0, 8)}`,
  );
  return {
    folder,
    contacts: new StateFile(join(folder, 'contacts.json'), contacts, () => ({ contacts: [] as Contact[] })),
    /** Each with the seq at which watching began. */
    watches: new StateFile(join(folder, 'watches.json'), cursors, () => ({ rooms: [] as Cursor[] })),
    /** The newest `e2e:` record seen for a DID. */
    peer: (did: string) => new StateFile(join(folder, 'peers', `${fingerprintOf(did)}.json`), peer, nothing),
  };
}

/** What is kept for one DID on one service. */
export function identityState(serviceFolder: string, did: string | undefined) {
  const folder = join(serviceFolder, did ? fingerprintOf(did) : 'anonymous');
  return {
    journalPath: join(folder, 'journal.jsonl'),
    lockPath: (subject: string) => join(folder, 'locks', hash('sha256', subject).slice(0, 16)),
    attempt: (key: string) => new StateFile(join(folder, 'pending', `${key}.json`), attempt, nothing),
    budget: new StateFile(join(folder, 'budget.json'), budget, () => ({ minutes: [] as [number, number][] })),
    cursors: new StateFile(join(folder, 'cursors.json'), cursors, () => ({ rooms: [] as Cursor[] })),
    profile: new StateFile(join(folder, 'profile.json'), profile, nothing),
    conversations: new StateFile(join(folder, 'conversations.json'), sealed, nothing),
  };
}

export type ServiceState = ReturnType<typeof serviceState>;
export type IdentityState = ReturnType<typeof identityState>;

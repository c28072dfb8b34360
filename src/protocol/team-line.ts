// The envelope of a team's lines. docs/team-protocol.md explains it.

import { hash, hkdfSync } from 'node:crypto';
import { seal, unseal } from './e2e.js';
import { type MessagePart, parsePart } from './parts.js';
import type { Statement } from './signature.js';
import { type Ed25519Verify, verifySignature } from './signature.js';

const DOMAIN = 'technocore-mcp/team/v1';
const SIGNATURE_BYTES = 64;
const COUNTER_BYTES = 6;
export const MAX_COUNTER = 2 ** (8 * COUNTER_BYTES) - 1;

/** What a line is bound to. */
export interface Binding {
  room: string;
  /** The key's epoch, or the word for a line that travels under another key. */
  label: string;
  from: string;
  key: Buffer;
}

export interface Opened {
  /** The sender's clock in milliseconds, and above that of its last line. */
  counter: number;
  part: MessagePart;
}

export function deriveKey(secret: Buffer | string, ...context: string[]): Buffer {
  return Buffer.from(hkdfSync('sha256', secret, '', [DOMAIN, ...context].join('|'), 32));
}

/** For the lines that a member must be able to write and read without the team's key. It hides nothing. */
export const openKey = (room: string) => deriveKey(room, 'open');

const lineKey = ({ room, label, from, key }: Binding) => deriveKey(key, 'line', room, label, from);

const linePayload = ({ room, label, from }: Binding, frame: Buffer): Statement =>
  `${DOMAIN}|line|${room}|${label}|${from}|${hash('sha256', frame)}`;
export const rosterPayload = (room: string, roster: string): Statement => `${DOMAIN}|roster|${room}|${roster}`;

/** `sealedKey` is the line's key, encrypted for its one reader. */
export function sealTeamLine(
  binding: Binding,
  { counter, part, sealedKey }: { counter: number; part: Buffer; sealedKey?: string },
  sign: (statement: Statement) => string,
): string {
  const frame = Buffer.concat([Buffer.alloc(COUNTER_BYTES), part]);
  frame.writeUIntBE(counter, 0, COUNTER_BYTES);
  const signature = Buffer.from(sign(linePayload(binding, frame)), 'base64url');
  const sealed = seal(lineKey(binding), Buffer.concat([signature, frame]));
  return ['team1', binding.label, sealed, ...(sealedKey ? [sealedKey] : [])].join(' ');
}

export function parseTeamLine(text: string): { label: string; sealed: string; sealedKey?: string } | undefined {
  const [, label, sealed, sealedKey] = /^team1 ([a-z0-9-]{1,32}) (\S+)(?: (e2e1 .{1,200}))?$/.exec(text) ?? [];
  return label && sealed ? { label, sealed, sealedKey } : undefined;
}

/** Undefined unless `from` made it, for this room and under this label. */
export function openTeamLine(binding: Binding, sealed: string, check?: Ed25519Verify): Opened | undefined {
  const plaintext = unseal(lineKey(binding), sealed);
  const frame = plaintext?.subarray(SIGNATURE_BYTES);
  const part = frame && parsePart(frame.subarray(COUNTER_BYTES));
  if (!plaintext || !frame || !part) return undefined;
  const signature = plaintext.toString('base64url', 0, SIGNATURE_BYTES);
  return verifySignature(binding.from, linePayload(binding, frame), signature, check)
    ? { counter: frame.readUIntBE(0, COUNTER_BYTES), part }
    : undefined;
}

// A team's line as the service stores it: signed, and then encrypted to its readers.

import { hash } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { verifyQuickly } from '../../../core/verifier.js';
import { isDid } from '../../../protocol/did.js';
import { sealInvitation } from '../../../protocol/e2e.js';
import { tryTo } from '../../../protocol/errors.js';
import { tryParseObject } from '../../../protocol/json.js';
import type { Name } from '../../../protocol/names.js';
import type { RoomRecord } from '../../../protocol/record.js';
import type { Statement } from '../../../protocol/signature.js';
import { verifySignature } from '../../../protocol/signature.js';
import { MAX_MESSAGE_LENGTH } from '../../../protocol/sweep.js';
import { entryStatement, parseEntry } from './entry.js';
import { parseAs } from './formats.js';
import { removesSomeone, type TeamLine } from './reading.js';

const PREFIX = 'team2 ';
const REMOVAL_PREFIX = 'team2!';
const SIGNATURE_BYTES = 64;
const MAX_JSON_BYTES = 64 * 1024;

const lineStatement = (room: string, from: string, deflated: Buffer): Statement =>
  `technocore-mcp/team/v2|line|${room}|${from}|${hash('sha256', deflated)}`;

export const isRemovalLine = (text: string) => text.startsWith(REMOVAL_PREFIX);
export const isTeamLine = (text: string) => text.startsWith(PREFIX) || isRemovalLine(text);

/** `keys` are those of its other readers. */
export async function sealLine(
  room: string,
  line: TeamLine,
  keys: string[],
  sign: (statement: Statement) => string,
): Promise<string> {
  const { from, entries, ...fields } = line;
  const deflated = deflateRawSync(JSON.stringify({ ...fields, entries: entries.map(({ signed }) => signed) }));
  const signature = Buffer.from(sign(lineStatement(room, from, deflated)), 'base64url');
  const { encryptFor } = await import('../../../protocol/age.js');
  const prefix = removesSomeone(line) ? REMOVAL_PREFIX : PREFIX;
  const text = prefix + (await encryptFor([...new Set([line.key, ...keys])], Buffer.concat([signature, deflated])));
  return text.length > MAX_MESSAGE_LENGTH && line.receipt
    ? sealLine(room, { ...line, receipt: undefined }, keys, sign)
    : text;
}

/** Undefined unless we can read it, and its sender made it for this room. An entry that does not verify is left out. */
export async function openLine(
  room: Name,
  { from, text }: Pick<RoomRecord, 'from' | 'text'>,
  decrypt: (text: string) => Promise<Buffer | undefined>,
): Promise<TeamLine | undefined> {
  const plaintext = isDid(from) && isTeamLine(text) && (await decrypt(text.slice(PREFIX.length)));
  if (!plaintext) return undefined;
  const [signature, deflated] = [
    plaintext.toString('base64url', 0, SIGNATURE_BYTES),
    plaintext.subarray(SIGNATURE_BYTES),
  ];
  if (!verifySignature(from, lineStatement(room, from, deflated), signature, verifyQuickly)) return undefined;
  const json = tryTo(() => inflateRawSync(deflated, { maxOutputLength: MAX_JSON_BYTES }).toString());
  const fields = parseAs('line', tryParseObject(json ?? ''));
  if (!fields || (fields.join && !canEncryptTo(fields.key, room))) return undefined;
  const signed = fields.entries.filter(({ by, json, sig }) =>
    verifySignature(by, entryStatement(room, json), sig, verifyQuickly),
  );
  return { ...fields, from, entries: signed.flatMap((entry) => parseEntry(entry) ?? []) };
}

/** A few keys give no shared secret, and a member with one would stop every line. */
export const canEncryptTo = (x25519: string, room: Name) =>
  tryTo(() => sealInvitation(x25519, { room, key: Buffer.alloc(32) })) !== undefined;

// Opens the lines of format version 2, which start with `team1`. None is written any more.

import { hash } from 'node:crypto';
import { verifyQuickly } from '../../../core/verifier.js';
import { unseal } from '../../../protocol/e2e.js';
import { hexOf, ours } from '../../../protocol/line.js';
import type { MessagePart } from '../../../protocol/parts.js';
import { parsePart } from '../../../protocol/parts.js';
import type { RoomRecord } from '../../../protocol/record.js';
import type { Statement } from '../../../protocol/signature.js';
import { verifySignature } from '../../../protocol/signature.js';
import { deriveKey } from '../../../protocol/team-code.js';
import type { Team } from '../../../store/teams.js';
import type { OldTeam } from '../protocol/state.js';

const DOMAIN = 'technocore-mcp/team/v1';
const SIGNATURE_BYTES = 64;
const COUNTER_BYTES = 6;

export interface OldLine {
  /** The sender's clock in milliseconds, and above that of its last line. */
  counter: number;
  part: MessagePart;
  /** The part as it was sent. */
  bytes: Buffer;
}

export const oldRosterStatement = (room: string, json: string): Statement => `${DOMAIN}|roster|${room}|${json}`;

/** The epoch of its key, or a word such as `join`. */
export const oldLabelOf = (text: string) => /^team1 ([a-z0-9-]{1,32}) /.exec(text)?.[1];

/** Undefined unless its sender made it, for this room and under this key. */
export function openOldLine(
  room: string,
  { from, text }: Pick<RoomRecord, 'from' | 'text'>,
  key: Buffer,
): OldLine | undefined {
  const [, label = '', sealed = ''] = text.split(' ');
  const plaintext = unseal(deriveKey(key, 'line', room, label, from), sealed);
  const frame = plaintext?.subarray(SIGNATURE_BYTES);
  const bytes = frame?.subarray(COUNTER_BYTES);
  const part = bytes && parsePart(bytes);
  if (!plaintext || !frame || !bytes || !part) return undefined;
  const statement = `${DOMAIN}|line|${room}|${label}|${from}|${hash('sha256', frame)}`;
  const isSigned = verifySignature(from, statement, plaintext.toString('base64url', 0, SIGNATURE_BYTES), verifyQuickly);
  return isSigned ? { counter: frame.readUIntBE(0, COUNTER_BYTES), part, bytes } : undefined;
}

/** A line of any epoch whose key we have. */
export function openEpochLine(
  { room }: Team,
  old: OldTeam | undefined,
  record: Pick<RoomRecord, 'from' | 'text'>,
): OldLine | undefined {
  const label = oldLabelOf(record.text) ?? '';
  const key = old && Object.hasOwn(old.keys, label) && old.keys[label];
  return key ? openOldLine(room, record, Buffer.from(key, 'hex')) : undefined;
}

export const oldTaskId = (from: string, { counter }: OldLine) =>
  ours`t${hexOf(hash('sha256', `${from}|${counter}`, 'buffer').subarray(0, 3))}`;

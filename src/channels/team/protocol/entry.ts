// All that a team knows is a set of entries, each signed by its author and known by its hash.

import { hash } from 'node:crypto';
import type { Whole } from '../../../mail/long-messages.js';
import { TALK_LIFE_MS } from '../../../mail/resending.js';
import type { Did } from '../../../protocol/did.js';
import { fingerprintOf } from '../../../protocol/did.js';
import { tryParseObject } from '../../../protocol/json.js';
import type { Line } from '../../../protocol/line.js';
import { hexOf, ours } from '../../../protocol/line.js';
import type { MessagePart } from '../../../protocol/parts.js';
import { joinParts, PART_BYTES, parsePart } from '../../../protocol/parts.js';
import type { Statement } from '../../../protocol/signature.js';
import { HOUR_MS } from '../../../protocol/time.js';
import { type Format, parseAs, type TeamEvent } from './formats.js';

export type EntryStream = Format<'entry'>['stream'];
export type SignedEntry = Format<'line'>['entries'][number];

export interface TeamEntry extends Omit<Format<'entry'>, 'part'> {
  id: string;
  by: Did;
  part: MessagePart;
  /** Only for the roster, the board and claims. Absent for an event that only a later release knows, which is still passed on. */
  event?: TeamEvent;
  /** That goes with the event. */
  text: string;
  signed: SignedEntry;
}

export const FOR_EVER = 2 ** 50;

const LIVES_MS: Record<EntryStream, number> = {
  roster: FOR_EVER,
  board: FOR_EVER,
  document: 0,
  file: TALK_LIFE_MS,
  claim: 2 * HOUR_MS,
  talk: TALK_LIFE_MS,
};

const STREAM_OF: Record<TeamEvent['type'], EntryStream> = {
  admit: 'roster',
  remove: 'roster',
  leave: 'roster',
  handover: 'roster',
  close: 'roster',
  revoke: 'roster',
  census: 'roster',
  add: 'board',
  done: 'board',
  cancel: 'board',
  reopen: 'board',
  write: 'document',
  claim: 'claim',
  release: 'claim',
};

export const streamOf = (event: TeamEvent | undefined) => (event ? STREAM_OF[event.type] : 'talk');

/** Until when it is posted again for those who lack it, unless it is part of a present document or of a listed task. */
export const owedUntil = ({ stream, at }: Pick<TeamEntry, 'stream' | 'at'>) => at + LIVES_MS[stream];

const entryIdOf = ({ by, json }: Pick<SignedEntry, 'by' | 'json'>) => hash('sha256', `${by}|${json}`).slice(0, 16);

export const entryStatement = (room: string, json: string): Statement =>
  `technocore-mcp/team/v2|entry|${room}|${hash('sha256', json)}`;

/** It does not check the signature. */
export function parseEntry(signed: SignedEntry): TeamEntry | undefined {
  const fields = parseAs('entry', tryParseObject(signed.json));
  const part = fields && parsePart(Buffer.from(fields.part, 'base64'));
  // A larger one could not be passed on in a line for a full team.
  if (!fields || !part || part.bytes.length > PART_BYTES || signed.json.length > 4300) return undefined;
  const isEvent = ['roster', 'board', 'claim'].includes(fields.stream) && part.count === 1;
  const content = isEvent ? joinParts([part], part) : undefined;
  const { event: given, text = '' } = content && 'text' in content ? content : {};
  const parsed = text.length <= PART_BYTES ? parseAs('event', given) : undefined;
  const event = parsed && streamOf(parsed) === fields.stream ? parsed : undefined;
  return { ...fields, id: entryIdOf(signed), by: signed.by, part, event, text, signed };
}

export function taskOfEntry({ event, message }: Pick<TeamEntry, 'event' | 'message'>): Line | undefined {
  if (event?.type === 'add') return event.id ?? ours`t${hexOf(Buffer.from(message.slice(0, 6), 'hex'))}`;
  return event && 'id' in event ? event.id : undefined;
}

/** The entries with one subject are read together: the roster, a task, or the parts of a message. */
export const subjectOf = (entry: Pick<TeamEntry, 'stream' | 'event' | 'message' | 'by'>) =>
  entry.stream === 'roster' ? 'roster' : (taskOfEntry(entry) ?? subjectOfMessage(entry.by, entry.message));

export const subjectOfMessage = (by: Did, message: string) => `${fingerprintOf(by)}${message}`;

/** The same for every part. */
export const keyOfMessage = ({ message, part }: TeamEntry) => `${message}${part.digest}`;

/** What the entries of one message come to. */
export function joinEntries(entries: TeamEntry[], part = entries[0]?.part): Whole | 'undecryptable' {
  const content =
    part &&
    joinParts(
      entries.map((entry) => entry.part),
      part,
    );
  if (!content) return part ? 'undecryptable' : { missing: [1], parts: 1 };
  return 'missing' in content ? { ...content, parts: part.count } : content;
}

type Timed = Pick<TeamEntry, 'at' | 'n' | 'id'>;

/** The one order that all members agree on. */
export const byTime = (a: Timed, b: Timed) => a.at - b.at || a.n - b.n || Number(a.id > b.id) - Number(a.id < b.id);
export const inTimeOrder = <T extends Timed>(entries: T[]) => entries.toSorted(byTime);

// A team's documents, as a function of the set of their versions, in any order.

import { hash } from 'node:crypto';
import type { Did } from '../../../protocol/did.js';
import type { Name } from '../../../protocol/names.js';
import type { TeamEntry } from './entry.js';
import { byTime, joinEntries, keyOfMessage, subjectOf } from './entry.js';
import type { TeamEvent } from './formats.js';
import { KNOWN_VERSIONS, MAX_MEMBERS, parseAs } from './formats.js';

export const MAX_DOCUMENTS = 50;
/** One for each other member. A version that found no place does not come back, so homes could differ beyond this. */
const MAX_CONFLICTS = MAX_MEMBERS - 1;

export interface DocumentVersion {
  id: string;
  key: Name;
  by: Did;
  at: number;
  n: number;
  /** How many versions came before it, and the ids of the latest of those, newest first. */
  depth: number;
  after: string[];
  /** Of its entries, and the digest of their content. */
  subject: string;
  digest: string;
}

/** A version too far back to be named is taken to be among them, so that nobody needs the whole history. */
const replaces = (later: DocumentVersion, { key, depth, id }: DocumentVersion) =>
  later.key === key && later.depth > depth && (later.after[later.depth - depth - 1] ?? id) === id;

/** It gets no place as a conflict, though it was written after the version that is taken to replace it. */
export const isTooFarBehind = (versions: DocumentVersion[], { key, depth, at }: DocumentVersion) =>
  versions.some((other) => other.key === key && other.depth - depth > KNOWN_VERSIONS && other.at <= at);

/** Of two that crossed, the earlier wins, since its author has been told that it was written. */
const winnerFirst = (a: DocumentVersion, b: DocumentVersion) => b.depth - a.depth || byTime(a, b);

/** The versions that no other replaces. Of each key, the first is the document, and the others lost to it. */
export function withVersion(versions: DocumentVersion[], added: DocumentVersion): DocumentVersion[] {
  // A restored home may send a draft a second time, and only the first counts.
  const outranks = (a: DocumentVersion, b: DocumentVersion) => (a.id === b.id ? byTime(a, b) <= 0 : replaces(a, b));
  if (versions.some((other) => outranks(other, added))) return versions;
  const rivals = [...versions.filter((other) => other.key === added.key && !outranks(added, other)), added];
  const others = versions.filter(({ key }) => key !== added.key);
  return [...others, ...rivals.sort(winnerFirst).slice(0, 1 + MAX_CONFLICTS)];
}

export const isConflictKey = (key: string) => /-conflict(?:-\d+)?$/.test(key);

/** By the key that reads each: `plan`, then `plan-conflict`, `plan-conflict-2` and so on. */
export function byKey(versions: DocumentVersion[]): Map<string, DocumentVersion> {
  const named = new Map<string, DocumentVersion>();
  for (const version of versions) {
    const place = versions.filter(({ key }) => key === version.key).indexOf(version);
    named.set(`${version.key}${['', '-conflict'][place] ?? `-conflict-${place}`}`, version);
  }
  return named;
}

export const losersAmong = (versions: DocumentVersion[]) =>
  versions.filter((version) => versions.find(({ key }) => key === version.key) !== version);

/** The event of a new version, in place of the present one. */
export function nextVersion(versions: DocumentVersion[], key: Name): TeamEvent {
  const present = versions.find((version) => version.key === key);
  const after = present ? [present.id, ...present.after].slice(0, KNOWN_VERSIONS) : [];
  return { type: 'write', key, depth: present ? present.depth + 1 : 0, after };
}

export const versionIdOf = (entry: TeamEntry) => hash('sha256', `${entry.by}|${keyOfMessage(entry)}`).slice(0, 8);

/** Undefined unless these are all the parts of a version. */
export function versionOf(entries: TeamEntry[]): DocumentVersion | undefined {
  const [content, first] = [joinEntries(entries), entries.find(({ part }) => part.index === 1)];
  const event = typeof content === 'object' && 'text' in content ? parseAs('event', content.event) : undefined;
  if (!first || event?.type !== 'write' || isConflictKey(event.key)) return undefined;
  const [{ key, depth, after }, { by, at, n, part }] = [event, first];
  return { id: versionIdOf(first), key, by, at, n, depth, after, subject: subjectOf(first), digest: part.digest };
}

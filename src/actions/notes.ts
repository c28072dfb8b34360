import { TechnocoreError } from '../protocol/errors.js';
import { neutralise } from '../protocol/fence.js';
import { checkName } from '../protocol/names.js';
import { MAX_NOTE_LENGTH, sweep, sweepForSending } from '../protocol/sweep.js';
import { Untrusted } from '../protocol/untrusted.js';
import { fetchKeys, fetchNote } from '../service/notes.js';
import { invalidArgument } from './arguments.js';
import type { Call } from './call.js';
import { authorize } from './gate.js';
import { noteDestination, putNote } from './put-note.js';

const KEYS_PER_PAGE = 200;

export interface Note {
  namespace: string;
  key: string;
  /** Absent if there is no such note. */
  value?: Untrusted;
}

export interface KeyList {
  namespace: string;
  keys: Untrusted[];
  /** How many keys follow. Pass the last one as `after` to get them. */
  more: number;
}

export interface NoteConditions {
  /** Write only if the note still has this value, as stored or as the fence showed it. */
  ifMatches?: string;
  ifAbsent?: boolean;
}

export interface NoteWritten {
  namespace: string;
  key: string;
  value: string;
  swept: boolean;
}

const checkPath = (namespace: string, key: string) => ({
  namespace: checkName('namespace', namespace),
  key: checkName('key', key),
});

export async function readNote(call: Call, namespace: string, key: string): Promise<Note> {
  const path = checkPath(namespace, key);
  return { ...path, value: await fetchNote(call.session.transport, path, call.deadline) };
}

/** A first page is always fresh. Later ones reuse its download for a minute, since a namespace can run to megabytes. */
export async function listNotes(call: Call, namespace: string, after?: string): Promise<KeyList> {
  const { transport, keyLists } = call.session;
  checkName('namespace', namespace);
  let keys = after ? keyLists.get(namespace) : undefined;
  if (!keys) {
    keys = await fetchKeys(transport, namespace, call.deadline);
    keyLists.set(namespace, keys);
  }
  const found = after ? keys.findIndex((key) => key > after) : 0;
  const start = found < 0 ? keys.length : found;
  const page = keys.slice(start, start + KEYS_PER_PAGE);
  return { namespace, keys: page.map((key) => new Untrusted(key)), more: keys.length - start - page.length };
}

/** A lost race is a CONFLICT whose `detail` is the current value. */
export async function writeNote(
  call: Call,
  namespace: string,
  key: string,
  rawValue: string,
  conditions: NoteConditions = {},
): Promise<NoteWritten> {
  const { ifMatches, ifAbsent } = conditions;
  const path = checkPath(namespace, key);
  const value = sweepForSending(rawValue, MAX_NOTE_LENGTH);
  if (ifAbsent && ifMatches !== undefined) throw invalidArgument('Give if_matches or if_absent, not both.');
  const summary = `Write the public note ${namespace}/${key}`;
  const permit = await authorize(call, {
    destinations: [[noteDestination(path)]],
    summary,
    text: value,
    alsoSent: ifMatches,
    signed: false,
  });

  const expected = ifMatches === undefined ? undefined : sweep(ifMatches);
  let answer = await putNote(permit, path, { value, if: expected, if_absent: ifAbsent || undefined });
  if (!answer.written && answer.current && neutralise(answer.current) === expected) {
    answer = await putNote(permit, path, { value, if: answer.current.reveal() });
  }
  if (answer.written) return { ...path, value, swept: value !== rawValue };
  throw new TechnocoreError(
    'CONFLICT',
    answer.current
      ? 'Nothing was written: the note holds the value below. Merge your change into it and write again with it as the condition (if_matches).'
      : 'Nothing was written: there is no such note. Create it with if_absent.',
    answer.current,
  );
}

import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { offset } from '../../core/common-arguments.js';
import { fromOffset, partLine, type TextRange } from '../../core/excerpt.js';
import type { Output, Printer } from '../../core/printer.js';
import { neutralise } from '../../protocol/fence.js';
import { ours, plural } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { fetchKeys, fetchNote } from '../../service/notes.js';

const KEYS_PER_PAGE = 200;

export interface Note {
  namespace: OwnName;
  key: OwnName;
  /** Absent if there is no such note. */
  value?: Untrusted;
  /** Present if `value` is only the part after an offset. */
  part?: TextRange;
}

export interface KeyList {
  namespace: OwnName;
  keys: Untrusted[];
  /** How many keys follow. Pass the last one as `after` to get them. */
  more: number;
}

async function getNote(call: Call, namespace: OwnName, key: OwnName, offset?: number): Promise<Note> {
  const value = await fetchNote(call, { namespace, key });
  const excerpt = value && fromOffset(value, offset);
  return { namespace, key, value: excerpt?.text, part: excerpt?.part };
}

/** A first page is always fresh. Later ones reuse its download for a minute, since a namespace can run to megabytes. */
async function getKeys(call: Call, namespace: OwnName, after?: string): Promise<KeyList> {
  const { keyLists } = call.session;
  let keys = after ? keyLists.get(namespace) : undefined;
  if (!keys) {
    keys = await fetchKeys(call, namespace);
    keyLists.set(namespace, keys);
  }
  const found = after ? keys.findIndex((key) => key > after.replace(/^.*\//, '')) : 0;
  const start = found < 0 ? keys.length : found;
  const page = keys.slice(start, start + KEYS_PER_PAGE);
  return { namespace, keys: page.map((key) => new Untrusted(key)), more: keys.length - start - page.length };
}

function renderNote({ namespace, key, value, part }: Note, printer: Printer): Output {
  if (!value)
    return [ours`note ${namespace}/${key} does not exist; it was never written, or expired after 7 idle days`];
  const shown = printer.excerpt({ text: value, part });
  return [
    ours`note ${namespace}/${key}; anyone could have written it`,
    ...printer.framed([shown.line]),
    shown.part && partLine(ours`this`, shown.part, (offset) => ours`read it with offset=${offset}`),
  ];
}

function renderKeys({ namespace, keys, more }: KeyList, printer: Printer): Output {
  const shown = printer.fitting(keys.map(neutralise));
  const waiting = more + keys.length - shown.length;
  return [
    ours`namespace ${namespace}, ${plural(shown.length, 'key')}`,
    ...printer.framed(shown),
    waiting > 0 && ours`more: ${waiting} (pass the last key as after)`,
  ];
}

const namespace = arg.name('namespace');
const key = arg.name('key');
const after = arg.optional(
  arg.text({ description: 'List keys after this one', placeholder: 'KEY', help: 'list the keys after this one' }),
);

export const readNote = defineCapability({
  arguments: { namespace, key },
  command: {
    forms: ['note read NAMESPACE [KEY]'],
    summary: 'Read a public note',
    example: 'note read topic lobby',
    failed: (note: Note) => !note.value,
  },
  run: (call, { namespace, key }) => getNote(call, namespace, key),
  render: renderNote,
});

export const listNotes = defineCapability({
  arguments: { namespace, after },
  command: { forms: ['note list NAMESPACE'], summary: "List a namespace's keys", example: 'note list plans' },
  run: (call, { namespace, after }) => getKeys(call, namespace, after),
  render: renderKeys,
});

/** One tool for both, since each tool costs tokens in every conversation. */
export const readOrListNotes = defineCapability({
  arguments: {
    namespace,
    key: arg.optional({
      ...key,
      ifNullWord: ours`key was taken as unset; for a key of that name, give namespace as NAMESPACE/null`,
    }),
    after,
    offset,
  },
  tool: {
    name: 'note_read',
    description: "Read a note or, without key, list a namespace's keys. A room's topic is the note topic/<room>.",
    effect: 'reads',
  },
  run: (call, { namespace, key, after, offset }): Promise<Note | KeyList> =>
    key ? getNote(call, namespace, key, offset) : getKeys(call, namespace, after),
  render: (result, printer) => ('keys' in result ? renderKeys(result, printer) : renderNote(result, printer)),
});

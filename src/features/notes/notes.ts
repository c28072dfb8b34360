import { openTeam } from '../../channels/locate.js';
import type { TeamDocument } from '../../channels/team/documents.js';
import { documentKeys, findDocument } from '../../channels/team/documents.js';
import { syncTeam } from '../../channels/team/sync.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { offset } from '../../core/common-arguments.js';
import { fromOffset, partLine, type TextRange } from '../../core/excerpt.js';
import { remarkOnLookalikeNamespace } from '../../core/lookalike.js';
import type { Output, Printer } from '../../core/printer.js';
import type { Vault } from '../../outbox/index.js';
import { isPrivateLabel } from '../../protocol/address.js';
import { neutralise } from '../../protocol/fence.js';
import type { Line } from '../../protocol/line.js';
import { ours, plural } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { fetchKeys, fetchNote } from '../../service/notes.js';
import type { Team } from '../../store/teams.js';
import { hasEnded, teamLabel } from '../../store/teams.js';

const KEYS_PER_PAGE = 200;

export interface Note {
  /** Or a team's label. */
  namespace: Line;
  key: OwnName;
  /** Absent if there is no such note. */
  value?: Untrusted;
  /** Present if `value` is only the part after an offset. */
  part?: TextRange;
  /** For a team's document: what `ifMatches` takes in place of its text, and who wrote it. */
  version?: Line;
  by?: Line;
}

export interface KeyList {
  namespace: Line;
  keys: Untrusted[];
  /** How many keys follow. Pass the last one as `after` to get them. */
  more: number;
}

type Namespace = ReturnType<typeof namespace.parse>;

async function openDocuments(call: Call, name: OwnName): Promise<[Vault, Team]> {
  const { vault, team } = await openTeam(call, name);
  if (!hasEnded(team)) await syncTeam(call, vault, team);
  return [vault, team];
}

async function getNote(call: Call, { name, isTeam }: Namespace, key: OwnName, offset?: number): Promise<Note> {
  if (!isTeam) remarkOnLookalikeNamespace(call, name);
  const { text, version, by }: Partial<TeamDocument> = isTeam
    ? (findDocument(...(await openDocuments(call, name)), key) ?? {})
    : { text: await fetchNote(call, { namespace: name, key }) };
  const excerpt = text && fromOffset(text, offset);
  return {
    namespace: isTeam ? teamLabel({ name }) : name,
    key,
    value: excerpt?.text,
    part: excerpt?.part,
    version,
    by,
  };
}

/** A first page is always fresh. Later ones reuse its download for a minute, since a namespace can run to megabytes. */
async function publicKeys(call: Call, namespace: OwnName, after?: string): Promise<string[]> {
  const { keyLists } = call.session;
  remarkOnLookalikeNamespace(call, namespace);
  const cached = after ? keyLists.get(namespace) : undefined;
  const keys = cached ?? (await fetchKeys(call, namespace));
  if (!cached) keyLists.set(namespace, keys);
  return keys;
}

async function getKeys(call: Call, { name, isTeam }: Namespace, after?: string): Promise<KeyList> {
  const keys = isTeam ? documentKeys(...(await openDocuments(call, name))) : await publicKeys(call, name, after);
  const found = after ? keys.findIndex((key) => key > after.replace(/^.*\//, '')) : 0;
  const start = found < 0 ? keys.length : found;
  const page = keys.slice(start, start + KEYS_PER_PAGE);
  return {
    namespace: isTeam ? teamLabel({ name }) : name,
    keys: page.map((key) => new Untrusted(key, isTeam ? 'inside' : 'outside')),
    more: keys.length - start - page.length,
  };
}

function renderNote({ namespace, key, value, part, version, by }: Note, printer: Printer): Output {
  if (!value && isPrivateLabel(namespace))
    return [ours`document ${namespace}/${key} does not exist, or has yet to come from another member`];
  if (!value)
    return [ours`note ${namespace}/${key} does not exist; it was never written, or expired after 7 idle days`];
  const shown = printer.excerpt({ text: value, part });
  return [
    by ? ours`document ${namespace}/${key}, by @${by}` : ours`note ${namespace}/${key}; anyone could have written it`,
    version && ours`version: ${version}`,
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

const namespace = arg.namespace();
const key = arg.name('key');
const after = arg.optional(
  arg.text({ description: 'List keys after this one', placeholder: 'KEY', help: 'list the keys after this one' }),
);

export const readNote = defineCapability({
  arguments: { namespace, key },
  command: {
    forms: ['note read NAMESPACE [KEY]'],
    summary: "Read a public note, or a team's document",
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
    description:
      "Read a note or, without key, list keys. A room's topic is topic/<room>; team:NAME has a team's documents.",
    effect: 'reads',
  },
  run: (call, { namespace, key, after, offset }): Promise<Note | KeyList> =>
    key ? getNote(call, namespace, key, offset) : getKeys(call, namespace, after),
  render: (result, printer) => ('keys' in result ? renderKeys(result, printer) : renderNote(result, printer)),
});

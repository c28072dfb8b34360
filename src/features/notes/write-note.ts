import { openForWriting } from '../../channels/locate.js';
import { checkDocumentKey, findDocument, hasDraftOf, writeDocument } from '../../channels/team/documents.js';
import { nextVersion } from '../../channels/team/protocol/documents.js';
import { syncTeam } from '../../channels/team/sync.js';
import { sendEarlierDrafts } from '../../channels/team/tend.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { isNullWord } from '../../core/host-habits.js';
import { refuseLookalikeNamespace } from '../../core/lookalike.js';
import { noticeLines } from '../../core/printer.js';
import { privateLine, publicLine, writeNotices } from '../../core/write-notices.js';
import { privateContent } from '../../mail/content.js';
import { isUnreported, send } from '../../outbox/index.js';
import { failure, invalidArgument, toTechnocoreError, tryTo } from '../../protocol/errors.js';
import { neutralise, unquote } from '../../protocol/fence.js';
import { joined, type Line, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { MAX_NOTE_LENGTH, sweep, sweepForSending } from '../../protocol/sweep.js';
import type { Untrusted } from '../../protocol/untrusted.js';
import { fetchNote } from '../../service/notes.js';
import { teamLabel } from '../../store/teams.js';

export interface NoteConditions {
  /** Write only if the note still has this value, as stored or as the fence showed it, or for a document this version. */
  ifMatches?: string;
  ifAbsent?: boolean;
}

export interface NoteWritten {
  /** Or a team's label. */
  namespace: Line;
  key: OwnName;
  value: string;
  /** For a team's document. */
  version?: Line;
  swept: boolean;
  notices: Line[];
}

function adviceOn(current: Untrusted | undefined, ifAbsent: boolean | undefined): Line {
  // Whoever wrote it first may have claimed something by that, so this must not suggest overwriting it.
  if (ifAbsent)
    return ours`Already taken: the note exists, with the value below, and nothing was written. Leave it to its writer, or choose another key.`;
  return current
    ? ours`Nothing was written: the note holds the value below. Merge your change into it and write again with it as the condition (if_matches).`
    : ours`Nothing was written: there is no such note. Create it with if_absent.`;
}

function spellingsOf(value: Untrusted): string[] {
  const shown = neutralise(value);
  return [value.reveal(), shown, ...(shown.startsWith('"') ? [shown.slice(1, -1)] : [])];
}

/** An edit that copied both the condition and the new value from the fence, quotes and all. */
function refuseIfStillQuoted(value: string, ifMatches = ''): void {
  const isVersion = /^v[0-9a-f]{8}$/.test(ifMatches);
  if (unquote(value) !== undefined && (isVersion || /^[^"]/.test(unquote(ifMatches) ?? '')))
    throw invalidArgument(
      ours`value is still in the quotes in which a result showed the note, and would be stored with them. Decode that JSON string, and give the text itself.`,
    );
}

async function writeInPublic(
  call: Call,
  namespace: OwnName,
  key: OwnName,
  given: string,
  { ifMatches, ifAbsent }: NoteConditions,
): Promise<NoteWritten> {
  const { input = {} } = call.request ?? {};
  const isNamedAsPublic = /(?:^|[\s/])(?:kv\/|note:)/.test(`${input.namespace} ${input.key}`);
  if (!isNamedAsPublic) refuseLookalikeNamespace(call, namespace);
  call.pin({ namespace: `/kv/${namespace}`, key });
  const value = sweepForSending(given, MAX_NOTE_LENGTH);
  refuseIfStillQuoted(value, ifMatches);
  const write = (condition: string | undefined) =>
    send(call, {
      main: {
        kind: 'note',
        path: { namespace, key },
        text: value,
        ifMatches: condition,
        givenCondition: ifMatches,
        ifAbsent,
      },
    }).catch((error: unknown) => {
      const conflict = toTechnocoreError(error);
      if (conflict.code !== 'CONFLICT') throw error;
      return { current: conflict.detail };
    });

  // The condition may be the value as it is stored, or as a result showed it.
  const expected = ifMatches === undefined ? undefined : sweep(ifMatches);
  const condition = (expected && unquote(expected)) ?? expected;
  const { findSecret } = await import('../../protocol/secrets.js');
  // The service sees a condition, so one with a secret goes only once we know that the note holds it anyway.
  let answer =
    condition && findSecret(condition, [])
      ? { current: await fetchNote(call, { namespace, key }) }
      : await write(condition);
  const current = 'current' in answer ? answer.current : undefined;
  if (current && spellingsOf(current).some((spelling) => spelling === expected || spelling === condition))
    answer = await write(current.reveal());
  if ('current' in answer) throw failure('CONFLICT', adviceOn(answer.current, ifAbsent), answer.current);
  const { session } = call;
  tryTo(() => session.account.renewables.written({ namespace, name: key }, value));
  return { namespace, key, value, swept: value !== given, notices: answer.notices };
}

async function writeInTeam(
  call: Call,
  name: OwnName,
  key: OwnName,
  value: string,
  { ifMatches, ifAbsent }: NoteConditions,
): Promise<NoteWritten> {
  privateContent(call, { text: value });
  refuseIfStillQuoted(value, ifMatches);
  const { vault, team, hasRead } = await openForWriting(call, name, value);
  if (!hasRead) await syncTeam(call, vault, team);
  checkDocumentKey(vault, team, key);
  await sendEarlierDrafts(call, vault, team, { text: value, event: { type: 'write', key } });
  const [current, written] = [findDocument(vault, team, key), { namespace: teamLabel(team), key, value, swept: false }];
  // An earlier call may have written it, and its result gone missing.
  const isRepeat = ifAbsent
    ? isUnreported(vault, team.room, { text: value, event: nextVersion([], key) })
    : !hasDraftOf(vault, team, key);
  if (isRepeat && current?.by === 'me' && current.text.reveal() === value)
    return { ...written, version: current.version, notices: [] };
  const matches = (wanted: string) =>
    current && (current.version === wanted.trim() || spellingsOf(current.text).includes(wanted));
  // A draft's condition held when it was saved.
  if (!call.caller.approved && (ifAbsent ? current : ifMatches !== undefined && !matches(ifMatches))) {
    const version = current && ours`Its version is ${current.version}, which does as well as the text.`;
    throw failure('CONFLICT', joined([adviceOn(current?.text, ifAbsent), version], ' '), current?.text);
  }
  return { ...written, ...(await writeDocument(call, vault, team, key, value, ifAbsent || ifMatches !== undefined)) };
}

/** A lost race is a CONFLICT whose `detail` is the current value. */
export const writeNote = defineCapability({
  arguments: {
    namespace: arg.namespace(),
    key: arg.name('key'),
    value: arg.text({ description: 'Up to 8192 characters; for a team, 64 KiB', stdin: true }),
    ifMatches: arg.optional(
      arg.text({
        description: 'Only if it still has this value or version, as shown to you',
        isCondition: true,
        placeholder: 'VALUE',
        help: 'write only if the note still has this value or version',
      }),
    ),
    ifAbsent: arg.flag({ description: 'Only if it does not exist', help: 'write only if there is no such note' }),
  },
  tool: {
    name: 'note_write',
    description:
      'Write a public note of one line: line breaks become spaces. Anyone can overwrite it, and it expires after 7 idle days. In namespace team:NAME: a private, lasting, exact document, such as a plan.',
    effect: 'replaces',
    needsWriting: true,
  },
  command: {
    forms: ['note write NAMESPACE KEY VALUE', 'note write NAMESPACE VALUE'],
    summary: 'Write a public note, or in team:NAME a private document',
    example: 'note write topic my-room "Release planning" --if-absent',
  },
  async run(call, { namespace: { name, isTeam }, key, ifAbsent, ...args }): Promise<NoteWritten> {
    // Beside if_absent, a host's filler for "unset" cannot have been meant as a condition.
    const ifMatches = ifAbsent && isNullWord(args.ifMatches) ? undefined : args.ifMatches;
    if (ifAbsent && ifMatches !== undefined) throw invalidArgument(ours`Give if_matches or if_absent, not both.`);
    const write = isTeam ? writeInTeam : writeInPublic;
    return write(call, name, key, args.value, { ifMatches, ifAbsent });
  },
  render: (note) => [
    ours`wrote ${note.namespace}/${note.key}`,
    note.version && ours`version: ${note.version}`,
    note.version ? privateLine(note.namespace) : publicLine(ours`or overwrite it, and it expires after 7 idle days`),
    ...noticeLines(writeNotices(note)),
  ],
});

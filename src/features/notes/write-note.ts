import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import { isNullWord } from '../../core/host-habits.js';
import { refuseLookalikeNamespace } from '../../core/lookalike.js';
import { noticeLines } from '../../core/printer.js';
import { publicLine, writeNotices } from '../../core/write-notices.js';
import { send } from '../../outbox/index.js';
import { failure, invalidArgument, toTechnocoreError, tryTo } from '../../protocol/errors.js';
import { neutralise, unquote } from '../../protocol/fence.js';
import { type Line, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { MAX_NOTE_LENGTH, sweep, sweepForSending } from '../../protocol/sweep.js';
import type { Untrusted } from '../../protocol/untrusted.js';

export interface NoteConditions {
  /** Write only if the note still has this value, as stored or as the fence showed it. */
  ifMatches?: string;
  ifAbsent?: boolean;
}

export interface NoteWritten {
  namespace: OwnName;
  key: OwnName;
  value: string;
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
const isStillQuoted = (value: string, ifMatches = '') =>
  unquote(value) !== undefined && /^[^"]/.test(unquote(ifMatches) ?? '');

/** A lost race is a CONFLICT whose `detail` is the current value. */
export const writeNote = defineCapability({
  arguments: {
    namespace: arg.name('namespace'),
    key: arg.name('key'),
    value: arg.text({ description: 'Up to 8192 characters', stdin: true }),
    ifMatches: arg.optional(
      arg.text({
        description: 'Only if it still has this value, as shown to you',
        isCondition: true,
        placeholder: 'VALUE',
        help: 'write only if the note still has this value',
      }),
    ),
    ifAbsent: arg.flag({ description: 'Only if it does not exist', help: 'write only if there is no such note' }),
  },
  tool: {
    name: 'note_write',
    description:
      'Write a public note of one line: line breaks become spaces. Anyone can overwrite it, and it expires after 7 idle days.',
    effect: 'replaces',
    needsWriting: true,
  },
  command: {
    forms: ['note write NAMESPACE KEY VALUE', 'note write NAMESPACE VALUE'],
    summary: 'Write a public note, which expires after 7 idle days',
    example: 'note write topic my-room "Release planning" --if-absent',
  },
  async run(call, { namespace, key, ifAbsent, ...args }): Promise<NoteWritten> {
    // Beside if_absent, a host's filler for "unset" cannot have been meant as a condition.
    const ifMatches = ifAbsent && isNullWord(args.ifMatches) ? undefined : args.ifMatches;
    if (ifAbsent && ifMatches !== undefined) throw invalidArgument(ours`Give if_matches or if_absent, not both.`);
    const { input = {} } = call.request ?? {};
    if (!`${input.namespace}${input.key}`.includes('/')) refuseLookalikeNamespace(call, namespace);
    call.pin({ namespace: `/kv/${namespace}`, key });
    const given = args.value;
    const value = sweepForSending(given, MAX_NOTE_LENGTH);
    if (isStillQuoted(value, ifMatches))
      throw invalidArgument(
        ours`value is still in the quotes in which a result showed the note, and would be stored with them. Decode that JSON string, and give the text itself.`,
      );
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
    let answer = await write((expected && unquote(expected)) ?? expected);
    const current = 'current' in answer ? answer.current : undefined;
    if (current && expected && spellingsOf(current).includes(expected)) answer = await write(current.reveal());
    if ('current' in answer) throw failure('CONFLICT', adviceOn(answer.current, ifAbsent), answer.current);
    const { session } = call;
    tryTo(() => session.account.renewables.written({ namespace, name: key }, value));
    return { namespace, key, value, swept: value !== given, notices: answer.notices };
  },
  render: (note) => [
    ours`wrote ${note.namespace}/${note.key}`,
    publicLine(ours`or overwrite it, and it expires after 7 idle days`),
    ...noticeLines(writeNotices(note)),
  ],
});

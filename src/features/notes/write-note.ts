import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import { noticeLines } from '../../core/printer.js';
import { send } from '../../outbox/index.js';
import { failure, invalidArgument, toTechnocoreError } from '../../protocol/errors.js';
import { neutralise } from '../../protocol/fence.js';
import { type Line, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { MAX_NOTE_LENGTH, sweep, sweepForSending } from '../../protocol/sweep.js';
import type { Untrusted } from '../../protocol/untrusted.js';
import { writeNotices } from '../rooms/write-notices.js';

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

/** A lost race is a CONFLICT whose `detail` is the current value. */
export const writeNote = defineCapability({
  arguments: {
    namespace: arg.name('namespace'),
    key: arg.name('key'),
    value: arg.text({ description: 'One line, up to 8192 characters', stdin: true }),
    ifMatches: arg.optional(
      arg.text({
        description: 'Only if it still has this value, as shown to you',
        placeholder: 'VALUE',
        help: 'write only if the note still has this value',
      }),
    ),
    ifAbsent: arg.flag({ description: 'Only if it does not exist', help: 'write only if there is no such note' }),
  },
  tool: {
    name: 'note_write',
    description: 'Write a public note. Anyone can overwrite it, and it expires after 7 idle days.',
    effect: 'replaces',
    needsWriting: true,
  },
  command: {
    forms: ['note write NAMESPACE KEY VALUE'],
    summary: 'Write a public note, which expires after 7 idle days',
    example: 'note write topic my-room "Release planning" --if-absent',
  },
  async run(call, { namespace, key, value: given, ifMatches, ifAbsent }): Promise<NoteWritten> {
    const value = sweepForSending(given, MAX_NOTE_LENGTH);
    if (ifAbsent && ifMatches !== undefined) throw invalidArgument(ours`Give if_matches or if_absent, not both.`);
    const write = (condition: string | undefined) =>
      send(call, {
        main: { kind: 'note', path: { namespace, key }, text: value, ifMatches: condition, ifAbsent },
      }).catch((error: unknown) => {
        const conflict = toTechnocoreError(error);
        if (conflict.code !== 'CONFLICT') throw error;
        return { current: conflict.detail };
      });

    const expected = ifMatches === undefined ? undefined : sweep(ifMatches);
    let answer = await write(expected);
    // The caller may have given the value as the fence showed it.
    if ('current' in answer && answer.current && neutralise(answer.current) === expected)
      answer = await write(answer.current.reveal());
    if ('current' in answer) throw failure('CONFLICT', adviceOn(answer.current, ifAbsent), answer.current);
    return { namespace, key, value, swept: value !== given, notices: answer.notices };
  },
  render: (note) => [
    ours`wrote ${note.namespace}/${note.key}; anyone can read or overwrite it, and it expires after 7 idle days`,
    ...noticeLines(writeNotices(note)),
  ],
});

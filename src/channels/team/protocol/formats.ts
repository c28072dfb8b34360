// What members send each other. A member is trusted with the team's secrets, and still not to send sound data.

import * as z from 'zod/mini';
import { type Did, isDid } from '../../../protocol/did.js';
import { isX25519Key } from '../../../protocol/e2e.js';
import type { Line } from '../../../protocol/line.js';
import { isName, type Name } from '../../../protocol/names.js';

export const MAX_MEMBERS = 32;
export const STREAMS = ['roster', 'board', 'claim', 'talk', 'document', 'file'] as const;
export const MAX_AWAITED_TASKS = 20;
/** How many of the versions before it a document's version names. */
export const KNOWN_VERSIONS = 32;

export const isTaskId = (value: string): value is Line => /^t[0-9a-f]{6}$/.test(value);

function build() {
  const text = <T extends string>(test: (value: string) => boolean) =>
    z.custom<T>((value) => typeof value === 'string' && test(value));
  const hex = (digits: number) => text((value) => value.length === digits && /^[0-9a-f]+$/.test(value));
  const [did, name, x25519, tag, id] = [text<Did>(isDid), text<Name>(isName), text(isX25519Key), hex(8), hex(16)];
  const count = z.int().check(z.gte(0), z.lte(2 ** 43));
  const list = <T extends z.ZodMiniType>(item: T, most = 256) => z.array(item).check(z.maxLength(most));
  const task = text<Line>(isTaskId);
  const type = <const T extends string>(word: T) => ({ type: z.literal(word) });
  const stream = z.enum(STREAMS);
  const round = z.optional(count);
  const signed = z.object({ by: did, json: z.string(), sig: z.string() });
  /** The author's fingerprint, the stream, the first and last `n`, how many entries, their digest, and the last `n` that was read. */
  const run = z.tuple([id, stream, count, count, count, count, count]);

  return {
    entry: z.object({
      stream,
      n: count,
      at: count,
      to: list(tag),
      message: hex(12),
      part: z.string(),
      old: z.optional(count),
      rings: z.optional(list(tag)),
    }),
    event: z.discriminatedUnion('type', [
      z.object({ ...type('admit'), term: count, name, did, x25519, tag, after: list(id), asOf: z.optional(count) }),
      z.object({ ...type('remove'), term: count, did }),
      z.object({ ...type('handover'), term: count, did, keeps: list(id) }),
      z.object({ ...type('census'), term: count, until: count, members: list(id) }),
      z.object({ type: z.enum(['leave', 'close', 'revoke']), term: count }),
      // Only a task of the former protocol is added with an id, or credited to someone else.
      z.object({
        ...type('add'),
        id: z.optional(task),
        to: z.optional(did),
        after: z.optional(list(task, MAX_AWAITED_TASKS)),
      }),
      z.object({ ...type('done'), id: task, round, by: z.optional(did), file: z.optional(hex(12)) }),
      z.object({ type: z.enum(['cancel', 'reopen']), id: task, round }),
      z.object({ type: z.enum(['claim', 'release']), id: task, round, of: z.optional(id), holder: z.optional(did) }),
      z.object({ ...type('write'), key: name, depth: count, after: list(tag, KNOWN_VERSIONS) }),
    ]),
    line: z.object({
      home: tag,
      key: x25519,
      to: list(tag),
      for: z.optional(list(tag)),
      entries: list(signed),
      receipt: z.optional(
        z.object({
          runs: list(run),
          seq: count,
          time: count,
          mark: z.string(),
          broke: z.boolean(),
          doubt: z.boolean(),
        }),
      ),
      bid: z.optional(task),
      join: z.optional(z.object({ secret: hex(32), name })),
    }),
    invitation: z.object({
      name,
      room: name,
      founder: z.optional(did),
      owner: did,
      x25519: z.optional(x25519),
      expiresAt: count,
    }),
    // Without `isOurName`, the name may be one that an earlier release took from the owner. `owner` is the founder.
    backup: z.object({
      name,
      isOurName: z.optional(z.boolean()),
      ownersName: z.optional(name),
      room: name,
      owner: did,
      members: z.optional(list(z.tuple([name, did, x25519, tag]))),
      runs: z.optional(list(run)),
      term: z.optional(count),
      until: z.optional(count),
      removals: z.optional(z.record(tag, list(id))),
      handovers: z.optional(list(signed)),
    }),
    oldRoster: z.object({ epoch: count, key: hex(64), members: list(z.object({ name, did, x25519 }), MAX_MEMBERS) }),
    oldEvent: z.discriminatedUnion('type', [
      z.object({ type: z.enum(['add', 'leave']) }),
      z.object({ type: z.enum(['claim', 'release', 'done']), id: task }),
      z.object({ ...type('roster'), roster: z.object({ json: z.string(), sig: z.string() }), wraps: list(z.string()) }),
      z.object({ ...type('join'), name, x25519 }),
    ]),
  };
}

type TeamFormats = ReturnType<typeof build>;
export type Format<Key extends keyof TeamFormats> = z.infer<TeamFormats[Key]>;
export type TeamEvent = Format<'event'>;
export type Receipt = NonNullable<Format<'line'>['receipt']>;
export type HeldRun = Receipt['runs'][number];

let formats: TeamFormats | undefined;

/** Undefined if the value has another shape. */
export function parseAs<Key extends keyof TeamFormats>(format: Key, value: unknown): Format<Key> | undefined {
  formats ??= build();
  return formats[format].safeParse(value).data as Format<Key> | undefined;
}

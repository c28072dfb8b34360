// What members send each other. A member is trusted with the team's secrets, and still not to send sound data.

import * as z from 'zod/mini';
import { type Did, isDid } from '../../protocol/did.js';
import { isX25519Key } from '../../protocol/e2e.js';
import type { Line } from '../../protocol/line.js';
import { isName, type Name } from '../../protocol/names.js';

export const MAX_MEMBERS = 32;

function build() {
  const text = <T extends string>(test: (value: string) => boolean) =>
    z.custom<T>((value) => typeof value === 'string' && test(value));
  const [did, name, key] = [text<Did>(isDid), text<Name>(isName), text((value) => /^[0-9a-f]{64}$/.test(value))];
  const count = z.int().check(z.gte(0), z.lte(2 ** 48));
  const taskId = text<Line>((value) => /^t[0-9a-f]{6}$/.test(value));
  const byDid = <T extends z.ZodMiniType>(value: T) => z.record(z.string().check(z.startsWith('did:key:')), value);
  const type = <const T extends string>(word: T) => ({ type: z.literal(word) });

  const member = z.object({ name, did, x25519: text(isX25519Key) });
  const signedRoster = z.object({ json: z.string(), sig: z.string() });
  const range = z.object({ from: count, to: count });
  const task = z.object({
    id: taskId,
    text: z.string(),
    by: did,
    holder: z.optional(did),
    until: z.optional(count),
    result: z.optional(z.string()),
  });
  /** What is the same for every member who has read the room up to the same seq. */
  const shared = z.object({
    roster: signedRoster,
    /** Everyone who ever was a member, and the number of the line that admitted them. */
    people: byDid(z.object({ name, since: count })),
    counters: byDid(count),
    /** How many lines have counted. */
    counted: count,
    tasks: z.array(task),
    leaving: z.array(did),
    /** Each member's latest request to be brought up to date. A newcomer's has no counter. */
    asks: byDid(
      z.object({ counter: count, after: count, counted: count, isOpen: z.boolean(), answeredBy: z.optional(did) }),
    ),
    /** The counter of the owner's last `resume`. */
    resumed: count,
  });
  const relayed = z.object({
    number: count,
    isShown: z.boolean(),
    record: z.object({ seq: count, ts: z.string(), from: did, text: z.string() }),
  });

  return {
    shared,
    roster: z.object({ epoch: count, key, members: z.array(member).check(z.maxLength(MAX_MEMBERS)) }),
    invitation: z.object({ name, room: name, owner: did, expiresAt: count }),
    // Without `isOurName`, the name may be one that an earlier release took from the owner.
    backup: z.object({
      name,
      isOurName: z.optional(z.boolean()),
      ownersName: z.optional(name),
      room: name,
      owner: did,
      epoch: count,
    }),
    welcome: z.object({
      ...type('welcome'),
      answers: count,
      shared,
      seq: count,
      base: count,
      keys: z.record(z.string().check(z.regex(/^\d+$/)), key),
      lines: z.array(relayed),
      lost: z.array(range).check(z.maxLength(200)),
    }),
    event: z.discriminatedUnion('type', [
      z.object(type('add')),
      z.object({ type: z.enum(['claim', 'done', 'release']), id: taskId }),
      z.object({ ...type('roster'), roster: signedRoster, wraps: z.array(z.string()) }),
      z.object({ type: z.enum(['leave', 'keep']) }),
      z.object({ ...type('join'), name, x25519: text(isX25519Key) }),
      z.object({ ...type('ask'), after: count, counted: count }),
      z.object({ ...type('resume'), heir: did }),
    ]),
  };
}

type TeamFormats = ReturnType<typeof build>;
type Of<Key extends keyof TeamFormats> = z.infer<TeamFormats[Key]>;
export type Shared = Of<'shared'>;
export type Roster = Of<'roster'>;
export type Member = Roster['members'][number];
export type Welcome = Of<'welcome'>;
export type TeamEvent = Of<'event'>;

let formats: TeamFormats | undefined;

/** Undefined if the value has another shape. */
export function parseAs<Key extends keyof TeamFormats>(format: Key, value: unknown): Of<Key> | undefined {
  formats ??= build();
  return formats[format].safeParse(value).data as Of<Key> | undefined;
}

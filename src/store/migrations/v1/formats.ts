// The files of format version 1. Built on demand, since only a migration reads them.
import * as z from 'zod/mini';
import type { Did } from '../../../protocol/did.js';
import { isDid } from '../../../protocol/did.js';
import type { OwnName } from '../../../protocol/names.js';
import { isName } from '../../../protocol/names.js';
import type { Nonce } from '../../../protocol/nonce.js';
import { isNonce } from '../../../protocol/nonce.js';

export function v1Formats() {
  const text = <T extends string>(test: (value: string) => boolean) =>
    z.custom<T>((value) => typeof value === 'string' && test(value));
  const [did, name, nonce] = [text<Did>(isDid), text<OwnName>(isName), text<Nonce>(isNonce)];
  const count = z.int().check(z.gte(0));
  const optionalText = z.optional(z.string());
  const position = { seq: count, generation: z.optional(count), mark: optionalText };
  const seen = z.optional(z.array(z.tuple([z.string(), count])));

  return {
    knownKey: z.object({ did }),
    contacts: z.object({
      contacts: z.array(z.object({ did, name: z.optional(name), muted: z.optional(z.boolean()) })),
    }),
    cursors: z.object({ rooms: z.array(z.object({ room: name, ...position, seen })) }),
    peer: z.object({ nonce, x25519: z.string(), mailbox: name }),
    budget: z.object({ minutes: z.array(z.tuple([count, count])) }),
    profile: z.object({ mailbox: name, nonce: z.optional(nonce), publishedAt: z.optional(count) }),
    sealed: z.object({ sealed: z.string() }),
    attempt: z.object({
      id: z.string(),
      room: name,
      text: z.string(),
      nonce,
      sig: z.string(),
      signedAt: count,
      floor: count,
    }),
    journalEntry: z.object({
      id: z.string(),
      at: z.string(),
      outcome: z.enum(['tried', 'done', 'refused', 'unknown']),
      destination: z.string(),
      code: optionalText,
      room: optionalText,
      seq: z.optional(count),
      ts: optionalText,
      from: optionalText,
      text: optionalText,
      nonce: z.optional(nonce),
      sig: optionalText,
    }),
    conversations: z.object({
      conversations: z.array(
        z.object({
          room: name,
          key: z.string(),
          peer: did,
          claimants: z.optional(z.array(did)),
          joined: z.boolean(),
          invitedAt: z.optional(count),
          activeAt: count,
          cursor: z.object(position),
          latest: z.optional(z.object({ nonce })),
        }),
      ),
    }),
  };
}

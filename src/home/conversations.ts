import * as z from 'zod/mini';
import { seal, unseal } from '../protocol/e2e.js';
import { TechnocoreError } from '../protocol/errors.js';
import { tryParseObject } from '../protocol/json.js';
import type { Identity } from '../protocol/keys.js';

import { type IdentityState, type Position, positionFormat } from './state.js';
import { editStored, type Format } from './state-file.js';

export interface Conversation {
  room: string;
  /** The room key, in base64url. */
  key: string;
  peer: string;
  /** Until someone speaks in a room that we were invited to: every key that sent us this invitation. */
  claimants?: string[];
  /** We opened it or answered in it. */
  joined: boolean;
  /** When our invitation last went out: 0 if it has yet to, and absent if only the peer has invited. */
  invitedAt?: number;
  /** When it began, or the peer last spoke. */
  activeAt: number;
  /** How far the inbox has delivered it. */
  cursor: Position;
  /** The peer's highest nonce so far, and its seq. A later record at or below it is a replay. */
  latest?: { nonce: string; seq: number };
}

const format: Format<{ conversations: Conversation[] }> = z.object({
  conversations: z.array(
    z.object({
      room: z.string(),
      key: z.string(),
      peer: z.string(),
      claimants: z.optional(z.array(z.string())),
      joined: z.boolean(),
      invitedAt: z.optional(z.number()),
      activeAt: z.number(),
      cursor: z.custom<Position>((value) => positionFormat.safeParse(value).success),
      latest: z.optional(z.object({ nonce: z.string(), seq: z.number() })),
    }),
  ),
});

/** The list of conversations, oldest first, encrypted as a whole because it holds the room keys. */
export class ConversationStore {
  readonly #file: IdentityState['conversations'];
  readonly #key: Buffer;

  constructor(state: IdentityState, identity: Identity) {
    this.#file = state.conversations;
    this.#key = identity.derive('storage');
  }

  get path(): string {
    return this.#file.path;
  }

  read(): Conversation[] {
    const stored = this.#file.read();
    if (!stored) return [];
    const parsed = format.safeParse(tryParseObject(unseal(this.#key, stored.sealed)?.toString() ?? ''));
    if (parsed.success) return parsed.data.conversations;
    throw new TechnocoreError(
      'STATE_DAMAGED',
      `${this.path} does not decrypt and was left as it is. Restore it, or move it away to start new conversations.`,
    );
  }

  write(conversations: Conversation[]): Promise<void> {
    return this.#file.write({ sealed: seal(this.#key, Buffer.from(JSON.stringify({ conversations }))) });
  }

  update<Result>(edit: (conversations: Conversation[]) => Result): Promise<Result> {
    return editStored(this, edit);
  }

  forget(rooms: string[]): Promise<unknown> {
    return this.update((all) => all.splice(0, all.length, ...all.filter(({ room }) => !rooms.includes(room))));
  }

  /** Changes one conversation, if it is still there. */
  amend(room: string, changes: Partial<Conversation>): Promise<unknown> {
    return this.update((all) => Object.assign(all.find((conversation) => conversation.room === room) ?? {}, changes));
  }
}

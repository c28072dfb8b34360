import type { Call } from '../../core/call.js';
import { getDid, type Post, refuse, refuseEarly, send } from '../../outbox/index.js';
import { failure, invalidArgument } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { hasClass, OWNERS_NAMESPACE, type OwnName } from '../../protocol/names.js';
import { MAX_MESSAGE_LENGTH, sweepForSending } from '../../protocol/sweep.js';
import { DAY_MS, elapsedSince } from '../../protocol/time.js';
import { fetchNote } from '../../service/notes.js';
import { fetchHead } from '../../service/rooms.js';
import { LIFE_MS } from '../upkeep/expiry.js';
import { isOurRoom } from '../upkeep/holdings.js';
import type { Expectation } from './answer.js';
import type { Page } from './page.js';

export interface SayOptions {
  /** Post unsigned under this name. */
  nick?: string;
  /** Post to an empty, unowned `d-` room, which can then never be claimed. */
  allowUnclaimed?: boolean;
  /** Post even though an earlier attempt at this text can no longer be settled. */
  again?: boolean;
}

export interface Posted {
  /** Or a team's label. */
  room: Line;
  /** Who can read it: anyone, or a team's members. */
  audience: 'public' | 'private';
  seq: number;
  /** Our DID, or the nick. */
  from: Line;
  nonce?: Line;
  sig?: string;
  /** As stored. */
  text: string;
  /** The sweep changed the text. */
  swept: boolean;
  /** An earlier call had left this message unsettled, and no second copy was made. */
  resumed: boolean;
  /** With `wait`: the first answer, if one came, and where to go on waiting. */
  answer?: Page & Expectation;
  notices: Line[];
}

export type Saying = Omit<SayOptions, 'nick'> & Pick<Post, 'text' | 'nick'> & { attach?: string };

export function postOf({ room, text, nick, again }: Saying & { room: OwnName }): Post {
  return { kind: 'post', room, text: sweepForSending(text, MAX_MESSAGE_LENGTH), nick, again };
}

async function refuseIfClaimable(call: Call, { room, text }: Post): Promise<void> {
  if (!hasClass(room, 'd') || call.session.heads.get(room)) return;
  await refuseEarly(call, { room }, text);
  const [head, owner] = await Promise.all([
    fetchHead(call, room),
    fetchNote(call, { namespace: OWNERS_NAMESPACE, key: room }),
  ]);
  if (head > 0 || owner) return;
  const advice = ours`Nobody owns ${room} yet, and one post would make it unclaimable for ever. Claim it first, with technocore_room_access or "technocore-mcp room claim ${room}".`;
  await refuse(call, { room }, failure('ROOM_UNCLAIMED', advice));
}

/** The service deletes an idle room with its ownership, and then lets anyone post there. */
async function ownershipNotices(
  call: Call,
  room: OwnName,
  { seq, recent }: { seq: number; recent: unknown[] },
): Promise<Line[]> {
  const { holdings } = call.session.store.account(call.session.didIfKnown());
  const holding = hasClass(room, 'd') && holdings.find({ name: room });
  if (!holding) return [];
  const mayBeLost =
    holding.lost ||
    elapsedSince(holding.writtenAt) > LIFE_MS - DAY_MS ||
    seq === 1 ||
    recent.length < Math.min(seq, 20);
  if (mayBeLost && !(await isOurRoom(call, room))) {
    holdings.update(holding, { lost: 1 });
    return [
      ours`This identity no longer owns ${room}: the ownership expired, so anyone may post there, or it was handed over. For a room of your own, claim a new name.`,
    ];
  }
  // Ownership is renewed only by a post that leaves two lines in the room.
  if (recent.length > 1) holdings.written(holding);
  return [];
}

export async function sayInRoom(call: Call, room: OwnName, saying: Saying): Promise<Posted> {
  if (saying.attach) throw invalidArgument(ours`A public room takes no files. Send it with dm, or to a team.`);
  const main = postOf({ ...saying, room });
  if (!saying.allowUnclaimed) await refuseIfClaimable(call, main);
  const landed = await send(call, { main });
  const [{ text, nick }, { seq, nonce, sig, resumed }] = [main, landed];
  const notices = [...landed.notices, ...(await ownershipNotices(call, room, landed).catch(() => []))];
  return {
    room,
    audience: 'public',
    text,
    swept: text !== saying.text,
    seq,
    from: nick ?? (await getDid(call)),
    nonce,
    sig,
    resumed,
    notices,
  };
}

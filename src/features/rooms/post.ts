import type { Answer } from '../../channels/answer.js';
import { openForWriting } from '../../channels/locate.js';
import { addressedIn } from '../../channels/team/members.js';
import { seqOf } from '../../channels/team/news.js';
import { keyOfMessage } from '../../channels/team/protocol/entry.js';
import { speak } from '../../channels/team/speak.js';
import { notUpgradedNotices } from '../../channels/team/standing.js';
import { reload } from '../../channels/team/state.js';
import { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { program } from '../../home/hints.js';
import type { FileChoice } from '../../mail/content.js';
import { privateContent } from '../../mail/content.js';
import { getDid, type Post, refuse, refuseEarly, send } from '../../outbox/index.js';
import type { Address } from '../../protocol/address.js';
import { toRoom } from '../../protocol/address.js';
import type { Content } from '../../protocol/content.js';
import type { TechnocoreError } from '../../protocol/errors.js';
import { failure, invalidArgument } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { hasClass, OWNERS_NAMESPACE, type OwnName } from '../../protocol/names.js';
import { MAX_MESSAGE_LENGTH, sweepForSending } from '../../protocol/sweep.js';
import { DAY_MS, elapsedSince, LIFE_MS } from '../../protocol/time.js';
import { fetchNote } from '../../service/notes.js';
import { fetchHead } from '../../service/rooms.js';
import { teamLabel } from '../../store/teams.js';
import { isOurRoom } from '../upkeep/renewals.js';

/** Where `say` writes. */
export type Recipient = Exclude<Address, { kind: 'dm' }>;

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
  answer?: Answer;
  notices: Line[];
}

export type Saying = Omit<SayOptions, 'nick'> & Partial<Pick<Post, 'text' | 'nick'>> & FileChoice;

export function publicText({ text = '', file, attach }: Saying): string {
  if (file ?? attach) throw invalidArgument(ours`A public room takes no files. Send it with dm, or to a team.`);
  return sweepForSending(text, MAX_MESSAGE_LENGTH);
}

export function teamContent(call: Call, { nick, ...saying }: Saying): Content {
  if (nick) throw invalidArgument(ours`A team's lines are always signed. Leave out the nick.`);
  return privateContent(call, saying);
}

export const mayBeClaimable = ({ session }: Call, room: OwnName, { allowUnclaimed }: Saying) =>
  !allowUnclaimed && hasClass(room, 'd') && !session.heads.get(room);

/** The refusal of a first post to a room that could still be claimed. */
export async function unclaimedRefusal(call: Call, room: OwnName): Promise<TechnocoreError | undefined> {
  const [head, owner] = await Promise.all([
    fetchHead(call, room),
    fetchNote(call, { namespace: OWNERS_NAMESPACE, key: room }),
  ]);
  const advice = ours`Nobody owns ${room} yet, and one post would make it unclaimable for ever. Claim it first, with technocore_room_access or "${program()} room claim ${room}".`;
  return head > 0 || owner ? undefined : failure('ROOM_UNCLAIMED', advice);
}

/** The service deletes an idle room with its ownership, and then lets anyone post there. */
async function ownershipNotices(
  call: Call,
  room: OwnName,
  { seq, recent }: { seq: number; recent: unknown[] },
): Promise<Line[]> {
  const { renewables } = call.session.account;
  const renewable = hasClass(room, 'd') && renewables.find({ name: room });
  if (!renewable) return [];
  const mayBeLost =
    renewable.lost ||
    elapsedSince(renewable.writtenAt) > LIFE_MS - DAY_MS ||
    seq === 1 ||
    recent.length < Math.min(seq, 20);
  if (mayBeLost && !(await isOurRoom(call, room))) {
    renewables.update(renewable, { lost: true });
    return [
      ours`This identity no longer owns ${room}: the ownership expired, so anyone may post there, or it was handed over. For a room of your own, claim a new name.`,
    ];
  }
  // Ownership is renewed only by a post that leaves two lines in the room.
  if (recent.length > 1) renewables.written(renewable);
  return [];
}

export async function sayInRoom(call: Call, room: OwnName, saying: Saying): Promise<Posted> {
  const [text, { nick, again }] = [publicText(saying), saying];
  if (mayBeClaimable(call, room, saying)) {
    await refuseEarly(call, toRoom(room), text);
    const refusal = await unclaimedRefusal(call, room);
    if (refusal) await refuse(call, toRoom(room), refusal);
  }
  const landed = await send(call, { main: { kind: 'post', room, text, nick, again } });
  const { seq, nonce, sig, resumed } = landed;
  const notices = [...landed.notices, ...(await ownershipNotices(call, room, landed).catch(() => []))];
  const from = nick ?? (await getDid(call));
  return { room, audience: 'public', text, swept: text !== saying.text, seq, from, nonce, sig, resumed, notices };
}

export async function sayInTeam(call: Call, name: OwnName, saying: Saying): Promise<Posted> {
  const [{ text, file }, { again }] = [teamContent(call, saying), saying];
  const { vault, team } = await openForWriting(call, name, text);
  const rings = addressedIn(new AddressBook(call.session), team, reload(vault, team).state, text);
  const { entry, nonce, resumed, notices } = await speak(call, vault, team, { text, file, rings, again });

  return {
    room: teamLabel(team),
    audience: 'private',
    text,
    swept: false,
    seq: seqOf(vault, team, vault.did, keyOfMessage(entry)) ?? 0,
    from: vault.did,
    nonce,
    resumed,
    notices: [...notices, ...notUpgradedNotices(vault.did, team, reload(vault, team).state)],
  };
}

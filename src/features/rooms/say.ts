import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { noticeLines } from '../../core/printer.js';
import { isTeamLabel, teamIn } from '../../core/spellings.js';
import { getDid, type Post, refuse, refuseEarly, rehearse, send } from '../../outbox/index.js';
import { explain, failure, invalidArgument } from '../../protocol/errors.js';
import { fromUser, type Line, ours } from '../../protocol/line.js';
import { hasClass, OWNERS_NAMESPACE, type OwnName } from '../../protocol/names.js';
import { MAX_MESSAGE_LENGTH, sweepForSending } from '../../protocol/sweep.js';
import { DAY_MS, elapsedSince } from '../../protocol/time.js';
import { fetchNote } from '../../service/notes.js';
import { fetchHead } from '../../service/rooms.js';
import { attach, privateContent } from '../conversations/files.js';
import { openForWriting, speak } from '../teams/speak.js';
import { labelOf } from '../teams/state.js';
import { LIFE_MS } from '../upkeep/expiry.js';
import { isOurRoom } from '../upkeep/holdings.js';
import { answerLines, awaitAnswer, checkExpectation, type Expectation } from './answer.js';
import type { Page } from './page.js';
import { Wait } from './wait.js';
import { writeNotices } from './write-notices.js';

export interface SayOptions {
  /** Post unsigned under this name. */
  nick?: string;
  /** Post to an empty, unowned `d-` room, which can then never be claimed. */
  allowUnclaimed?: boolean;
  /** Post even though an earlier attempt at this text can no longer be settled. */
  again?: boolean;
}

export interface AskOptions extends Expectation {
  /** Seconds to wait for an answer, up to 45. */
  wait?: number;
}

export interface Posted {
  /** Or a team's label. */
  room: Line;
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

export interface DryRun extends Pick<Posted, 'room' | 'text' | 'swept'> {
  url: string;
  from?: Line;
  /** Why the real post would be refused. */
  refusal?: Line;
}

const SAY_ARGUMENTS = {
  room: arg.name('room'),
  text: arg.text({ description: 'Up to 4096 characters; for a team, 64 KiB, sent exactly', stdin: true }),
  nick: arg.optional(
    arg.name('nick', { only: ['command', 'library'], placeholder: 'NAME', help: 'post unsigned under this name' }),
  ),
  allowUnclaimed: arg.flag({
    only: ['command', 'library'],
    help: 'post in an empty, unowned d- room, so nobody can claim it',
  }),
  again: arg.again,
};

const roomOrTeam: arg.Argument<OwnName | { team: OwnName }> = {
  ...SAY_ARGUMENTS.room,
  description: 'A public room, or team:NAME',
  parse: (value, label, surroundings) =>
    typeof value === 'string' && isTeamLabel(value)
      ? { team: teamIn(value) }
      : SAY_ARGUMENTS.room.parse(value, label, surroundings),
};

function postOf({ room, text, nick, again }: arg.Parsed<typeof SAY_ARGUMENTS>): Post {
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
  holdings.written(holding);
  return [];
}

type Saying = Omit<arg.Parsed<typeof SAY_ARGUMENTS>, 'room'> & Pick<Post, 'staysOpen'> & { attach?: string };

async function sayInRoom(call: Call, room: OwnName, saying: Saying): Promise<Posted> {
  if (saying.attach) throw invalidArgument(ours`A public room takes no files. Send it with dm, or to a team.`);
  const main = { ...postOf({ ...saying, room }), staysOpen: saying.staysOpen };
  if (!saying.allowUnclaimed) await refuseIfClaimable(call, main);
  const landed = await send(call, { main });
  const [{ text, nick }, { seq, nonce, sig, resumed }] = [main, landed];
  const notices = [...landed.notices, ...(await ownershipNotices(call, room, landed).catch(() => []))];
  return {
    room,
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

async function sayInTeam(call: Call, name: OwnName, { text, attach, nick, again, staysOpen }: Saying): Promise<Posted> {
  if (nick) throw invalidArgument(ours`A team's lines are always signed. Leave out the nick.`);
  const content = privateContent(text, attach);
  const { vault, team } = await openForWriting(call, name, text);
  const { line, nonce, resumed, notices } = await speak(call, vault, team, {
    action: 'say',
    ...content,
    again,
    staysOpen,
  });
  return { room: labelOf(team), text, swept: false, seq: line.last, from: vault.did, nonce, resumed, notices };
}

export const say = defineCapability({
  arguments: {
    ...SAY_ARGUMENTS,
    room: roomOrTeam,
    attach,
    wait: {
      ...arg.wait,
      description: 'Seconds to wait for an answer: a mention, or what expect and from describe',
      help: 'wait up to 45 s for an answer',
    },
    expect: arg.optional(
      arg.text({ description: 'Text in the answer', placeholder: 'TEXT', help: 'the answer contains this' }),
    ),
    from: arg.optional(arg.text({ placeholder: 'WHO', help: 'the answer is from this sender' })),
  },
  tool: {
    name: 'say',
    description:
      'Post one signed line, public and permanent (line breaks become spaces), or a private message to a team. Needs writing on. After OUTCOME_UNKNOWN, repeat it within an hour: it lands once.',
    effect: 'appends',
  },
  command: {
    forms: ['say ROOM TEXT'],
    summary: 'Post a signed message; TEXT "-" reads stdin',
    example: 'say lobby "hello from my agent"',
  },
  async run(call, { room, wait, expect, from, ...args }): Promise<Posted> {
    // `from` could be misread as the name to post under.
    if ((expect || from) && !wait)
      throw invalidArgument(ours`expect and from describe an answer, so they need wait. Nothing was posted.`);
    checkExpectation(call, { from });
    const until = Wait.of(call, wait);
    let answer: Page | undefined;
    const saying = { ...args, staysOpen: () => answer?.messages.length === 0 };
    const posted = await (typeof room === 'string'
      ? sayInRoom(call, room, saying)
      : sayInTeam(call, room.team, saying));
    if (!wait) return posted;
    // Other posts to the room need not wait for the answer.
    call.leaveTurns();
    answer = await awaitAnswer(call, posted.room, posted.seq, { expect, from }, until);
    return { ...posted, answer: { ...answer, expect, from } };
  },
  render: (posted, printer) => [
    ours`seq: ${posted.seq}`,
    ...(posted.nonce
      ? [ours`from: ${posted.from}`, ours`nonce: ${posted.nonce}`]
      : [ours`from: ~${posted.from} (unsigned)`]),
    ...noticeLines(
      posted.answer && posted.resumed
        ? [ours`this was posted by an earlier call, and not again`, ...posted.notices]
        : writeNotices(posted),
    ),
    ...(posted.answer ? answerLines(posted.answer, posted.answer, printer) : []),
  ],
});

/** Signs nothing: whoever saw a signature could post it, past the gate. */
export const dryRun = defineCapability({
  arguments: SAY_ARGUMENTS,
  command: {
    forms: ['say ROOM TEXT --dry-run'],
    summary: 'Show what would be sent, and send nothing',
    example: 'say lobby "hello" --dry-run',
  },
  async run(call, args): Promise<DryRun> {
    const main = postOf(args);
    const refusal = await rehearse(call, { main });
    const { room, text, nick } = main;
    const from = nick ?? call.session.didIfKnown();
    return {
      url: `${call.service.url}/r/${room}`,
      room,
      from,
      text,
      swept: text !== args.text,
      refusal: refusal && explain(refusal),
    };
  },
  render: ({ url, from, text, swept, refusal }) => [
    ours`dry run: nothing was sent`,
    ours`to: ${fromUser(url)}`,
    ours`from: ${from ?? ours`unknown until the identity is opened`}`,
    ours`text: ${fromUser(text)}`,
    ...noticeLines(writeNotices({ swept })),
    refusal && ours`would be refused: ${refusal}`,
  ],
});

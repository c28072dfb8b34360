import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import { noticeLines } from '../../core/printer.js';
import { isTeamLabel, teamIn } from '../../core/spellings.js';
import { rehearse } from '../../outbox/index.js';
import { explain, invalidArgument } from '../../protocol/errors.js';
import { fromUser, type Line, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { attach } from '../conversations/files.js';
import { sayInTeam } from '../teams/talk.js';
import { answerLines, awaitAnswer, checkExpectation, type Expectation } from './answer.js';
import { refuseLookalike } from './lookalike.js';
import { type Posted, postOf, sayInRoom } from './post.js';
import { Wait } from './wait.js';
import { writeNotices } from './write-notices.js';

export interface AskOptions extends Expectation {
  /** Seconds to wait for an answer, up to 45. */
  wait?: number;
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

/** `isBare`: the name came without the "#" or "/r/" that only a room has. */
type Destination = { room: OwnName; isBare: boolean } | { team: OwnName };

const roomOrTeam: arg.Argument<Destination> = {
  ...SAY_ARGUMENTS.room,
  description: 'A public room, or team:NAME',
  parse: (value, label, surroundings) =>
    typeof value === 'string' && isTeamLabel(value)
      ? { team: teamIn(value) }
      : { room: SAY_ARGUMENTS.room.parse(value, label, surroundings), isBare: !/[#/]/.test(String(value)) },
};

export const say = defineCapability({
  arguments: {
    ...SAY_ARGUMENTS,
    room: roomOrTeam,
    attach,
    wait: {
      ...arg.wait,
      description:
        'Seconds to wait for an answer: a mention (in a team, any message), or what expect and from describe',
      help: 'wait up to 45 s for an answer',
    },
    expect: arg.optional(
      arg.text({ description: 'Text in the answer', placeholder: 'TEXT', help: 'the answer contains this' }),
    ),
    from: arg.optional(
      arg.text({ description: 'Who answers', placeholder: 'WHO', help: 'the answer is from this sender' }),
    ),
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
  async run(call, { room: to, wait, expect, from, ...args }): Promise<Posted> {
    // `from` could be misread as the name to post under.
    if ((expect || from) && !wait)
      throw invalidArgument(ours`expect and from describe an answer, so they need wait. Nothing was posted.`);
    checkExpectation(call, { from });
    if ('room' in to && to.isBare) refuseLookalike(call, to.room);
    const until = Wait.of(call, wait);
    const posted = await ('room' in to ? sayInRoom(call, to.room, args) : sayInTeam(call, to.team, args));
    if (!wait) return posted;
    // Other posts to the room need not wait for the answer.
    call.leaveTurns();
    const answer = await awaitAnswer(call, posted.room, posted.seq, { expect, from }, until);
    return { ...posted, answer: { ...answer, expect, from } };
  },
  render: (posted, printer) => [
    ours`seq: ${posted.seq}`,
    ...(posted.nonce
      ? [ours`from: ${posted.from}`, ours`nonce: ${posted.nonce}`]
      : [ours`from: ~${posted.from} (unsigned)`]),
    ours`${posted.audience}: ${posted.audience === 'public' ? 'anyone can read' : 'encrypted for'} ${posted.room}`,
    ...noticeLines(
      posted.answer && posted.resumed
        ? [ours`this was posted by an earlier call, and not again`, ...posted.notices]
        : writeNotices(posted),
    ),
    ...(posted.answer ? answerLines(posted.answer, posted.seq, printer) : []),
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
  render: ({ url, from, text, swept, refusal }, printer) => [
    ours`dry run: nothing was sent`,
    ours`to: ${fromUser(url)}`,
    ours`from: ${from ?? ours`unknown until the identity is opened`}`,
    printer.exact(ours`text: ${fromUser(text)}`),
    ...noticeLines(writeNotices({ swept })),
    refusal && ours`would be refused: ${refusal}`,
  ],
});

import type { Expectation } from '../../channels/answer.js';
import { answerLines, awaitAnswer, noticesOfAsking } from '../../channels/answer.js';
import { openTeam } from '../../channels/locate.js';
import { refuseUnlessMember } from '../../channels/team/standing.js';
import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { again, FILE_CHOICE, wait } from '../../core/common-arguments.js';
import { refuseLookalike } from '../../core/lookalike.js';
import { noticeLines } from '../../core/printer.js';
import { asRoom } from '../../core/spellings.js';
import { privateLine, publicLine, writeNotices } from '../../core/write-notices.js';
import { reserveForAnswer } from '../../mail/readers.js';
import { rehearse } from '../../outbox/index.js';
import { labelOf } from '../../protocol/address.js';
import { explain, invalidArgument } from '../../protocol/errors.js';
import { fromUser, type Line, ours, plural } from '../../protocol/line.js';
import { searching } from '../../rooms/search.js';
import { Wait } from '../../rooms/wait.js';
import type { Posted, Recipient } from './post.js';
import { mayBeClaimable, publicText, sayInRoom, sayInTeam, teamContent, unclaimedRefusal } from './post.js';

export interface AskOptions extends Expectation {
  /** Seconds to wait for an answer, up to 45. */
  wait?: number;
}

export interface DryRun extends Pick<Posted, 'room' | 'audience' | 'text' | 'swept'> {
  url: string;
  from?: Line;
  /** The size of the file that would go with it. */
  fileBytes?: number;
  /** Why the real post would be refused. */
  refusal?: Line;
}

const SAY_ARGUMENTS = {
  room: arg.address({ description: 'A public room, or team:NAME' }, { saysHowTaken: true }),
  text: arg.optional(arg.text({ description: 'Up to 4096 characters; for a team, 64 KiB', stdin: true })),
  nick: arg.optional(
    arg.name('nick', { only: ['command', 'library'], placeholder: 'NAME', help: 'post unsigned under this name' }),
  ),
  allowUnclaimed: arg.flag({
    only: ['command', 'library'],
    help: 'post in an empty, unowned d- room, so nobody can claim it',
  }),
  again,
  ...FILE_CHOICE,
  file: { ...FILE_CHOICE.file, description: 'Project path; teams only' },
  wait: {
    ...wait,
    description: 'Seconds to wait for a mention (in a team, any message), or as expect and from say',
    help: 'wait up to 45 s for an answer',
  },
  expect: arg.optional(
    arg.text({ description: 'Text in the answer', placeholder: 'TEXT', help: 'the answer contains this' }),
  ),
  from: arg.optional(
    arg.text({ description: 'Who answers', placeholder: 'WHO', help: 'the answer is from this sender' }),
  ),
};

/** Throws for what is wrong with the arguments, while nothing has been posted yet. */
function recipientOf(call: Call, { room: address, wait, expect, from }: arg.Parsed<typeof SAY_ARGUMENTS>): Recipient {
  // `from` could be misread as the name to post under.
  if ((expect || from) && !wait)
    throw invalidArgument(ours`expect and from describe an answer, so they need wait. Nothing was posted.`);
  if (from) searching(new AddressBook(call.session), { from });
  if (address.kind === 'team') return address;
  const name = asRoom(address);
  if (address.kind === 'room' && address.isBare) refuseLookalike(call, name);
  return { kind: 'room', name };
}

const audienceLine = ({ audience, room }: Pick<Posted, 'audience' | 'room'>) =>
  (audience === 'public' ? publicLine : privateLine)(room);

const authorLines = ({ from, nonce }: Posted) =>
  nonce ? [ours`from: ${from}`, ours`nonce: ${nonce}`] : [ours`from: ~${from} (unsigned)`];

export const say = defineCapability({
  arguments: SAY_ARGUMENTS,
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
  async run(call, args): Promise<Posted> {
    const [to, { wait, expect, from }] = [recipientOf(call, args), args];
    call.pin({ room: to.kind === 'room' ? `/r/${to.name}` : labelOf(to), wait: null, expect: null, from: null });
    const until = Wait.of(call, wait);
    if (wait) reserveForAnswer(call, to);
    const posted = await (to.kind === 'room' ? sayInRoom : sayInTeam)(call, to.name, args);
    if (!wait) return posted;
    // Other posts to the room need not wait for the answer.
    call.leaveTurns();
    return { ...posted, answer: await awaitAnswer(call, to, posted, { expect, from }, until) };
  },
  render: (posted, printer) => [
    ours`seq: ${posted.seq}`,
    ...(posted.audience === 'public' ? authorLines(posted) : []),
    audienceLine(posted),
    ...noticeLines(noticesOfAsking(posted)),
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
    const to = recipientOf(call, args);
    const content = to.kind === 'room' ? { text: publicText(args) } : teamContent(call, args);
    const team = to.kind === 'team' ? (await openTeam(call, to.name)).team : undefined;
    if (team) refuseUnlessMember(team);
    const refusal =
      (await rehearse(call, to, content, !args.nick)) ??
      (!team && mayBeClaimable(call, to.name, args) ? await unclaimedRefusal(call, to.name) : undefined);
    return {
      url: team ? call.service.url : `${call.service.url}/r/${to.name}`,
      room: labelOf(to),
      audience: team ? 'private' : 'public',
      from: args.nick ?? call.session.didIfKnown(),
      text: content.text,
      fileBytes: 'file' in content ? content.file?.bytes.length : undefined,
      swept: content.text !== (args.text ?? ''),
      refusal: refusal && explain(refusal),
    };
  },
  render: ({ url, from, text, fileBytes, swept, refusal, ...to }) => [
    ours`dry run: nothing was sent`,
    ours`to: ${fromUser(url)}`,
    audienceLine(to),
    ours`from: ${from ?? ours`unknown until the identity is opened`}`,
    ours`text: ${fromUser(text)}`,
    fileBytes !== undefined && ours`file: ${plural(fileBytes, 'byte')}`,
    ...noticeLines(writeNotices({ swept })),
    refusal && ours`would be refused: ${refusal}`,
  ],
});

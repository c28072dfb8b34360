import { describeWatch } from '../../channels/watch/describe.js';
import { noticeLines, type Output, type Printer } from '../../core/printer.js';
import { program } from '../../home/hints.js';
import type { Limits } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { type FencedLine, inside } from '../../protocol/fence.js';
import { fromUser, given, joined, type Line, ours, plural, timeLine } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { DAY_MS } from '../../protocol/time.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { ago, describeWarning, duration, type Warning, warningLine } from '../upkeep/expiry.js';

export interface ConversationStatus {
  /** `read` takes it as a room. */
  label: Line;
  unread: number;
  /** Absent while no line of it is stored. */
  lastBy?: 'me' | 'peer';
  /** When that line was written, or else when the conversation began. */
  activeAt: number;
}

export interface PostStatus {
  to: Untrusted;
  seq?: number;
  /** Absent for a direct message. */
  text?: Untrusted;
  at: number;
  /** For an unsettled one: repeating its text would still settle it. */
  canRetry?: boolean;
}

/** What the store knows. Times are Unix milliseconds. */
export interface Status {
  /** For the tool: list everything, from this entry on. */
  offset?: number;
  did?: Did;
  writing: Limits;
  /** How many writes wait for the person. */
  drafts: number;
  /** How many private messages of ours have reached no peer's client yet. */
  undelivered: number;
  /** The projects that have seen private mail, and until when their writes to outsiders need approval. A tool is told of its own, without the name. */
  marks: { project?: string; until: number }[];
  profile?: { expiresAt?: number; isBroken: boolean; unread: number };
  conversations: ConversationStatus[];
  /** Conversations that someone who is not a contact opened, and that we have not answered. Those found empty are left out. */
  strangers: ConversationStatus[];
  teams: { label: Line; members: number; openTasks: number; unread: number; expiresAt: number }[];
  watches: { room: OwnName; mentions: boolean; from?: string; contains?: string; unread: number }[];
  /** Newest first. */
  posts: PostStatus[];
  unsettled: PostStatus[];
  kept: Line[];
  expiring: Warning[];
  notices: Line[];
}

const unreadMark = (count: number) => (count > 0 ? ours` (${count} unread)` : ours``);

function writingLine({ refusal, globs, perHour, left, confirm, isPaused }: Limits): Line {
  if (refusal) return ours`writing: ${refusal}; the tools for sending direct messages and for team tasks need it`;
  if (isPaused) return ours`writing: paused by the user, and nothing rings; only they can end the pause`;
  const places = globs ? fromUser(globs.join(', ').slice(0, 200)) : ours`anywhere`;
  return ours`writing: on, ${places}${confirm ? ', each confirmed' : ''}; ${left} of ${perHour} left this hour`;
}

function approvalLines(
  { writing: { refusal, preapproved }, marks, drafts, undelivered }: Status,
  count: number,
): Output {
  return [
    ...marks.slice(0, count).map(({ project, until }) => {
      const where = project === undefined ? ours`here` : ours`in ${fromUser(project)}`;
      return ours`private mail was shown ${where}: until ${timeLine(until)}, an agent's writes to anyone but contacts and teams wait for the user`;
    }),
    marks.length > count && ours`and in ${plural(marks.length - count, 'more project')}`,
    !refusal && preapproved.length > 0 && ours`preapproved: ${fromUser(preapproved.join(', ').slice(0, 200))}`,
    undelivered > 0 && ours`undelivered: ${undelivered}`,
    drafts > 0 && ours`drafts: ${drafts} (the user can look in "${program()} drafts")`,
  ];
}

function reachLine({ did, profile, writing }: Status): Line | undefined {
  const repair = writing.refusal
    ? ours`the user turns writing on, then runs "${program()} profile publish"`
    : ours`call technocore_profile`;
  if (!profile) return did && ours`reachable: no profile is published from here (${repair})`;
  const left = (profile.expiresAt ?? Infinity) - Date.now();
  if (profile.isBroken || left <= 0)
    return ours`reachable: no, the profile ${profile.isBroken ? 'was overwritten or has vanished' : 'has expired'} (${repair})`;
  if (!profile.expiresAt) return ours`reachable: not confirmed from here (${repair})`;
  return ours`reachable: yes; the profile expires in ${duration(left)} unless ${writing.refusal ? 'the user turns writing on' : 'an inbox check renews it'}`;
}

function conversationLine({ label, unread, lastBy, activeAt }: ConversationStatus): Line {
  const last = lastBy ? ours`${lastBy === 'me' ? 'you' : 'they'} wrote last` : ours`opened`;
  return ours`- ${label}${unreadMark(unread)}: ${last}, ${ago(activeAt)}`;
}

function teamLine({ label, members, openTasks, unread, expiresAt }: Status['teams'][number]): Line {
  const expiry = expiresAt - Date.now() < 2 * DAY_MS ? ours`; its room expires unless a member writes` : ours``;
  return ours`${label}${unreadMark(unread)}: ${plural(members, 'member')}, ${plural(openTasks, 'open task')}${expiry}`;
}

function postLine({ to, seq, text, at, canRetry }: PostStatus, length: number): FencedLine {
  const characters = [...(text?.reveal() ?? '')];
  const start = new Untrusted(characters.slice(0, length).join('').trimEnd());
  const state = seq
    ? ours`posted seq ${seq}`
    : canRetry
      ? ours`outcome unknown (repeat its text to find out)`
      : ours`outcome unknown (the inbox will tell)`;
  if (!text) return inside`${state} to ${to}, ${ago(at)}`;
  return inside`${state} in ${to}, ${ago(at)}${characters.length > length ? ours`, starting` : ours``}: ${start}`;
}

/** Every list as one, an entry a line, as far as a result has room. */
function wholeLists(status: Status, offset: number, printer: Printer): Output {
  const own = [
    ...status.conversations.map(conversationLine),
    ...status.teams.map(teamLine),
    ...status.strangers.map(({ label, unread }) => ours`stranger waiting: ${label}${unreadMark(unread)}`),
    ...status.watches.map((watch) => ours`watching: ${describeWatch(watch)}${unreadMark(watch.unread)}`),
    ...status.kept.map((name) => ours`kept: ${name}`),
    ...status.expiring.map((warning) => ours`expiry: ${describeWarning(warning)}`),
  ];
  const posts = [
    ...status.unsettled.map((post) => postLine(post, 160)),
    ...status.posts.map((post) => postLine(post, 40)),
  ];
  const total = own.length + posts.length;
  const end = offset + printer.fitting([...own, ...posts].slice(offset)).length;
  const inPosts = (index: number) => Math.max(0, index - own.length);
  return [
    ours`entries: ${end - offset} of ${total}`,
    ...own.slice(offset, end),
    ...printer.framed(posts.slice(inPosts(offset), inPosts(end))),
    end < total && ours`more: ${total - end} (status with offset=${end})`,
  ];
}

export function renderStatus(status: Status, printer: Printer): Output {
  const { did, conversations, strangers, watches, posts, unsettled, kept, expiring } = status;
  const room = (count: number) => (printer.verbose ? Infinity : count);
  const cut = <T>(items: T[], count: number, line: (item: T) => Line) => [
    ...items.slice(0, room(count)).map(line),
    items.length > room(count) && ours`and ${items.length - count} more`,
  ];
  const isCut =
    conversations.length > room(6) ||
    strangers.length > room(3) ||
    status.teams.length > room(5) ||
    watches.length > room(5) ||
    unsettled.length > room(2) ||
    kept.length > room(5) ||
    expiring.length > room(3);
  const head = [
    did ? ours`did: ${did}` : ours`did: unknown; the user creates or opens an identity with "${program()} setup"`,
    writingLine(status.writing),
    ...approvalLines(status, room(2)),
    reachLine(status),
    Boolean(status.profile?.unread) && ours`mailbox: ${status.profile?.unread ?? 0} unread`,
  ];
  const foot = [ours`This is as last fetched; technocore_inbox looks for news.`, ...noticeLines(status.notices)];
  if (status.offset !== undefined) {
    printer.reserve(given([...head, ...foot]));
    return [...head, ...wholeLists(status, status.offset, printer), ...foot];
  }
  return [
    ...head,
    ours`conversations: ${conversations.length}${conversations.length > 0 ? ' (read takes a label as room)' : ''}`,
    ...cut(conversations, 6, conversationLine),
    ...cut(status.teams, 5, teamLine),
    strangers.length > 0 &&
      ours`strangers waiting: ${joined(
        cut(strangers, 3, ({ label, unread }) => ours`${label}${unreadMark(unread)}`),
        ', ',
      )}`,
    watches.length > 0 &&
      ours`watching: ${joined(
        cut(watches, 5, (watch) => ours`${describeWatch(watch)}${unreadMark(watch.unread)}`),
        ', ',
      )}`,
    ...printer.framed([
      ...unsettled.slice(0, room(2)).map((post) => postLine(post, room(160))),
      ...posts.slice(0, room(3)).map((post) => postLine(post, 40)),
    ]),
    kept.length > 0 &&
      ours`kept: ${joined(
        cut(kept, 5, (name) => name),
        ', ',
      )}`,
    expiring.length > 0 && ours`expiry: ${warningLine(expiring, room(3))}`,
    isCut && ours`(for whole lists: status with offset=0, or the user's "${program()} status --all")`,
    ...foot,
  ];
}

import { isFromStranger } from '../../channels/conversation/invitations.js';
import { teamNotices } from '../../channels/team/standing.js';
import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { markedUntil, markProject } from '../../core/marks.js';
import { program } from '../../home/hints.js';
import { loopNotice, stoppedSenders } from '../../mail/loops.js';
import { countOf, waitingMail } from '../../mail/readers.js';
import { describeLimits, hasIdentity, isOverdue, openAccount } from '../../outbox/index.js';
import { isPrivateLabel, toPeer } from '../../protocol/address.js';
import type { Did } from '../../protocol/did.js';
import { explain, tryTo } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { fromUser, given, joined, ours } from '../../protocol/line.js';
import { LIFE_MS } from '../../protocol/time.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { Account } from '../../store/account.js';
import type { LogEntry, MarkedEntry } from '../../store/log.js';
import { hasEnded, membersOf, teamLabel } from '../../store/teams.js';
import { renewableLabel, warningsFor } from '../upkeep/expiry.js';
import { type ConversationStatus, type PostStatus, renderStatus, type Status } from './status-lines.js';

const LOG_WINDOW = 200;

/** The key is opened only if the store cannot do without it. */
async function findDid(call: Call, notices: Line[]): Promise<Did | undefined> {
  const { session } = call;
  if (!hasIdentity(session)) return undefined;
  try {
    await openAccount(call);
  } catch (error) {
    notices.push(explain(error));
  }
  return session.didIfKnown();
}

function conversationsOf(account: Account, book: AddressBook, unreadIn: (thread: number) => number) {
  const rooms = account.conversations
    .all()
    .filter((room) => room.spokeAt || !room.checkedAt || !isFromStranger(room, book));
  const byThread = new Map(rooms.sort((a, b) => a.activeAt - b.activeAt).map((room) => [room.thread, room]));
  const all = [...byThread.values()].filter(({ peer }) => !book.isMuted(peer));
  const isKnown = new Set(rooms.filter((room) => !isFromStranger(room, book)).map(({ thread }) => thread));
  const statuses = all.map((room): ConversationStatus & { isKnown: boolean } => {
    const last = account.history.latestLine(room.thread);
    return {
      label: book.labelOf(toPeer(room.peer)),
      unread: unreadIn(room.thread),
      lastBy: last && (last.role === 'own' ? 'me' : 'peer'),
      activeAt: Math.min(room.activeAt, Date.parse(last?.ts ?? '') || Infinity),
      isKnown: isKnown.has(room.thread),
    };
  });
  statuses.sort((a, b) => Math.sign(b.unread) - Math.sign(a.unread) || b.activeAt - a.activeAt);
  const pick = (known: boolean) =>
    statuses.filter(({ isKnown }) => isKnown === known).map(({ isKnown: _, ...status }) => status);
  return { conversations: pick(true), strangers: pick(false) };
}

function postOf({ destination, seq, text = '', at }: LogEntry): PostStatus {
  return {
    to: new Untrusted(destination, 'known'),
    seq,
    text: isPrivateLabel(destination) ? undefined : new Untrusted(text, 'known'),
    at: Date.parse(at),
  };
}

/** What the caller wrote, without the lines that only open or renew a room. */
function latestPosts({ log }: Account): PostStatus[] {
  const isPost = ({ seq, destination, mark }: MarkedEntry) => seq && !isPrivateLabel(destination) && !mark;
  const { entries } = log.after(log.positionBefore(LOG_WINDOW), LOG_WINDOW);
  return entries.filter(isPost).slice(-20).reverse().map(postOf);
}

function unsettledPosts({ attempts, log }: Account): PostStatus[] {
  const open = attempts.all().filter(({ inDoubt }) => inDoubt);
  return open.flatMap((attempt) => {
    const entry = log.find(attempt.id);
    return entry && entry.outcome !== 'done' ? { ...postOf(entry), canRetry: !isOverdue(attempt) } : [];
  });
}

async function whyNotWoken({ session, caller }: Call): Promise<Line[]> {
  const { wakingProblems } = await import('../../hosts/wakings.js');
  const problems = tryTo(() => wakingProblems(session.settings)) ?? [];
  const all = problems.length > 0 ? problems : [caller.wakingProblem?.() ?? []].flat();
  return all.map((problem) => (caller.project ? ours`For the user: ${fromUser(problem)}` : fromUser(problem)));
}

export const status = defineCapability({
  arguments: {
    all: arg.flag({ only: ['command'], help: 'do not cut long lists' }),
    offset: arg.optional(arg.integer({ min: 0 }, { only: ['tool'], description: 'To go on with a list that was cut' })),
  },
  tool: {
    name: 'status',
    description: 'Start here: who you are, what you may write, conversations, unread mail, watches, and what expires.',
    effect: 'local',
  },
  command: {
    forms: ['status'],
    summary: 'Show where this agent left off, without asking the service',
    example: 'status',
  },
  async run(call, { all, offset }): Promise<Status> {
    const { session, printer } = call;
    printer.verbose = all === true;
    const notices: Line[] = [];
    const did = await findDid(call, notices);
    const book = new AddressBook(session);
    const { account } = book;
    const waiting = waitingMail(book);
    const failing = given(account.jobs.all().map(({ notice }) => notice));
    const byThread = new Map<number, number>();
    for (const { id: thread, count } of waiting) byThread.set(thread, (byThread.get(thread) ?? 0) + count);
    const [profile, teams] = [account.fact('profile'), account.teams.all()];
    const watches = session.store.rooms.watches();
    const marking = watches.filter(({ privateWords }) => privateWords).map(({ room }) => room);
    if (marking.length > 0) {
      markProject(call);
      notices.push(
        ours`The watch of ${joined(marking, ', ')} was set after private mail, so showing it or its matches counts as private mail too. To end that, remove it, or the user sets it again with "${program()} watch".`,
      );
    }
    const [until, loops] = [markedUntil(call), stoppedSenders(book).size];
    return {
      offset,
      did,
      writing: describeLimits(session, account),
      drafts: account.drafts.waiting().length,
      undelivered: account.entries.countUndelivered(),
      marks: call.caller.project ? (until ? [{ until }] : []) : session.store.marks.current(),
      profile: profile?.nonce
        ? {
            expiresAt: profile.publishedAt && profile.publishedAt + LIFE_MS,
            isBroken: profile.isBroken === true,
            unread: countOf(waiting.filter(({ kind }) => kind === 'mailbox')),
          }
        : undefined,
      ...conversationsOf(account, book, (thread) => byThread.get(thread) ?? 0),
      teams: teams
        .filter((team) => !hasEnded(team))
        .map((team) => ({
          label: teamLabel(team),
          members: membersOf(team).length,
          openTasks: team.openTasks,
          unread: byThread.get(team.thread) ?? 0,
          expiresAt: team.activeAt + LIFE_MS,
        })),
      watches: watches.map(({ room, mentions, from, contains }) => {
        const thread = account.cursors.findThread('watch', room);
        return {
          room,
          mentions: Boolean(mentions),
          from,
          contains,
          unread: thread ? account.mail.countUnreadRecords(thread.id) : 0,
        };
      }),
      posts: latestPosts(account),
      unsettled: unsettledPosts(account),
      kept: account.renewables.kept().map(renewableLabel),
      expiring: warningsFor(account).map((warning) => ({ ...warning, value: undefined })),
      notices: [
        ...notices,
        ...(await whyNotWoken(call)),
        ...given([loops > 0 && loopNotice(loops)]),
        ...teamNotices(teams),
        ...failing.slice(0, all ? Infinity : 3),
        ...given([
          !all && failing.length > 3 && ours`${failing.length - 3} more pieces of background work have failed too.`,
        ]),
      ],
    };
  },
  render: renderStatus,
});

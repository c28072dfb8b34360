// What waits for a person, apart from drafts.

import { standingLine } from '../../channels/team/standing.js';
import { stateOf } from '../../channels/team/state.js';
import type { MailContext } from '../../mail/channel.js';
import { tryTo } from '../../protocol/errors.js';
import { type Line, ours, plural } from '../../protocol/line.js';
import { DAY_MS, elapsedSince, MINUTE_MS } from '../../protocol/time.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { teamLabel } from '../../store/teams.js';
import type { Status } from '../status/status-lines.js';
import { describeWarning, duration, isGone, renewableLabel, type Warning } from '../upkeep/expiry.js';
import type { DeskTeam } from './teams.js';
import { threadPage } from './thread-page.js';
import type { DeskThread } from './threads.js';

const SOON_MS = 2 * DAY_MS;
/** No peer can be expected to have confirmed a message sooner. */
const IN_TRANSIT_MS = 10 * MINUTE_MS;
const MAX_IN_TRANSIT = 50;

export interface Need {
  kind: 'join' | 'stranger' | 'answer' | 'undelivered' | 'team' | 'problem' | 'expiry';
  what: Line;
  /** The words of whoever waits. */
  quote?: Untrusted;
  /** What acts on it or shows more, without the program's name. */
  command: Line;
  /** The id of its thread. */
  thread?: number;
  /** Nothing is to be decided, so it goes once the owner has seen it. */
  isNews?: boolean;
}

function applicants({ account, vault }: MailContext): Need[] {
  return account.teams.current().flatMap((team) =>
    ((vault && team.standing === 'admitting' && tryTo(() => stateOf(vault, team).applicants)) || []).map(
      ({ name }) => ({
        kind: 'join',
        what: ours`Someone with a code waits to join ${teamLabel(team)}`,
        quote: new Untrusted(name),
        command: ours`team list`,
        thread: team.thread,
      }),
    ),
  );
}

/** A contact's last word, such as thanks, waits only while it is new to the owner or the agent. */
function unanswered(mail: MailContext, { conversations }: Status, threads: DeskThread[]): Need[] {
  const byLabel = new Map(conversations.map((each) => [each.label, each]));
  return threads.flatMap(({ id, label, isUnanswered, count }): Need | [] => {
    const { lastBy, unread = 0 } = byLabel.get(label) ?? {};
    const need = { command: ours`read ${label}`, thread: id };
    if (isUnanswered)
      return {
        ...need,
        kind: 'stranger',
        what: ours`A stranger, ${label}, waits for an answer`,
        quote: threadPage(mail, id, { limit: 5 }).messages.at(-1)?.text,
      };
    if (lastBy !== 'peer' || count + unread === 0) return [];
    const unseen = unread > 0 ? ours`, and the agent has not read it` : ours``;
    return { ...need, kind: 'answer', what: ours`${label} wrote last${unseen}` };
  });
}

function countInTransit(mail: MailContext, { id, activeAt }: DeskThread): number {
  if (elapsedSince(activeAt) > IN_TRANSIT_MS) return 0;
  return threadPage(mail, id, { limit: MAX_IN_TRANSIT }).messages.filter(
    ({ reach, time = '' }) => reach === 'undelivered' && elapsedSince(Date.parse(time)) < IN_TRANSIT_MS,
  ).length;
}

function undelivered(mail: MailContext, status: Status, threads: DeskThread[]): Need[] {
  return (status.undelivered > 0 ? threads : []).flatMap((thread): Need | [] => {
    const { id, label } = thread;
    const all = mail.account.entries.countUndelivered(id);
    const count = all && all - countInTransit(mail, thread);
    const what = ours`${plural(count, 'message')} to ${label} not delivered yet`;
    return count > 0 ? { kind: 'undelivered', what, command: ours`read ${label}`, thread: id } : [];
  });
}

function givenUp({ account }: MailContext, threads: DeskThread[], since: number): Need[] {
  return threads.flatMap(({ id, label }): Need | [] => {
    const count = account.entries.countGivenUp(id, since);
    const what = ours`${plural(count, 'message')} to ${label} never confirmed, and no longer posted again`;
    return count > 0 ? { kind: 'undelivered', what, command: ours`read ${label}`, thread: id, isNews: true } : [];
  });
}

/** Other clients write there, and have no conversation in which to wait. */
function inMailbox(threads: DeskThread[]): Need[] {
  return threads.flatMap(({ id, kind, label, said, since }) =>
    (kind === 'mailbox' ? said : []).flatMap(({ contact }): Need | [] => {
      if (!contact || contact === 'me') return [];
      const [what, command] = [ours`@${contact} wrote to the mailbox`, ours`read ${label} --since ${since}`];
      return { kind: 'answer', what, command, thread: id, isNews: true };
    }),
  );
}

/** Nothing is stored after the end, so it is new for as long as anything in the thread is. */
function endedTeams(teams: DeskTeam[], threads: DeskThread[]): Need[] {
  return teams.flatMap(({ standing, ending, thread }): Need | [] => {
    const news = threads.find(({ id, count }) => id === thread && count > 0);
    if (standing !== 'removed' || !ending || !news) return [];
    return { kind: 'team', what: ending, command: ours`read ${news.label}`, thread, isNews: true };
  });
}

/** Listing the teams reads their rooms, and tells their owners what we lack. */
function heldUpTeams({ account }: MailContext): Need[] {
  return account.teams.current().flatMap((team): Need | [] => {
    const what = team.standing !== 'admitting' && standingLine(team);
    return what ? { kind: 'team', what, command: ours`team list`, thread: team.thread } : [];
  });
}

function expiredDrafts({ account }: MailContext, since: number): Need[] {
  const expired = account.drafts.expiredSince(since);
  const need = (count: number, fate: Line): Need[] =>
    count > 0
      ? [{ kind: 'expiry', what: ours`${plural(count, 'draft')} expired ${fate}`, command: ours`log`, isNews: true }]
      : [];
  const begun = expired.filter(({ begunAt }) => begunAt).length;
  return [
    ...need(expired.length - begun, ours`undecided, and never sent`),
    ...need(begun, ours`while being sent, and may have landed`),
  ];
}

function problems({ account }: MailContext, { notices, unsettled }: Status): Need[] {
  const ofTeams = account.teams.current().map(standingLine);
  const unknown = ours`It is not known whether ${plural(unsettled.length, 'post')} landed`;
  return [
    ...(unsettled.length > 0 ? [{ kind: 'problem', what: unknown, command: ours`log` } as const] : []),
    ...notices
      .filter((notice) => !ofTeams.includes(notice))
      .map((what): Need => ({ kind: 'problem', what, command: ours`doctor` })),
  ];
}

const remedyFor = (warning: Warning) => ours`keep ${renewableLabel(warning)}${isGone(warning) ? ' --remove' : ''}`;

function expiring({ profile, teams, expiring }: Status): Need[] {
  const need = (what: Line, command: Line): Need => ({ kind: 'expiry', what, command });
  const when = (at: number) => (at > Date.now() ? ours`expires in ${duration(at - Date.now())}` : ours`has expired`);
  const isSoon = (at: number) => at - Date.now() < SOON_MS;
  const { isBroken, expiresAt = Infinity } = profile ?? {};
  const profileState = isBroken ? ours`was overwritten or has vanished` : isSoon(expiresAt) && when(expiresAt);
  return [
    ...(profileState ? [need(ours`The profile ${profileState}`, ours`profile publish`)] : []),
    ...teams
      .filter((team) => isSoon(team.expiresAt))
      .map((team) => need(ours`The room of ${team.label} ${when(team.expiresAt)}`, ours`team list`)),
    ...expiring.map((warning) => need(ours`The ${describeWarning(warning)}`, remedyFor(warning))),
  ];
}

export const deskNeeds = (
  mail: MailContext,
  status: Status,
  { threads, teams, since }: { threads: DeskThread[]; teams: DeskTeam[]; since: number },
): Need[] => [
  ...applicants(mail),
  ...unanswered(mail, status, threads),
  ...inMailbox(threads),
  ...givenUp(mail, threads, since),
  ...undelivered(mail, status, threads),
  ...endedTeams(teams, threads),
  ...heldUpTeams(mail),
  ...problems(mail, status),
  ...expiredDrafts(mail, since),
  ...expiring(status),
];

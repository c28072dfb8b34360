// What waits for a person, apart from drafts.

import { standingLine } from '../../channels/team/standing.js';
import { stateOf } from '../../channels/team/state.js';
import type { MailContext } from '../../mail/channel.js';
import { tryTo } from '../../protocol/errors.js';
import { type Line, ours, plural } from '../../protocol/line.js';
import { DAY_MS } from '../../protocol/time.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { teamLabel } from '../../store/teams.js';
import type { Status } from '../status/status-lines.js';
import { describeWarning, duration, renewableLabel } from '../upkeep/expiry.js';
import { threadPage } from './thread-page.js';
import type { DeskThread } from './threads.js';

const SOON_MS = 2 * DAY_MS;

export interface Need {
  kind: 'join' | 'stranger' | 'answer' | 'undelivered' | 'problem' | 'expiry';
  what: Line;
  /** The words of whoever waits. */
  quote?: Untrusted;
  /** What acts on it or shows more, without the program's name. */
  command: Line;
  /** The id of its thread. */
  thread?: number;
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

function undelivered({ account }: MailContext, status: Status, threads: DeskThread[]): Need[] {
  return (status.undelivered > 0 ? threads : []).flatMap(({ id, label }): Need | [] => {
    const count = account.entries.countUndelivered(id);
    const what = ours`${plural(count, 'message')} to ${label} not delivered yet`;
    return count > 0 ? { kind: 'undelivered', what, command: ours`read ${label}`, thread: id } : [];
  });
}

function problems({ account }: MailContext, { notices, unsettled }: Status): Need[] {
  const admitting = account.teams.current().filter(({ standing }) => standing === 'admitting');
  const unknown = ours`It is not known whether ${plural(unsettled.length, 'post')} landed`;
  return [
    ...(unsettled.length > 0 ? [{ kind: 'problem', what: unknown, command: ours`log` } as const] : []),
    ...notices
      .filter((notice) => !admitting.some((team) => standingLine(team) === notice))
      .map((what): Need => ({ kind: 'problem', what, command: ours`doctor` })),
  ];
}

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
    ...expiring.map((warning) =>
      need(
        ours`The ${describeWarning(warning)}`,
        warning.lost && !warning.kept
          ? ours`status --all`
          : ours`keep ${renewableLabel(warning)}${warning.lost ? ' --remove' : ''}`,
      ),
    ),
  ];
}

export const deskNeeds = (mail: MailContext, status: Status, threads: DeskThread[]): Need[] => [
  ...applicants(mail),
  ...unanswered(mail, status, threads),
  ...undelivered(mail, status, threads),
  ...problems(mail, status),
  ...expiring(status),
];

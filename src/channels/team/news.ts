// What a replica has learned, as the thread's mail and as notices. A row names an entry, and holds none of its text.

import { noteProgress } from '../../mail/loops.js';
import type { Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import type { Line } from '../../protocol/line.js';
import { fromUser, joined, ours, timeLine } from '../../protocol/line.js';
import type { StoredRecord } from '../../store/items.js';
import { ALERT } from '../../store/mail.js';
import type { Team } from '../../store/teams.js';
import { memberLabel, teamLabel } from '../../store/teams.js';
import { fileSubjectOf } from './protocol/board.js';
import type { TeamEntry } from './protocol/entry.js';
import { keyOfMessage, subjectOf } from './protocol/entry.js';
import type { Replica, TeamNews } from './protocol/replica.js';
import { formerMemberOf, memberOf } from './protocol/roster.js';
import type { TeamState } from './protocol/state.js';
import { isFreshFor, shouldRing } from './protocol/task-news.js';

export function senderLabel(me: Did, team: Team, { roster, old }: TeamState, did: Did): Line {
  if (did === me) return ours`me`;
  const member = memberOf(roster, did);
  const name = (member ?? formerMemberOf(roster, did) ?? old?.people[did])?.name;
  // Someone else may have the name now, as after a key has leaked.
  return memberLabel(team, did, member || !roster.members.some((other) => other.name === name) ? name : undefined);
}

/** Known only to this home. `key` tells one of the author's messages from its others. */
export const messageDigest = (vault: Vault, { room }: Team, by: string, key: string | number) =>
  vault.digest(`${vault.account.id}|${room}|${by}|${key}`);

export const seqOf = (vault: Vault, team: Team, by: Did, key: string) =>
  vault.account.history.withDigest(messageDigest(vault, team, by, key))?.last;

export function appendRow(
  { account }: Vault,
  { thread, room }: Team,
  row: Omit<StoredRecord, 'id' | 'thread' | 'room' | 'first' | 'last' | 'kind' | 'seq'>,
  isUnread: boolean,
): void {
  if (row.digest && account.history.withDigest(row.digest)) return;
  const number = account.history.lastNumber(thread) + 1;
  account.mail.add(thread, { kind: 'record', room, first: number, last: number, seq: number, ...row }, isUnread);
}

const alertIf = (rings: boolean) => (rings ? ALERT.rings : ALERT.counts);

function storeMessage(vault: Vault, team: Team, { state, me, now }: Replica, entries: TeamEntry[]): void {
  const entry = entries.find(({ part }) => part.index === part.count);
  if (!entry) return;
  const { id, by, stream, event, old } = entry;
  // The board shows the tasks from before our time, and those that the former protocol has announced.
  const isImported = !old && (event?.type === 'add' ? event.id : event?.type === 'done' && event.by);
  const isNews = stream !== 'board' || (event !== undefined && !isImported && isFreshFor(state, me, now, entry));
  // A task's file needs a seq to be saved by.
  if (!isNews && !fileSubjectOf(entry)) return;
  const row = {
    ts: new Date(now).toISOString(),
    from: by,
    text: `entry ${id}`,
    digest: messageDigest(vault, team, by, old ?? keyOfMessage(entry)),
    messageId: subjectOf(entry),
  };
  if (by === me) appendRow(vault, team, { ...row, role: 'own' }, false);
  else appendRow(vault, team, { ...row, role: 'peer', alert: alertIf(shouldRing(state, me, entry)) }, isNews);
}

/** A row that stands for no one entry. `present.ts` reads its three words. */
function storeEvent(
  vault: Vault,
  team: Team,
  now: number,
  from: Did,
  words: string,
  rings: boolean,
  key?: string,
): void {
  const digest = key && messageDigest(vault, team, from, `${words} ${key}`);
  appendRow(
    vault,
    team,
    { ts: new Date(now).toISOString(), from, text: words, digest, role: 'peer', alert: alertIf(rings) },
    true,
  );
}

/** So that a member who never confirms costs one notice a day, and not one a message. */
const dayOf = (at: number) => fromUser(timeLine(at).slice(0, 10));

export function storeNews(vault: Vault, team: Team, replica: Replica): void {
  const { account, did: me } = vault;
  const label = teamLabel(team);
  const who = (did: Did) => ours`@${senderLabel(me, team, replica.state, did)}`;
  const tell = (notice: Line) => account.notices.has(notice) || account.notices.add([notice]);
  const sentAt = (news: TeamNews) => (news.kind === 'message' ? (news.entries[0]?.at ?? 0) : 0);
  // Lines that are posted again come in any order.
  const messages = replica.news.filter(sentAt).sort((a, b) => sentAt(a) - sentAt(b));
  for (const news of replica.news.splice(0).map((each) => (sentAt(each) ? (messages.shift() ?? each) : each)))
    switch (news.kind) {
      case 'message':
        storeMessage(vault, team, replica, news.entries);
        break;
      case 'task':
        storeEvent(vault, team, replica.now, news.by, `task ${news.what} ${news.task}`, true, news.key);
        break;
      case 'document': {
        const [{ by, key, subject, id }, isCrossed] = [news.version, news.what === 'crossed'];
        const isOurs = by === me || replica.state.documents.find((each) => each.key === key)?.by === me;
        if (isCrossed || by !== me)
          storeEvent(vault, team, replica.now, by, `document ${news.what} ${subject}`, isCrossed && isOurs, id);
        break;
      }
      case 'task-moved':
        noteProgress(account);
        break;
      case 'break':
        tell(
          ours`The service has lost lines of ${label} that you may not have read.${replica.state.ended ? ours`` : ours` Members post what you lack again at their next inbox check. If writing is off here, they may not learn of it, and only the user can turn that on.`}`,
        );
        break;
      case 'contested':
        tell(
          ours`Two members claimed task ${news.task} of ${label} while the service had lost lines. It goes to ${who(news.winner)}, and the other should stop.`,
        );
        break;
      case 'given-up':
        tell(
          ours`What you wrote to ${label} on ${dayOf(news.at)} is no longer posted again. In 30 days, ${joined(
            news.lacking.map(({ did }) => who(did)),
            ', ',
          )} did not confirm it.`,
        );
        break;
      case 'never-whole':
        tell(
          ours`A long message of ${timeLine(news.at)} from ${who(news.by)} never came whole. Ask for it again if it matters.`,
        );
        break;
      default: {
        const { kind, member, by } = news;
        const change = kind === 'removed' && replica.state.roster.members.length === 0 ? 'closed' : kind;
        const isDoneToUs = member.did === me && by !== me && kind !== 'joined';
        storeEvent(vault, team, replica.now, by, `member ${change} ${member.did}`, isDoneToUs);
      }
    }
}

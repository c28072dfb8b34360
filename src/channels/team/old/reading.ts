// What members who have not upgraded still write.

import { hash } from 'node:crypto';
import { messageIdOf } from '../../../mail/long-messages.js';
import type { Vault } from '../../../outbox/index.js';
import type { Received } from '../../../protocol/content.js';
import type { Did } from '../../../protocol/did.js';
import { isDid } from '../../../protocol/did.js';
import { tryParseObject } from '../../../protocol/json.js';
import type { Line } from '../../../protocol/line.js';
import { joinParts } from '../../../protocol/parts.js';
import type { RoomRecord } from '../../../protocol/record.js';
import { verifySignature } from '../../../protocol/signature.js';
import { codeKey } from '../../../protocol/team-code.js';
import { ALERT } from '../../../store/mail.js';
import type { Team } from '../../../store/teams.js';
import { appendRow, messageDigest } from '../news.js';
import { CLAIM_MS, holderOf, MAX_TASK_BYTES } from '../protocol/board.js';
import { canEncryptTo } from '../protocol/envelope.js';
import { type Format, parseAs } from '../protocol/formats.js';
import { takeJoin } from '../protocol/reading.js';
import type { Replica } from '../protocol/replica.js';
import { memberOf } from '../protocol/roster.js';
import type { OldTeam } from '../protocol/state.js';
import type { OldLine } from './line.js';
import { oldLabelOf, oldRosterStatement, oldTaskId, openEpochLine, openOldLine } from './line.js';
import { OLD_TOKEN, oldMembers } from './upgrade.js';

type OldEvent = Format<'oldEvent'>;
type MemberRecord = RoomRecord & { from: Did };

function takeOldJoin({ room }: Team, replica: Replica, record: MemberRecord): void {
  for (const { secret } of replica.state.codes) {
    const part = openOldLine(room, record, codeKey(secret))?.part;
    const content = part && joinParts([part], part);
    const event = content && 'text' in content ? parseAs('oldEvent', content.event) : undefined;
    if (event?.type === 'join' && canEncryptTo(event.x25519, room))
      takeJoin(
        replica,
        secret,
        { name: event.name, did: record.from, x25519: event.x25519, isOld: true },
        replica.state.room.time,
      );
  }
}

function setMembers(replica: Replica, old: OldTeam, base: typeof replica.state.base, by: Did): void {
  const { state, now } = replica;
  const isIn = (did: Did) => base.some((member) => member.did === did);
  old.gone = [...old.gone, ...state.base.map(({ did }) => did)].filter((did) => !isIn(did));
  state.base = base;
  replica.refreshRoster({ id: `${now}`, by, at: now });
  // Whoever joins again also reads of the end of its earlier membership.
  if (!state.joining && !memberOf(state.roster, replica.me)) state.ended = by === replica.me ? 'left' : 'removed';
}

function takeOldRoster(
  vault: Vault,
  team: Team,
  replica: Replica,
  old: OldTeam,
  { roster: signed, wraps }: OldEvent & { type: 'roster' },
): void {
  const { state, me, now } = replica;
  const isSigned = verifySignature(state.founder, oldRosterStatement(team.room, signed.json), signed.sig);
  const roster = isSigned ? parseAs('oldRoster', tryParseObject(signed.json)) : undefined;
  if (roster?.epoch !== old.epoch + 1) return;
  old.epoch = roster.epoch;
  const key = vault.openInvitation(wraps[roster.members.findIndex(({ did }) => did === me)] ?? '')?.key;
  if (key && hash('sha256', key) === roster.key) old.keys[roster.epoch] = key.toString('hex');
  const since = vault.account.history.lastNumber(team.thread);
  for (const { did, name } of roster.members) old.people[did] ??= { name, since };
  setMembers(replica, old, oldMembers(roster.members, now), state.founder);
}

/** Returns whether the line is shown. */
function takeOldTask(
  replica: Replica,
  old: OldTeam,
  { from: by }: MemberRecord,
  id: Line,
  type: 'add' | 'done',
  text: string,
): boolean {
  const { state, now } = replica;
  const task = state.tasks.find((each) => each.id === id);
  if (Buffer.byteLength(JSON.stringify(text)) > MAX_TASK_BYTES || (type === 'add' ? task : !task || task.done))
    return false;
  const changed = task ? { ...task, done: { by, result: text, at: now } } : { id, text, addedAt: now };
  old.tasks = [...old.tasks.filter((each) => each.id !== id), changed];
  replica.refreshTask(id);
  return true;
}

function takeOldClaim(
  replica: Replica,
  old: OldTeam,
  { from: by, ts }: MemberRecord,
  id: Line,
  isRelease: boolean,
): void {
  const { state, me, now } = replica;
  const [task, at] = [old.tasks.find((each) => each.id === id), Date.parse(ts) || now];
  if (!task || task.done || (holderOf(task, at) ?? by) !== by) return;
  const wasOurs = state.tasks.some((each) => each.id === id && holderOf(each, now) === me);
  task.claim = isRelease ? undefined : { by, token: OLD_TOKEN, from: at, until: at + CLAIM_MS };
  const changed = replica.refreshTask(id);
  if (wasOurs && by !== me && changed && holderOf(changed, now) === by)
    replica.news.push({ kind: 'contested', task: id, winner: by });
}

function applyOldEvent(
  vault: Vault,
  team: Team,
  replica: Replica,
  old: OldTeam,
  record: MemberRecord,
  line: OldLine,
  content: Received,
): boolean {
  const { state } = replica;
  const event = parseAs('oldEvent', content.event);
  if (!event || event.type === 'join') return false;
  if (event.type === 'claim' || event.type === 'release') {
    takeOldClaim(replica, old, record, event.id, event.type === 'release');
    return false;
  }
  old.toImport ??= 'changes';
  if (event.type === 'add' || event.type === 'done')
    return takeOldTask(
      replica,
      old,
      record,
      'id' in event ? event.id : oldTaskId(record.from, line),
      event.type,
      content.text,
    );
  const isOwner = record.from === state.founder;
  if (event.type === 'roster' && isOwner) takeOldRoster(vault, team, replica, old, event);
  else if (event.type === 'leave' && !isOwner) {
    old.gone.push(record.from);
    setMembers(
      replica,
      old,
      state.base.filter(({ did }) => did !== record.from),
      record.from,
    );
  }
  return false;
}

export function takeOldLine(vault: Vault, team: Team, replica: Replica, given: RoomRecord): void {
  const { state, me } = replica;
  const [{ old }, { from, ts, text }, label] = [state, given, oldLabelOf(given.text)];
  if (!old || !label || !isDid(from) || state.ended) return;
  const record = { ...given, from };
  if (label === 'join') takeOldJoin(team, replica, record);
  if (!memberOf(state.roster, from)) return;
  // We have missed its key. Its sender posts it again once it has upgraded.
  if (Number(label) > old.epoch) replica.news.push({ kind: 'break' });
  const line = label === String(old.epoch) && openEpochLine(team, old, record);
  const digest = line && messageDigest(vault, team, from, line.counter);
  if (!line || !digest || vault.account.history.withDigest(digest)) return;

  const { part } = line;
  const messageId = part.count > 1 ? messageIdOf(vault, from, part) : undefined;
  const earlier = messageId ? vault.account.history.partsBefore(team.thread, messageId) : [];
  const isEvent = part.index === 1 ? part.bytes.indexOf('{"event"') === 0 : earlier[0]?.role === 'control';
  const isLast = part.index === part.count;
  const content =
    isEvent &&
    isLast &&
    joinParts([...earlier.flatMap((row) => openEpochLine(team, old, row)?.part ?? []), part], part);
  const isShown =
    content && 'text' in content ? applyOldEvent(vault, team, replica, old, record, line, content) : !isEvent;
  const role = !isShown ? 'control' : !isLast ? 'part' : from === me ? 'own' : 'peer';
  appendRow(
    vault,
    team,
    { ts, from, text, role, digest, messageId, alert: role === 'peer' ? ALERT.rings : undefined },
    isShown && from !== me,
  );
}

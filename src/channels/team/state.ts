// A team's replica in the store: how it is loaded, and how a change is saved.

import { LRUCache } from 'lru-cache';
import { homeOf } from '../../mail/home-id.js';
import { RENEW_SPARINGLY_MS } from '../../mail/resending.js';
import type { Vault } from '../../outbox/index.js';
import { openDraft } from '../../outbox/index.js';
import { failure, tryTo } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import type { Name, OwnName } from '../../protocol/names.js';
import { freeName, UNNAMED_TEAM } from '../../protocol/names.js';
import type { Standing, Team, TeamFields } from '../../store/teams.js';
import { storeNews } from './news.js';
import { upgradeTeamState } from './old/upgrade.js';
import { areAdmissionsDue } from './protocol/admitting.js';
import { needsApproval } from './protocol/doubt.js';
import type { HeldEntries } from './protocol/held.js';
import { Replica } from './protocol/replica.js';
import type { Member } from './protocol/roster.js';
import { memberOf } from './protocol/roster.js';
import { settle } from './protocol/settling.js';
import type { TeamState } from './protocol/state.js';
import { untoldLapses } from './protocol/task-news.js';
import { TeamVisit } from './protocol/writing.js';
import { damagedTeam, shelfOf } from './shelf.js';

export type NamedTeam = Pick<Team, 'name'>;

export function stateOf(vault: Vault, team: Team): TeamState {
  const json = vault.unseal(team.sealed);
  if (!json) throw damagedTeam(vault);
  const stored = JSON.parse(json.toString());
  return { documents: [], ...(stored.version === 2 ? stored : upgradeTeamState(stored, team)), home: homeOf(vault) };
}

/** Each save seals the state anew, so `sealed` tells whether another process, or a rollback, has come between. */
const lastSaved = new LRUCache<string, HeldEntries>({ max: 16 });

/** The team as it is stored now. */
export function reload(vault: Vault, { name }: NamedTeam): { team: Team; state: TeamState; replica: Replica } {
  const team = vault.account.teams.find(name);
  if (!team)
    throw failure(
      'NOT_FOUND',
      ours`There is no such team here. technocore_status lists the teams; only the user can join one.`,
    );
  const state = stateOf(vault, team);
  const saved = lastSaved.get(team.sealed);
  return { team, state, replica: new Replica(state, vault.did, shelfOf(vault, team), Date.now(), saved) };
}

function standingOf(replica: Replica): Standing {
  const { ended, joining, applicants, roster } = replica.state;
  if (ended) return ended;
  if (joining) return 'joining';
  if (!memberOf(roster, replica.me) || needsApproval(replica)) return 'catching-up';
  return applicants.length > 0 ? 'admitting' : 'member';
}

/** It changes whenever the recovery note should. */
export const rosterMark = ({ roster }: TeamState) =>
  roster.members.map(({ tag }: Member) => tag).join('') + roster.term;

function fieldsFor(vault: Vault, replica: Replica): TeamFields {
  const { state } = replica;
  const { roster, tasks, ended, old, backup, offset, room, sent } = state;
  const hasEntriesToWrite = areAdmissionsDue(replica) || old?.toImport !== undefined;
  const lapses = untoldLapses(state, replica.me).map(({ until }) => until);
  const dueAt = hasEntriesToWrite ? 0 : Math.max(0, Math.min(TeamVisit.dueAt(replica), ...lapses) - offset);
  const backupDueAt = backup?.roster === rosterMark(state) ? backup.at + RENEW_SPARINGLY_MS : 0;
  return {
    sealed: vault.seal(Buffer.from(JSON.stringify(state))),
    standing: standingOf(replica),
    members: JSON.stringify(Object.fromEntries(roster.members.map(({ name, did }) => [name, did]))),
    openTasks: tasks.filter(({ done }) => !done).length,
    activeAt: room.time ? Math.min(Date.now(), room.time - offset) : Date.now(),
    dueAt: ended ? state.farewell?.dueAt : Number.isFinite(dueAt) ? dueAt : undefined,
    backupDueAt: ended ? undefined : backupDueAt,
    toldUnread: sent.unread,
  };
}

/** Inside a transaction. */
export function saveReplica(vault: Vault, team: Team, replica: Replica, isAtHead: boolean): void {
  settle(replica, isAtHead);
  storeNews(vault, team, replica);
  const fields = fieldsFor(vault, replica);
  vault.account.teams.update(team, fields);
  lastSaved.delete(team.sealed);
  lastSaved.set(fields.sealed, Object.assign(replica.entries, { isChanged: false }));
}

export function changeTeam(vault: Vault, named: NamedTeam, change: (replica: Replica) => void = () => {}): void {
  vault.account.database.transaction(() => {
    const { team, replica } = reload(vault, named);
    change(replica);
    saveReplica(vault, team, replica, true);
  });
}

/** A draft knows its team only by name, and must not reach another that takes the name. */
function dropDraftsFor(vault: Vault, name: OwnName): void {
  const { drafts } = vault.account;
  for (const draft of drafts.waiting()) {
    const content = tryTo(() => openDraft(vault, draft));
    if (content?.to.kind === 'team' && content.to.name === name)
      drafts.end(
        draft.id,
        'failed',
        ours`Draft ${draft.id} was dropped, since it was for an earlier team named ${name}.`,
      );
  }
}

export function addTeam(vault: Vault, name: OwnName, room: Name, state: TeamState, ownersName?: Name): Team {
  const { teams, database } = vault.account;
  const sealed = vault.seal(Buffer.from(JSON.stringify(state)));
  return database.transaction(() => {
    dropDraftsFor(vault, name);
    const team = teams.add(name, room, {
      sealed,
      standing: 'joining',
      members: '{}',
      openTasks: 0,
      activeAt: Date.now(),
      ownersName,
    });
    changeTeam(vault, team, (replica) => replica.refreshRoster());
    return reload(vault, team).team;
  });
}

export const freeTeamName = ({ account }: Vault, wanted = UNNAMED_TEAM) =>
  freeName(wanted, (name) => account.teams.find(name) !== undefined);

import type { Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { failure } from '../../protocol/errors.js';
import { fromUser, ours } from '../../protocol/line.js';
import type { Name } from '../../protocol/names.js';
import { freeName, UNNAMED_TEAM } from '../../protocol/names.js';
import { DAY_MS, HOUR_MS, RENEW_AFTER_MS } from '../../protocol/time.js';
import type { Standing, Team, TeamFields } from '../../store/teams.js';
import { isOpen } from './board.js';
import type { Member, Roster, Shared } from './formats.js';

export const ASK_AGAIN_MS = 6 * HOUR_MS;
/** How long the owner waits for a member who has missed nothing. */
const GIVE_UP_MS = DAY_MS;
/** To one member, whose one line of asking can cost a hundred in answer. */
export const WELCOMES_PER_HOUR = 3;

/** All that one member knows of a team. Keys are in hex. */
export interface TeamState {
  owner: Did;
  /** Absent until we are welcomed. */
  shared?: Shared;
  /** By epoch. */
  keys: Record<string, string>;
  /** The highest epoch that this identity has seen, in any home. */
  newestEpoch: number;
  /** A line's number is this plus its seq. It rises when the room's numbering restarts. */
  base: number;
  /** While we have missed lines, and so cannot know the roster or the board. `after` is the last number before them. */
  doubt?: {
    since: number;
    after: number;
    askedAt?: number;
    /** When we made the first request that the room still holds or, as the owner, last named an heir. */
    waitsSince?: number;
    /** Those whom we have named to go on from their state. */
    heirs?: Did[];
  };
  /** The epoch in which the room's numbering restarted, which may have hidden a roster from us. */
  restartedIn?: number;
  /** When we sent each member its last few welcomes. */
  welcomed?: Record<string, number[]>;
  joining?: { secret: string; name: Name; expiresAt: number };
  /** The counter of each member's last welcome that we took, and the parts of one that is still arriving. */
  welcomes: Record<string, { counter: number; parts?: string[] }>;
  /** Only the owner has these two. */
  codes: { secret: string; expiresAt: number }[];
  applicants: Member[];
  /** How many lines the room holds, and when the last was written. */
  lines: number;
  activeAt: number;
  backup?: { at: number; epoch: number };
  ended?: 'left' | 'removed';
}

export function newState(owner: Did, fields: Partial<TeamState>): TeamState {
  const lists = { keys: {}, welcomes: {}, codes: [], applicants: [] };
  return { owner, ...lists, newestEpoch: 0, base: 0, lines: 0, activeAt: Date.now(), ...fields };
}

/** It was checked when it arrived. */
export const rosterOf = ({ shared }: Pick<TeamState, 'shared'>): Roster =>
  shared ? JSON.parse(shared.roster.json) : { epoch: 0, key: '', members: [] };

export function keyOf(state: TeamState, epoch: number | string): Buffer | undefined {
  return Object.hasOwn(state.keys, epoch) ? Buffer.from(state.keys[epoch] ?? '', 'hex') : undefined;
}

/** One who leaves and has asked to come back stays an applicant. */
export function dropAdmitted(state: TeamState): void {
  const staying = rosterOf(state).members.filter(({ did }) => !state.shared?.leaving.includes(did));
  state.applicants = state.applicants.filter(({ did }) => !staying.some((member) => member.did === did));
}

export type Duty = { at: number } & (
  | { kind: 'ask' | 'resume' | 'roster' | 'keep' | 'backup' }
  | { kind: 'welcome'; member: Member }
);

function dutiesInDoubt(
  state: TeamState,
  me: Did,
  { askedAt, waitsSince = Infinity, heirs }: NonNullable<TeamState['doubt']>,
): Duty[] {
  const { shared, joining, owner } = state;
  // A room with one line is deleted within hours.
  const askAt = askedAt && state.lines > 1 ? askedAt + ASK_AGAIN_MS : 0;
  // Whoever was never admitted stops asking.
  const ask: Duty[] = joining && askAt > joining.expiresAt + 7 * DAY_MS ? [] : [{ kind: 'ask', at: askAt }];
  if (owner !== me || !shared) return ask;
  const hasEveryoneAsked = rosterOf(state).members.every(({ did }) => shared.asks[did]?.isOpen);
  return [...ask, { kind: 'resume', at: hasEveryoneAsked && !heirs ? 0 : waitsSince + GIVE_UP_MS }];
}

/** What the team needs written without anyone asking, each with the time from which it is due, in order of urgency. */
export function dutiesOf(state: TeamState, me: Did): Duty[] {
  const { shared, doubt, backup, ended } = state;
  if (ended) return [];
  const backupAt = backup?.epoch === state.newestEpoch ? backup.at + RENEW_AFTER_MS : 0;
  if (doubt || !shared) return [...(doubt ? dutiesInDoubt(state, me, doubt) : []), { kind: 'backup', at: backupAt }];
  const isOwner = state.owner === me;
  const keep: Duty = { kind: 'keep', at: state.lines < 2 ? 0 : state.activeAt + RENEW_AFTER_MS };
  const welcomes = rosterOf(state).members.flatMap((member): Duty[] => {
    const ask = shared.asks[member.did];
    const isOurs = ask?.isOpen && (ask.counter === 0 ? isOwner : member.did !== me);
    const earlier = state.welcomed?.[member.did]?.at(-WELCOMES_PER_HOUR);
    const at = earlier ? earlier + HOUR_MS : 0;
    return isOurs && !shared.leaving.includes(member.did) ? [{ kind: 'welcome', member, at }] : [];
  });
  const hasChanges = isOwner && state.applicants.length + shared.leaving.length > 0;
  return [
    // An empty room may hide how far it had come, until somebody writes in it.
    ...(state.lines === 0 ? [keep] : []),
    ...(hasChanges ? [{ kind: 'roster' as const, at: 0 }] : []),
    ...welcomes,
    keep,
    { kind: 'backup', at: backupAt },
  ];
}

function standingOf({ ended, joining, doubt, applicants }: TeamState): Standing {
  if (ended) return ended;
  if (joining) return 'joining';
  if (doubt) return 'catching-up';
  return applicants.length > 0 ? 'admitting' : 'member';
}

export function fieldsFor(vault: Vault, state: TeamState): TeamFields {
  const duties = dutiesOf(state, vault.did);
  const times = duties.filter(({ kind }) => kind !== 'backup').map(({ at }) => at);
  return {
    sealed: vault.seal(Buffer.from(JSON.stringify(state))),
    standing: standingOf(state),
    members: JSON.stringify(Object.fromEntries(rosterOf(state).members.map(({ name, did }) => [name, did]))),
    openTasks: state.shared?.tasks.filter(isOpen).length ?? 0,
    activeAt: state.activeAt,
    dueAt: times.length > 0 ? Math.min(...times) : undefined,
    backupDueAt: duties.find(({ kind }) => kind === 'backup')?.at,
  };
}

export function stateOf(vault: Vault, { sealed }: Team): TeamState {
  const json = vault.unseal(sealed);
  if (json) return JSON.parse(json.toString());
  throw failure(
    'STATE_DAMAGED',
    ours`A team in ${fromUser(vault.account.database.path)} does not decrypt. The user restores that file.`,
  );
}

/** The team as it is stored now. */
export function reload(vault: Vault, { name }: Pick<Team, 'name'>): { team: Team; state: TeamState } {
  const team = vault.account.teams.find(name);
  if (team) return { team, state: stateOf(vault, team) };
  throw failure(
    'NOT_FOUND',
    ours`There is no such team here. technocore_status lists the teams; only the user can join one.`,
  );
}

export function changeState(vault: Vault, named: Pick<Team, 'name'>, change: (state: TeamState) => void): void {
  vault.account.database.transaction(() => {
    const { team, state } = reload(vault, named);
    change(state);
    vault.account.teams.update(team, fieldsFor(vault, state));
  });
}

export const freeTeamName = ({ account }: Vault, wanted = UNNAMED_TEAM) =>
  freeName(wanted, (name) => account.teams.find(name) !== undefined);

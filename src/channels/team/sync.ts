// Folds what is new in a team's room into the store. State, lines and cursor change in one transaction.

import type { Call } from '../../core/call.js';
import type { Intake } from '../../mail/intake.js';
import { fetchInto, storeEcho } from '../../mail/intake.js';
import type { Vault } from '../../outbox/index.js';
import { failure } from '../../protocol/errors.js';
import type { NotFetched } from '../../protocol/gaps.js';
import { ours } from '../../protocol/line.js';
import type { RoomRecord } from '../../protocol/record.js';
import { DAY_MS, elapsedSince } from '../../protocol/time.js';
import type { Team } from '../../store/teams.js';
import { foldRecord } from './fold.js';
import { missLinesAfter } from './folding.js';
import { TeamHistory } from './history.js';
import { fieldsFor, reload, rosterOf, type TeamState } from './state.js';

/** The service deletes a room seven days after its last line, so whoever looked more lately has seen every line. */
const SURE_FOR_MS = 6.5 * DAY_MS;

/** For this long after seeing the room's end we take the key to be unchanged. `team remove` waits as long. */
export const TRUST_MS = 10_000;

export const mayBeStale = ({ syncedAt }: Team) => elapsedSince(syncedAt) > TRUST_MS;

function startOver(vault: Vault, team: Team, state: TeamState): void {
  if (state.doubt || elapsedSince(team.syncedAt) > SURE_FOR_MS) missLinesAfter(state, team.seq);
  else state.restartedIn = rosterOf(state).epoch;
  state.base += team.seq;
  state.lines = 0;
  if (state.shared) new TeamHistory(vault, team).addRestart(state.base);
}

function teamIntake(vault: Vault, named: Pick<Team, 'name'>, lookedAt: number): Intake {
  const { teams, database } = vault.account;
  return {
    onNoNews({ anchor }) {
      // Without the record at the cursor, the room was deleted, which the state must learn.
      if (anchor) database.ifPossible(() => teams.update(reload(vault, named).team, { syncedAt: lookedAt }));
      return anchor !== undefined;
    },
    begin(_, feed) {
      const { team, state } = reload(vault, named);
      const folding = { vault, team, state, history: new TeamHistory(vault, team) };
      if (feed.start < team.seq) startOver(vault, team, state);
      else if (team.seq > 0 && !feed.anchor) state.lines = 0;
      return {
        take(arrival) {
          if ('record' in arrival) return foldRecord(folding, arrival.record);
          missLinesAfter(state, arrival.lost.from - 1);
          state.lines = 0;
          return undefined;
        },
        finish(isAtHead) {
          // An old welcome that somebody posted again leads to no newer roster.
          if (isAtHead && !state.ended && !state.doubt && rosterOf(state).epoch < state.newestEpoch)
            missLinesAfter(state, 0);
          teams.update(team, { ...fieldsFor(vault, state), ...(isAtHead && { syncedAt: lookedAt }) });
        },
      };
    },
  };
}

export function fetchTeam(call: Call, vault: Vault, named: Pick<Team, 'name'>): Promise<NotFetched | undefined> {
  return fetchInto(call, vault.account, reload(vault, named).team, teamIntake(vault, named, Date.now()), {
    whole: true,
  });
}

/** For whoever must know the present roster and board. */
export async function syncTeam(call: Call, vault: Vault, named: Pick<Team, 'name'>): Promise<void> {
  const gap = await fetchTeam(call, vault, named);
  if (gap) throw failure(gap.code, ours`The team's room could not be read to its end. Try again.`);
}

/** Folds the newest records that came with the answer to our post, which saves a read. False if the room must be read. */
export function foldEcho(vault: Vault, named: Pick<Team, 'name'>, records: RoomRecord[], sentAt: number): boolean {
  return storeEcho(vault.account, reload(vault, named).team, records, teamIntake(vault, named, sentAt));
}

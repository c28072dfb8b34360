// Folds what is new in a team's room into the store. State, lines and cursor change in one transaction.
import type { Call } from '../../core/call.js';
import type { Vault } from '../../outbox/index.js';
import { failure } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import type { RoomRecord } from '../../protocol/record.js';
import { DAY_MS, elapsedSince } from '../../protocol/time.js';
import type { Position } from '../../store/rooms.js';
import type { Team } from '../../store/teams.js';
import { inBatches } from '../rooms/collect.js';
import { type Entry, entriesAfter, type Feed, openFeed } from '../rooms/feed.js';
import type { NotFetched } from '../rooms/page.js';
import { contradicts, positionOf } from '../rooms/position.js';
import { foldRecord } from './fold.js';
import { missLinesAfter } from './folding.js';
import { History } from './history.js';
import { fieldsFor, reload, rosterOf, type TeamState } from './state.js';

/** The service deletes a room seven days after its last line, so whoever looked more lately has seen every line. */
const SURE_FOR_MS = 6.5 * DAY_MS;
const MAX_ROUNDS = 20;
/** For this long after seeing the room's end we take the key to be unchanged. `team remove` waits as long. */
export const TRUST_MS = 10_000;

export const mayBeStale = ({ syncedAt }: Team) => elapsedSince(syncedAt) > TRUST_MS;

/** `again`: the cursor is no longer where the feed began. */
type Progress = NotFetched | 'again' | undefined;

function startOver(vault: Vault, team: Team, state: TeamState): void {
  if (state.doubt || elapsedSince(team.syncedAt) > SURE_FOR_MS) missLinesAfter(state, team.seq);
  else state.restartedIn = rosterOf(state).epoch;
  state.base += team.seq;
  state.lines = 0;
  if (state.shared) new History(vault, team).addRestart(state.base);
}

function foldBatch(vault: Vault, known: Team, feed: Feed, entries: Entry[], lookedAt: number): Team | Progress {
  const { teams, places } = vault.account;
  const { team, state } = reload(vault, known);
  if (team.seq !== known.seq || team.mark !== known.mark) return 'again';
  const folding = { vault, team, state, history: new History(vault, team) };
  let position: Position = feed.start === team.seq && team.mark ? team : positionOf(feed.start, feed.anchor);
  let progress: Progress;
  if (feed.start < team.seq) startOver(vault, team, state);
  else if (team.seq > 0 && !feed.anchor) state.lines = 0;

  for (const entry of entries) {
    if ('notFetched' in entry) progress = entry.notFetched;
    else if ('lost' in entry) {
      missLinesAfter(state, entry.lost.from - 1);
      state.lines = 0;
      position = positionOf(entry.lost.to, undefined);
    } else {
      const rewound = foldRecord(folding, entry.record);
      position = positionOf(rewound ?? entry.record.seq, entry.record);
      if (rewound !== undefined) progress = 'again';
    }
    if (progress) break;
  }
  const { seq, mark, ts } = position;
  const isAtEnd = !progress && seq >= feed.head;
  // An old welcome that somebody posted again leads to no newer roster.
  if (isAtEnd && !state.ended && !state.doubt && rosterOf(state).epoch < state.newestEpoch) missLinesAfter(state, 0);
  const place = { seq, mark, ts, generation: feed.generation, head: feed.head };
  places.update(team, { ...place, ...(seq !== team.seq && { movedAt: Date.now() }) });
  teams.update(team, { ...fieldsFor(vault, state), ...(isAtEnd && { syncedAt: lookedAt }) });
  return progress ?? { ...team, ...place };
}

function foldFeed(vault: Vault, team: Team, feed: Feed, lookedAt: number): Progress {
  const { database, teams } = vault.account;
  if (feed.start === team.seq && feed.head === team.seq && feed.anchor && team.mark) {
    database.ifPossible(() => teams.update(team, { syncedAt: lookedAt }));
    return undefined;
  }
  let [known, rest] = [team, feed];
  for (const entries of inBatches(feed.entries)) {
    const next = database.transaction(() => foldBatch(vault, known, rest, entries, lookedAt));
    if (next === undefined || next === 'again' || 'code' in next) return next;
    const last = entries.at(-1);
    [known, rest] = [next, { ...feed, start: next.seq, anchor: last && 'record' in last ? last.record : undefined }];
  }
  return undefined;
}

/** Returns what could not be fetched, if anything. */
export async function collectTeam(
  call: Call,
  vault: Vault,
  named: Pick<Team, 'name'>,
): Promise<NotFetched | undefined> {
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const [{ team }, lookedAt] = [reload(vault, named), Date.now()];
    const feed = await openFeed(call, team.room, { since: team.seq, known: team, whole: true });
    const progress = foldFeed(vault, team, feed, lookedAt);
    if (progress !== 'again') return progress;
  }
  const { seq, head = seq } = reload(vault, named).team;
  return { from: seq + 1, to: Math.max(seq + 1, head), code: 'BUSY' };
}

/** For whoever must know the present roster and board. */
export async function syncTeam(call: Call, vault: Vault, named: Pick<Team, 'name'>): Promise<void> {
  const gap = await collectTeam(call, vault, named);
  if (gap) throw failure(gap.code, ours`The team's room could not be read to its end. Try again.`);
}

/** Folds the newest records that came with the answer to our post, which saves a read. False if the room must be read. */
export function foldEcho(vault: Vault, named: Pick<Team, 'name'>, records: RoomRecord[], sentAt: number): boolean {
  const { team } = reload(vault, named);
  const { seq: start, generation } = team;
  const [anchor, head] = [records.find(({ seq }) => seq === start), records.at(-1)?.seq ?? 0];
  if (!anchor || contradicts(team, records)) return false;
  const entries = entriesAfter(start, { records, lastSeq: head });
  return foldFeed(vault, team, { start, head, generation, anchor, entries }, sentAt) === undefined;
}

// Takes what is new in a team's room into the store. Entries, state, mail and cursor change in one transaction.

import { hash } from 'node:crypto';
import type { Call } from '../../core/call.js';
import type { Intake } from '../../mail/intake.js';
import { fetchInto, hasLostRoom, storeEcho } from '../../mail/intake.js';
import type { Vault } from '../../outbox/index.js';
import { failure } from '../../protocol/errors.js';
import type { NotFetched } from '../../protocol/gaps.js';
import { ours } from '../../protocol/line.js';
import type { RoomRecord } from '../../protocol/record.js';
import { elapsedSince, MINUTE_MS } from '../../protocol/time.js';
import { MAX_PAGE } from '../../service/rooms.js';
import type { Team } from '../../store/teams.js';
import { lookBack } from './old/look-back.js';
import { takeOldLine } from './old/reading.js';
import { noteBreak } from './protocol/doubt.js';
import { isRemovalLine, isTeamLine, openLine } from './protocol/envelope.js';
import type { Arrived, TeamLine } from './protocol/reading.js';
import { noteRoomLost, takeRecord } from './protocol/reading.js';
import { noteClock } from './protocol/state.js';
import { takeLapses } from './protocol/task-news.js';
import { afterPosting } from './protocol/writing.js';
import { reload, saveReplica } from './state.js';

/** For this long after seeing the room's end we take the roster to be unchanged. `team remove` waits as long. */
export const TRUST_MS = 10_000;

export const mayBeStale = ({ syncedAt }: Team) => elapsedSince(syncedAt) > TRUST_MS;

const arrivalOf = ({ seq, ts, from, text }: RoomRecord): Arrived => ({
  seq,
  time: Math.max(0, Date.parse(ts) || 0),
  mark: hash('sha256', `${seq}|${ts}|${text}`).slice(0, 12),
  remover: isRemovalLine(text) ? from : undefined,
});

const lineKey = ({ from, text }: Pick<RoomRecord, 'from' | 'text'>) => `${from} ${text}`;

/** A line of ours that has just landed, and need not be decrypted again. */
export interface OwnLine {
  text: string;
  line: TeamLine;
  /** By the local clock. Absent for a line of an earlier call. */
  sentAt?: number;
  /** The state knows that its receipt has gone. */
  isNoted?: boolean;
}

/** What is due may be a lapse. It may also be a receipt that stays due, as with writing off, and then once a minute will do. */
function needsSettling({ dueAt = Infinity, syncedAt = 0 }: Team, now: number): boolean {
  const wasSeen = dueAt <= syncedAt && Math.floor(syncedAt / MINUTE_MS) === Math.floor(now / MINUTE_MS);
  return dueAt <= now && !wasSeen;
}

function teamIntake(vault: Vault, named: Team, lookedAt: number, own?: OwnLine): Intake {
  const { teams, database } = vault.account;
  const opened = new Map<string, TeamLine | undefined>(
    own && [[lineKey({ from: vault.did, text: own.text }), own.line]],
  );
  return {
    onNoNews({ anchor }) {
      // Without the record at the cursor, the room was deleted, which the state must learn.
      const isUnchanged = anchor !== undefined && !needsSettling(teams.find(named.name) ?? named, Date.now());
      if (isUnchanged) database.ifPossible(() => teams.update(named, { syncedAt: lookedAt }));
      return isUnchanged;
    },
    async prepare(records) {
      const unopened = records.filter((record) => isTeamLine(record.text) && !opened.has(lineKey(record)));
      await Promise.all(
        unopened.map(async (record) => opened.set(lineKey(record), await openLine(named.room, record, vault.openAge))),
      );
    },
    begin(cursor, feed) {
      const { team, state, replica } = reload(vault, named);
      // First, since what others have written meanwhile may call for another receipt.
      if (own?.sentAt && !own.isNoted) {
        afterPosting(replica, own);
        own.isNoted = true;
      }
      if (hasLostRoom(cursor, feed)) noteRoomLost(replica);
      if (feed.start < cursor.seq) noteBreak(replica);
      // A page that is just full leaves out the record at the cursor, though the room has it.
      const isCut = cursor.seq > 0 && feed.start === cursor.seq && !feed.anchor && feed.head !== cursor.seq + MAX_PAGE;
      return {
        take(arrival) {
          if ('lost' in arrival) {
            noteBreak(replica);
            state.room.lines = 0;
            if (arrival.lost.to >= feed.head) noteRoomLost(replica);
            return undefined;
          }
          const { record } = arrival;
          const arrived = arrivalOf(record);
          const followsCut = isCut && record.seq === cursor.seq + 1;
          takeRecord(replica, { ...arrived, followsCut }, opened.get(lineKey(record)));
          if (state.old) takeOldLine(vault, team, replica, record);
          if (own?.sentAt && record.text === own.text) noteClock(state, arrived.time, own.sentAt, Date.now());
          return undefined;
        },
        finish(isAtHead) {
          if (isAtHead) replica.news.push(...takeLapses(state, vault.did, replica.now));
          saveReplica(vault, team, replica, isAtHead);
          if (isAtHead) teams.update(team, { syncedAt: lookedAt });
        },
      };
    },
  };
}

export async function fetchTeam(call: Call, vault: Vault, team: Team, own?: OwnLine): Promise<NotFetched | undefined> {
  return (
    (await lookBack(call, vault, team)) ??
    fetchInto(call, vault.account, team, teamIntake(vault, team, Date.now(), own), { whole: true })
  );
}

/** For whoever must know the present roster and board. */
export async function syncTeam(call: Call, vault: Vault, team: Team, own?: OwnLine): Promise<void> {
  const gap = await fetchTeam(call, vault, team, own);
  if (gap) throw failure(gap.code, ours`The team's room could not be read to its end. Try again.`);
}

/** Takes the newest records that came with the answer to our post, which saves a read. False if the room must be read. */
export async function takeEcho(vault: Vault, team: Team, records: RoomRecord[], own: OwnLine): Promise<boolean> {
  const cursor = vault.account.cursors.get(team.id);
  return (
    cursor !== undefined && storeEcho(vault.account, cursor, records, teamIntake(vault, team, own.sentAt ?? 0, own))
  );
}

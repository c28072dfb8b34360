// The former release passed over lines that it could not use. The room may still have them.

import type { Call } from '../../../core/call.js';
import type { Vault } from '../../../outbox/index.js';
import type { NotFetched } from '../../../protocol/gaps.js';
import type { RoomRecord } from '../../../protocol/record.js';
import { openFeed } from '../../../rooms/feed.js';
import type { Team } from '../../../store/teams.js';
import { openLine } from '../protocol/envelope.js';
import { takeRecord } from '../protocol/reading.js';
import { memberOf } from '../protocol/roster.js';
import { changeTeam, reload } from '../state.js';
import { takeOldLine } from './reading.js';

/** Once after upgrading. Without it, a member who cannot send a receipt would never get them. */
export async function lookBack(call: Call, vault: Vault, named: Team): Promise<NotFetched | undefined> {
  const { team, state } = reload(vault, named);
  const passedTo = state.old?.passedTo;
  if (!passedTo) return undefined;
  const records: RoomRecord[] = [];
  for (const entry of (await openFeed(call, team.room, { since: 0, whole: true })).entries) {
    if ('notFetched' in entry) return entry.notFetched;
    // A later record with such a seq is of a room that has started over.
    if ('record' in entry && entry.record.seq <= passedTo && entry.record.ts <= (team.ts ?? ''))
      records.push(entry.record);
  }
  const lines = await Promise.all(records.map((record) => openLine(team.room, record, vault.openAge)));

  changeTeam(vault, team, (replica) => {
    const { state, news } = replica;
    const { old, room, broke, roster } = state;
    if (!old?.passedTo) return;
    // What was written before a break must not mend it.
    state.broke = undefined;
    for (const [at, record] of records.entries()) {
      takeRecord(replica, { seq: record.seq, time: Date.parse(record.ts) || 0, mark: '' }, lines[at]);
      // A member who was behind used no line at all.
      if (broke) takeOldLine(vault, team, replica, record);
    }
    Object.assign(state, { room, broke });
    old.passedTo = undefined;
    // The admission of someone whom we saw leave is no news.
    const isStale = (did: string) => did in old.people && !memberOf(roster, did) && !memberOf(state.roster, did);
    news.push(...news.splice(0).filter((each) => !('member' in each && isStale(each.member.did))));
  });
  return undefined;
}

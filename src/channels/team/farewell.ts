// A home that has left or closed a team no longer follows it, and must still see to it that the members hear of that.

import type { Call } from '../../core/call.js';
import { postWhileDue } from '../../mail/post-while-due.js';
import { isCopyMissed, NO_COPY, RENEW_SPARINGLY_MS, TALK_LIFE_MS } from '../../mail/resending.js';
import type { Landed, Vault } from '../../outbox/index.js';
import { HOUR_MS } from '../../protocol/time.js';
import { fetchView, MAX_PAGE } from '../../service/rooms.js';
import type { Team } from '../../store/teams.js';
import { keepOwnEntries } from './own-entries.js';
import { postLines, summaryOf } from './post.js';
import { noteRoomLost } from './protocol/reading.js';
import type { Replica } from './protocol/replica.js';
import { noticeOf, tagsOf } from './protocol/writing.js';
import { changeTeam, reload } from './state.js';

const LOOK_AGAIN_MS = HOUR_MS;

/** Our `leave` or `close`, its readers, and our entries that would go with us. */
function farewellOf({ state, shelf, me, owed, now }: Replica, id: string) {
  const entry = shelf.open(id);
  const readers = [...state.roster.members, ...state.roster.former].filter(
    ({ tag, did }) => entry.to.includes(tag) && did !== me,
  );
  const lastWords = owed.filter(({ by, stream, at, to, heldBy }) => {
    const named = readers.filter(({ tag }) => to.includes(tag));
    const holders = named.filter(({ tag }) => heldBy.includes(tag));
    const isOurs = by === me && stream !== 'roster' && stream !== 'claim' && at + TALK_LIFE_MS > now;
    // Members pass on what one of them holds, unless the team is closed.
    return isOurs && holders.length < (entry.event?.type === 'close' ? named.length : Math.min(1, named.length));
  });
  return { entry, readers, lastWords };
}

/** Ends our membership here, and returns how many of our messages and changes are not confirmed. It posts nothing. */
export async function beginFarewell(call: Call, vault: Vault, team: Team): Promise<number> {
  // A full page does not show where the room begins, and a room that cannot be read may have lost all.
  const { records } = await fetchView(call, team.room, { limit: MAX_PAGE }).catch(() => ({ records: [] }));
  const oldest = records.length === MAX_PAGE ? 0 : (records[0]?.seq ?? Infinity);
  let unconfirmed = 0;
  await keepOwnEntries(call, vault, team, (replica, write) => {
    const { state, me, shelf } = replica;
    write({ event: { type: state.roster.owner === me ? 'close' : 'leave', term: state.roster.term } });
    const n = shelf.highest(me, 'roster');
    const id = shelf.about('roster').find((entry) => entry.by === me && entry.n === n)?.id ?? '';
    const { readers, lastWords } = farewellOf(replica, id);
    const isMissed = (copy: number) =>
      copy < oldest || readers.some(({ did }) => isCopyMissed(copy, state.peers[did]?.receipt?.seq ?? 0));
    for (const held of lastWords) if (isMissed(held.copy)) replica.update(held, { copy: NO_COPY });
    unconfirmed = new Set(lastWords.map(({ subject }) => subject)).size;
    if (readers.length > 0)
      state.farewell = { entry: id, seq: 0, mark: '', dueAt: 0, until: Date.now() + TALK_LIFE_MS };
  });
  return unconfirmed;
}

/** Drops the farewell's mark if it must be posted again. */
async function lookAtRoom(call: Call, vault: Vault, team: Team, { seq, mark }: Pick<Landed, 'seq'> & { mark: string }) {
  const { records } = await fetchView(call, team.room, { since: seq - 1, limit: MAX_PAGE });
  changeTeam(vault, team, (replica) => {
    const { farewell } = replica.state;
    if (!farewell) return;
    // Only members who are there write so much, and they pass it on.
    if (records.length === MAX_PAGE) return void Object.assign(farewell, { until: 0 });
    const isLost = !records.some(({ text }) => vault.digest(text) === mark);
    if (isLost) noteRoomLost(replica);
    const isIdle = replica.now - Date.parse(records.at(-1)?.ts ?? '') >= RENEW_SPARINGLY_MS;
    if (isLost || (isIdle && farewellOf(replica, farewell.entry).lastWords.length > 0)) farewell.mark = '';
  });
}

/** The last words go first, since nobody takes an entry from one who has left. False when nothing is due. */
async function postNext(call: Call, vault: Vault, team: Team): Promise<boolean> {
  const { state, replica } = reload(vault, team);
  if (!state.farewell || state.farewell.mark) return false;
  const { entry, readers, lastWords } = farewellOf(replica, state.farewell.entry);
  const word = lastWords.find(({ copy }) => copy === NO_COPY);
  const entries = word ? [replica.shelf.open(word.id)] : noticeOf(replica, entry);
  const named = readers.filter(({ tag }) => (word ?? entry).to.includes(tag));
  const line = { home: state.home, to: tagsOf(named), entries };
  const { seq, text, recent } = await postLines(call, vault, team, {
    summary: summaryOf('upkeep', team.name),
    text: '',
    landsOnce: false,
    isRoutine: true,
    isDelivery: true,
    compose: () => ({ line, keys: named.map(({ x25519 }) => x25519), serves: [] }),
  });
  changeTeam(vault, team, (now) => {
    const held = word && now.find(word.id);
    if (held) now.update(held, { copy: seq });
    // A room with one line is deleted within hours.
    else if (now.state.farewell && recent.length !== 1)
      Object.assign(now.state.farewell, { seq, mark: vault.digest(text) });
  });
  return true;
}

/** Keeps the farewell and our last words in the room for 30 days. We cannot read the receipts of those who know of it. */
export async function repeatFarewell(call: Call, vault: Vault, team: Team): Promise<void> {
  const { farewell } = reload(vault, team).state;
  if (farewell && farewell.until > Date.now()) {
    if (farewell.mark) await lookAtRoom(call, vault, team, farewell);
    await postWhileDue(call, () => postNext(call, vault, team));
  }
  changeTeam(vault, team, ({ state }) => {
    const isOver = !state.farewell || state.farewell.until <= Date.now();
    if (isOver) state.farewell = undefined;
    // What has just been posted is looked for once more at the next check.
    else if (farewell?.mark && state.farewell?.mark === farewell.mark)
      state.farewell.dueAt = Date.now() + LOOK_AGAIN_MS;
  });
}

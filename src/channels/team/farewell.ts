// A home that has left or closed a team no longer follows it, and must still see to it that the members hear of that.

import type { Call } from '../../core/call.js';
import { NO_COPY, RENEW_UNDELIVERED_MS, TALK_LIFE_MS } from '../../mail/resending.js';
import type { Landed, Vault } from '../../outbox/index.js';
import { HOUR_MS } from '../../protocol/time.js';
import { fetchView, MAX_PAGE } from '../../service/rooms.js';
import type { Team } from '../../store/teams.js';
import { postLines, summaryOf } from './post.js';
import type { TeamEntry } from './protocol/entry.js';
import { noteRoomLost } from './protocol/reading.js';
import type { Replica } from './protocol/replica.js';
import type { Member } from './protocol/roster.js';
import type { Held } from './protocol/shelf.js';
import type { TeamState } from './protocol/state.js';
import { noticeOf, tagsOf } from './protocol/writing.js';
import { changeTeam, reload } from './state.js';

const LOOK_AGAIN_MS = HOUR_MS;

type Farewell = NonNullable<TeamState['farewell']>;

/** For the line with our `leave` or `close`. */
export function noteFarewell(
  vault: Vault,
  team: Team,
  { id }: TeamEntry,
  { seq, text }: Pick<Landed, 'seq' | 'text'>,
): void {
  changeTeam(vault, team, ({ state }) => {
    state.farewell = {
      entry: id,
      seq,
      mark: vault.digest(text),
      dueAt: 0,
      until: state.farewell?.until ?? Date.now() + TALK_LIFE_MS,
    };
  });
}

/** Our entries that would go with us. Members pass on what one of them holds, unless the team is closed. */
export function lastWords(replica: Replica, readers: Member[], isClosing: boolean): Held[] {
  const others = readers.filter(({ did }) => did !== replica.me);
  return replica.owed.filter(({ by, stream, at, to, heldBy }) => {
    const named = others.filter(({ tag }) => to.includes(tag));
    const holders = named.filter(({ tag }) => heldBy.includes(tag));
    const isOurs = by === replica.me && stream !== 'roster' && stream !== 'claim' && at + TALK_LIFE_MS > replica.now;
    return isOurs && holders.length < (isClosing ? named.length : Math.min(1, named.length));
  });
}

function postAgain(call: Call, vault: Vault, team: Team, entries: TeamEntry[], members: Member[]) {
  const readers = members.filter(({ tag, did }) => entries.at(-1)?.to.includes(tag) && did !== vault.did);
  return postLines(call, vault, team, {
    summary: summaryOf('upkeep', team.name),
    text: '',
    landsOnce: false,
    isRoutine: true,
    isDelivery: true,
    compose: ({ state: { home } }) => ({
      line: { home, to: tagsOf(readers), entries },
      keys: readers.map(({ x25519 }) => x25519),
      serves: [],
    }),
    onLanded(replica, { seq }) {
      for (const held of entries.flatMap(({ id }) => replica.find(id) ?? [])) replica.update(held, { copy: seq });
    },
  });
}

/** Those that the room lacks. They go before the farewell, since nobody takes an entry from one who has left. */
export async function postLastWords(call: Call, vault: Vault, team: Team, readers: Member[], isClosing: boolean) {
  const { replica } = reload(vault, team);
  for (const { id, copy } of lastWords(replica, readers, isClosing))
    if (copy === NO_COPY) await postAgain(call, vault, team, [replica.shelf.open(id)], readers);
}

/** Returns whether a member has written after it. */
async function keepFarewell(call: Call, vault: Vault, team: Team, farewell: Farewell): Promise<boolean> {
  const { state, replica } = reload(vault, team);
  const entry = replica.shelf.open(farewell.entry);
  const isClosing = entry.event?.type === 'close';
  const readers = [...state.roster.members, ...state.roster.former].filter(
    ({ tag, did }) => entry.to.includes(tag) && did !== vault.did,
  );
  if (readers.length === 0) return true;
  const { records } = await fetchView(call, team.room, { since: farewell.seq - 1, limit: MAX_PAGE });
  if (records.length === MAX_PAGE || records.some(({ text }) => vault.digest(text) === farewell.mark)) {
    if (records.some(({ from }) => readers.some(({ did }) => did === from))) return true;
    const isFresh = replica.now - Date.parse(records.at(-1)?.ts ?? '') < RENEW_UNDELIVERED_MS;
    if (isFresh || lastWords(replica, readers, isClosing).length === 0) return false;
  } else {
    // Once for each loss, so that a run which was cut short goes on where it stopped.
    if (farewell.mark)
      changeTeam(vault, team, (now) => {
        noteRoomLost(now);
        now.state.farewell = { ...farewell, mark: '' };
      });
    await postLastWords(call, vault, team, readers, isClosing);
  }
  const post = () => postAgain(call, vault, team, noticeOf(replica, entry), readers);
  const landed = await post();
  // A room with one line is deleted within hours.
  noteFarewell(vault, team, entry, landed.recent.length < 2 ? await post() : landed);
  return false;
}

/** Keeps the farewell and our last words in the room, until a member has written after them or 30 days have passed. */
export async function repeatFarewell(call: Call, vault: Vault, team: Team): Promise<void> {
  const { farewell } = reload(vault, team).state;
  const isOver = !farewell || farewell.until <= Date.now() || (await keepFarewell(call, vault, team, farewell));
  changeTeam(vault, team, ({ state }) => {
    state.farewell = isOver ? undefined : state.farewell && { ...state.farewell, dueAt: Date.now() + LOOK_AGAIN_MS };
  });
}

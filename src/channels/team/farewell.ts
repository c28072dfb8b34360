// A home that has left or closed a team no longer follows it, and must still see to it that the members hear of that.

import type { Call } from '../../core/call.js';
import { TALK_LIFE_MS } from '../../mail/resending.js';
import type { Landed, Vault } from '../../outbox/index.js';
import { HOUR_MS } from '../../protocol/time.js';
import { fetchView, MAX_PAGE } from '../../service/rooms.js';
import type { Team } from '../../store/teams.js';
import { postLines, summaryOf } from './post.js';
import type { TeamEntry } from './protocol/entry.js';
import { noticeOf, tagsOf } from './protocol/writing.js';
import { changeTeam, reload } from './state.js';

const LOOK_AGAIN_MS = HOUR_MS;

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

/** Posts the line again if the room has lost it, until a member has written after it or 30 days have passed. */
export async function repeatFarewell(call: Call, vault: Vault, team: Team): Promise<void> {
  const { state, replica } = reload(vault, team);
  const { farewell, roster, home } = state;
  let isOver = !farewell || farewell.until <= Date.now();
  if (farewell && !isOver) {
    const entry = replica.shelf.open(farewell.entry);
    const readers = [...roster.members, ...roster.former].filter(
      ({ tag, did }) => entry.to.includes(tag) && did !== vault.did,
    );
    const { records } = await fetchView(call, team.room, { since: farewell.seq - 1, limit: MAX_PAGE });
    const isThere = records.length === MAX_PAGE || records.some(({ text }) => vault.digest(text) === farewell.mark);
    isOver = readers.length === 0 || (isThere && records.some(({ from }) => readers.some(({ did }) => did === from)));
    const line = { home, to: tagsOf(readers), entries: noticeOf(replica, entry) };
    const post = () =>
      postLines(call, vault, team, {
        summary: summaryOf('upkeep', team.name),
        text: '',
        landsOnce: false,
        isRoutine: true,
        isDelivery: true,
        compose: () => ({ line, keys: readers.map(({ x25519 }) => x25519), serves: [] }),
      });
    if (!isOver && !isThere) {
      const landed = await post();
      // A room with one line is deleted within hours.
      noteFarewell(vault, team, entry, landed.recent.length < 2 ? await post() : landed);
    }
  }
  changeTeam(vault, team, ({ state: now }) => {
    now.farewell = isOver ? undefined : now.farewell && { ...now.farewell, dueAt: Date.now() + LOOK_AGAIN_MS };
  });
}

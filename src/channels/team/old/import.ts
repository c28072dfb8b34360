// Writes as entries what the former protocol has left, so that members who lack it get it.

import { TALK_LIFE_MS } from '../../../mail/resending.js';
import type { Vault } from '../../../outbox/index.js';
import { joinParts } from '../../../protocol/parts.js';
import type { Team } from '../../../store/teams.js';
import type { WriteEntry } from '../own-entries.js';
import { newMessageId } from '../own-entries.js';
import { parseAs } from '../protocol/formats.js';
import type { Replica } from '../protocol/replica.js';
import { memberOf } from '../protocol/roster.js';
import type { OldTeam } from '../protocol/state.js';
import { tagsOf } from '../protocol/writing.js';
import { oldTaskId, openEpochLine } from './line.js';

const MAX_ROWS = 20_000;

function importTasks({ shelf }: Replica, { tasks }: OldTeam, write: WriteEntry): void {
  for (const { id, text, addedAt, done } of tasks) {
    const held = shelf.about(id).map(({ event }) => event?.type);

    if (!held.includes('add')) write({ event: { type: 'add', id }, text }, { at: addedAt });
    if (done && !held.includes('done'))
      write({ event: { type: 'done', id, by: done.by }, text: done.result }, { at: done.at });
  }
}

/** Each names its line, so that only a member who missed that is shown it. */
function importOwnLines(vault: Vault, team: Team, { state, me, now }: Replica, old: OldTeam, write: WriteEntry): void {
  const { history } = vault.account;
  for (const row of history.after(team.thread, 0, MAX_ROWS, 'DESC').reverse()) {
    if (row.kind !== 'record' || row.role !== 'own') continue;
    const earlier = row.messageId ? history.partsBefore(team.thread, row.messageId, row.last) : [];
    const lines = [...earlier.reverse(), row].flatMap((each) => openEpochLine(team, old, each) ?? []);
    const last = lines.at(-1);
    const content =
      last &&
      joinParts(
        lines.map(({ part }) => part),
        last.part,
      );
    if (!last || !content || !('text' in content)) continue;
    const readers = state.roster.members.filter(
      ({ did }) => did === me || (old.people[did]?.since ?? Infinity) < row.last,
    );
    const fields = { message: newMessageId(), at: Date.parse(row.ts), to: tagsOf(readers), old: last.counter };
    const [event, { text }, id] = [parseAs('oldEvent', content.event), content, oldTaskId(me, last)];
    // However old: it has left our board, and a member who was behind may still have it as open.
    if (event?.type === 'done') write({ event: { type: 'done', id: event.id }, text }, fields);
    if (fields.at + TALK_LIFE_MS <= now) continue;
    if (!content.event) for (const { bytes } of lines) write({ part: bytes }, fields);
    else if (event?.type === 'add' && old.tasks.some((task) => task.id === id))
      write({ event: { type: 'add', id }, text }, fields);
  }
}

export function importOldTeam(vault: Vault, team: Team, replica: Replica, write: WriteEntry): void {
  const { state, me } = replica;
  const { old, roster } = state;
  if (!old?.toImport) return;
  if (memberOf(roster, me)) {
    const told = replica.news.length;
    importTasks(replica, old, write);
    if (old.toImport === 'all') importOwnLines(vault, team, replica, old, write);
    // Our history has them already.
    replica.news.length = told;
  }
  // Codes that were made after those removals stay good.
  const { codes, applicants } = state;
  if (roster.owner === me)
    for (const did of new Set(old.gone.splice(0))) write({ event: { type: 'remove', term: roster.term, did } });
  Object.assign(state, { codes, applicants });
  old.toImport = undefined;
}

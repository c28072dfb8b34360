import { messageIdOf } from '../../mail/long-messages.js';
import { noteProgress } from '../../mail/loops.js';
import type { Content } from '../../protocol/parts.js';
import type { Opened } from '../../protocol/team-line.js';
import { boardAfter, objectionTo } from './board.js';
import { type Folding, isMember, missLinesAfter, openLine, type TeamRecord, timeOf, wholeOf } from './folding.js';
import { parseAs, type Shared, type TeamEvent } from './formats.js';
import { type LineRole, openStored, taskIdOf } from './history.js';
import { checkRoster, keyDigest, withRoster } from './roster.js';
import { dropAdmitted, keyOf, rosterOf, type TeamState } from './state.js';

/** A restored key may read of the end of an earlier membership, and then knows of a later epoch. */
function end(state: TeamState, how: NonNullable<TeamState['ended']>, seq: number): boolean {
  if (rosterOf(state).epoch < state.newestEpoch - Number(how === 'left')) missLinesAfter(state, seq);
  else state.ended = how;
  return state.ended !== undefined;
}

function changeRoster(
  { state, vault, team }: Folding,
  shared: Shared,
  { roster: signed, wraps }: TeamEvent & { type: 'roster' },
  seq: number,
): LineRole {
  const [before, roster] = [rosterOf(state), checkRoster(team.room, state.owner, signed)];
  if (roster?.epoch !== before.epoch + 1) return 'rejected';
  state.shared = withRoster(shared, signed, before.members, state.base + seq);
  state.newestEpoch = Math.max(state.newestEpoch, roster.epoch);
  dropAdmitted(state);
  const key = vault.openInvitation(wraps[roster.members.findIndex(({ did }) => did === vault.did)] ?? '')?.key;
  if (key && keyDigest(key) === roster.key) {
    state.keys[roster.epoch] = key.toString('hex');
    return 'control';
  }
  return end(state, state.owner === vault.did ? 'left' : 'removed', seq) ? 'shown' : 'control';
}

function apply(
  folding: Folding,
  shared: Shared,
  line: TeamRecord,
  opened: Opened,
  { text, event: given }: Content,
): LineRole {
  const { state, vault } = folding;
  if (!given) return 'shown';
  const event = parseAs('event', given);
  if (event?.type === 'roster')
    return line.from === state.owner ? changeRoster(folding, shared, event, line.seq) : 'rejected';
  // A newcomer would lack the parts from before its time, and so come to another board.
  if (opened.part.count > 1) return 'rejected';
  switch (event?.type) {
    case 'add':
    case 'claim':
    case 'done':
    case 'release': {
      const id = event.type === 'add' ? taskIdOf(line.from, opened) : event.id;
      const change = { type: event.type, id, by: line.from, text, at: timeOf(line) };
      if (objectionTo(shared.tasks, change)) return 'rejected';
      const isRenewal =
        event.type === 'claim' && shared.tasks.some((task) => task.id === id && task.holder === line.from);
      if (!isRenewal) noteProgress(vault.account);
      shared.tasks = boardAfter(shared.tasks, change);
      return event.type === 'add' || event.type === 'done' ? 'shown' : 'control';
    }
    case 'leave':
      if (line.from === state.owner) return 'rejected';
      shared.leaving = [...new Set([...shared.leaving, line.from])];
      if (line.from === vault.did) end(state, 'left', line.seq);
      return 'control';
    default:
      return 'control';
  }
}

function roleOf(folding: Folding, shared: Shared, line: TeamRecord, opened: Opened): LineRole {
  const { vault, team, state } = folding;
  const { part } = opened;
  const earlier = (limit?: number) =>
    vault.account.history.partsBefore(team.thread, messageIdOf(vault, line.from, part), undefined, limit);
  if (part.index < part.count) {
    const isEvent = part.index === 1 ? part.bytes.indexOf('{"event"') === 0 : earlier(1)[0]?.role === 'control';
    return isEvent ? 'control' : 'part';
  }
  const lines = part.count > 1 ? earlier() : [];
  const parts = lines.flatMap((each) => openStored(team, state, each)?.part ?? []);
  const content = wholeOf(parts, part);
  if (content) return apply(folding, shared, line, opened, content);
  // A message with a part missing is shown as such.
  return lines[0]?.role === 'control' ? 'rejected' : 'shown';
}

/**
 * Either a roster has not reached us, or the member lies. Stopping at any member's word would let one hold up the team,
 * and with it its own removal.
 */
function takeUnreadable({ state, history }: Folding, { from, seq }: TeamRecord): void {
  if (from === state.owner || state.restartedIn === rosterOf(state).epoch) missLinesAfter(state, seq - 1);
  else history.addLost({ from: state.base + seq, to: state.base + seq });
}

export function takeEpochLine(folding: Folding, shared: Shared, line: TeamRecord): void {
  const { team, state, history } = folding;
  const { epoch } = rosterOf(state);
  if (!isMember(state, line.from) || shared.leaving.includes(line.from)) return;
  if (Number(line.label) > epoch) takeUnreadable(folding, line);
  const opened = line.label === String(epoch) && openLine(team, line, keyOf(state, epoch));
  if (!opened || opened.counter <= (shared.counters[line.from] ?? 0)) return;
  shared.counters[line.from] = opened.counter;
  shared.counted++;
  history.add(state.base + line.seq, line, opened, roleOf(folding, shared, line, opened));
}

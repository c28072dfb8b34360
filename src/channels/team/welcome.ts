// Bringing a member up to date: a newcomer, one who missed lines, or one who has only its key file.
import type { Vault } from '../../outbox/index.js';
import { type Did, fingerprintOf, isDid } from '../../protocol/did.js';
import type { SeqRange } from '../../protocol/gaps.js';
import { checkName } from '../../protocol/names.js';
import { MAX_CONTENT_BYTES } from '../../protocol/parts.js';
import { parseTeamLine } from '../../protocol/team-line.js';
import type { Team } from '../../store/teams.js';
import type { Shared, Welcome } from './formats.js';
import { openStored, TeamHistory } from './history.js';
import { checkRoster, keyDigest } from './roster.js';
import { dropAdmitted, keyOf, rosterOf, type TeamState } from './state.js';

const MAX_RELAYED_BYTES = 104 * 1024;
const MAX_RELAYED_LINES = 200;
/** For the keys of those lines, the lost ranges and the numbers. */
const SPARE_BYTES = 20 * 1024;

/** The newest of the stored lines after this number, and the ranges that we cannot supply. */
function linesAfter(
  vault: Vault,
  team: Team,
  after: number,
  ourFirst: number,
  maxBytes: number,
): Pick<Welcome, 'lines' | 'lost'> {
  const items = vault.account.history.after(team.thread, after, MAX_RELAYED_LINES, 'DESC');
  let bytes = 0;
  const fitting = items.slice(0, MAX_RELAYED_LINES - 1).filter((item) => {
    bytes += (item.kind === 'record' ? item.text.length : 0) + 200;
    return bytes <= maxBytes;
  });
  const unsupplied = Math.max(ourFirst, items[fitting.length]?.last ?? 0);
  const lost: SeqRange[] = unsupplied > after ? [{ from: after + 1, to: unsupplied }] : [];
  const lines: Welcome['lines'] = [];
  for (const item of fitting.reverse()) {
    if (item.kind !== 'record') {
      lost.push({ from: Math.max(item.first, after + 1), to: item.last });
      continue;
    }
    const { role, last, seq, ts, from, text } = item;
    if (isDid(from))
      lines.push({ number: last, isShown: role !== 'control' && role !== 'rejected', record: { seq, ts, from, text } });
  }
  return { lines, lost };
}

export function welcomeFor(vault: Vault, team: Team, state: TeamState, shared: Shared, reader: Did): Welcome {
  const { counter = 0, after = 0 } = shared.asks[reader] ?? {};
  const sinceOf = (did: Did) => shared.people[did]?.since ?? 0;
  const maxBytes = Math.min(
    MAX_RELAYED_BYTES,
    MAX_CONTENT_BYTES - SPARE_BYTES - Buffer.byteLength(JSON.stringify(shared)),
  );
  // Whatever it asks for, a member gets nothing from before it was admitted.
  const { lines, lost } = linesAfter(vault, team, Math.max(after, sinceOf(reader)), sinceOf(vault.did), maxBytes);
  const epochs = [String(rosterOf(state).epoch), ...lines.map(({ record }) => parseTeamLine(record.text)?.label)];
  const keys = Object.fromEntries(Object.entries(state.keys).filter(([epoch]) => epochs.includes(epoch)));
  return { type: 'welcome', answers: counter, shared, seq: team.seq, base: state.base, keys, lines, lost };
}

function isAcceptable(vault: Vault, team: Team, state: TeamState, from: Did, welcome: Welcome): boolean {
  const roster = checkRoster(team.room, state.owner, welcome.shared.roster);
  const key = roster && keyOf({ ...state, keys: welcome.keys }, roster.epoch);
  if (!roster || !key || keyDigest(key) !== roster.key) return false;
  const members = roster.members.map(({ did }) => did);
  if (!members.includes(from) || !members.includes(vault.did)) return false;
  if (!members.every((did) => Object.hasOwn(welcome.shared.people, did))) return false;
  // With only a key file, our first welcome will do if the room still has it: the lines after it tell the rest.
  if (!state.shared && from === state.owner) return true;
  if (roster.epoch > state.newestEpoch) return true;
  return roster.epoch === state.newestEpoch && (!state.shared || welcome.answers >= (state.doubt?.since ?? Infinity));
}

/** Names come from the owner. A former member of whom only another member tells us goes by its fingerprint. */
function peopleIn(welcome: Welcome, from: Did, { owner, shared }: TeamState): Shared['people'] {
  const { members } = rosterOf(welcome);
  const nameOf = (did: Did) => {
    const known = (from === owner ? welcome.shared : shared)?.people[did]?.name;
    const former = members.some(({ name }) => name === known) ? undefined : known;
    return members.find((member) => member.did === did)?.name ?? former ?? checkName('member', fingerprintOf(did));
  };
  return Object.fromEntries(
    Object.entries(welcome.shared.people).flatMap(([did, { since }]) =>
      isDid(did) ? [[did, { name: nameOf(did), since }]] : [],
    ),
  );
}

/** Takes the welcome's state in place of ours. If it returns true, the room must be folded again from `welcome.seq`. */
export function adopt(vault: Vault, team: Team, state: TeamState, from: Did, welcome: Welcome): boolean {
  if (!isAcceptable(vault, team, state, from, welcome)) return false;
  const { base, keys, lines, lost, seq } = welcome;
  const shared = { ...welcome.shared, people: peopleIn(welcome, from, state) };
  const { epoch } = rosterOf(welcome);
  Object.assign(state, {
    shared,
    base,
    keys: { ...keys, ...state.keys, [epoch]: keys[epoch] },
    newestEpoch: Math.max(state.newestEpoch, epoch),
    doubt: undefined,
    joining: undefined,
  });
  dropAdmitted(state);
  const history = new TeamHistory(vault, team);
  for (const { number, isShown, record } of lines) {
    const opened = Object.hasOwn(shared.people, record.from) && openStored(team, state, record);
    if (!opened || number > base + seq) continue;
    history.add(
      number,
      record,
      opened,
      !isShown ? 'control' : opened.part.index < opened.part.count ? 'part' : 'shown',
    );
  }
  for (const { from, to } of lost) history.addLost({ from, to: Math.min(to, base + seq) });
  return true;
}

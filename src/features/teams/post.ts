// Sends one message to a team's room, and folds the room as its parts land.
import { randomBytes } from 'node:crypto';
import type { Call } from '../../core/call.js';
import { send, type TeamLine, type Vault } from '../../outbox/index.js';
import type { RoomRecord } from '../../protocol/record.js';
import { parseTeamLine } from '../../protocol/team-line.js';
import type { Team } from '../../store/teams.js';
import { refuseUnlessReady } from './standing.js';
import { keyOf, reload, rosterOf, type TeamState } from './state.js';
import { foldEcho, mayBeStale, syncTeam } from './sync.js';

/** A line under the current epoch, unless it has a label of its own. */
export type Draft = Pick<TeamLine, 'action'> & Partial<TeamLine>;

function envelopeOf(vault: Vault, state: TeamState): Pick<TeamLine, 'label' | 'key' | 'floor'> {
  const { epoch } = rosterOf(state);
  const key = keyOf(state, epoch) ?? randomBytes(32);
  return { label: String(epoch), key, floor: state.shared?.counters[vault.did] ?? 0 };
}

/** Sends a line, and folds the room up to it. `onLanded` runs in between. */
export async function post(call: Call, vault: Vault, named: Pick<Team, 'name'>, draft: Draft, onLanded?: () => void) {
  const { team, state } = reload(vault, named);
  const hasCounted = (seq: number, text: string) => vault.account.mail.lineWith(team.thread, seq, text) !== undefined;
  let envelope = envelopeOf(vault, state);

  const refresh = async () => {
    if (mayBeStale(reload(vault, team).team)) await syncTeam(call, vault, team);
    const now = reload(vault, team);
    refuseUnlessReady(now.team);
    envelope = envelopeOf(vault, now.state);
    return envelope;
  };
  const foldUpTo = async (recent: RoomRecord[], sentAt: number) => {
    if (!foldEcho(vault, team, recent, sentAt)) await syncTeam(call, vault, team);
  };
  const goesOn: TeamLine['goesOn'] = async ({ seq, text, recent }, sentAt) => {
    // A part that an earlier call had sent comes without news of the room.
    if (recent.length > 0 || !hasCounted(seq, text)) await foldUpTo(recent, sentAt);
    const now = reload(vault, team).state;
    if (now.doubt || now.ended || String(rosterOf(now).epoch) !== envelope.label) return false;
    if (!draft.reader) return hasCounted(seq, text);
    // Of several members who begin to answer one request, only the first goes on.
    return (draft.about ?? []).every((did) => (now.shared?.asks[did]?.answeredBy ?? vault.did) === vault.did);
  };
  const isVoid = (text: string) => parseTeamLine(text)?.label !== envelope.label && !hasCounted(0, text);

  const line: TeamLine = { kind: 'team', team: team.name, room: team.room, text: '', ...envelope, ...draft };
  const sentAt = Date.now();
  const landed = await send(call, { main: { ...line, goesOn, isVoid, ...((line.text || line.file) && { refresh }) } });
  onLanded?.();
  await foldUpTo(landed.recent, sentAt);
  return landed;
}

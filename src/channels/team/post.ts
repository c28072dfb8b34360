// Sends one message to a team's room, and folds the room as its parts land.

import { randomBytes } from 'node:crypto';
import type { Call } from '../../core/call.js';
import type { Sealed, Vault } from '../../outbox/index.js';
import { send } from '../../outbox/index.js';
import { toTeam } from '../../protocol/address.js';
import type { Did } from '../../protocol/did.js';
import { sealInvitation } from '../../protocol/e2e.js';
import type { OwnName } from '../../protocol/names.js';
import type { Content } from '../../protocol/parts.js';
import type { RoomRecord } from '../../protocol/record.js';
import { MAX_COUNTER, parseTeamLine, sealTeamLine } from '../../protocol/team-line.js';
import type { Team } from '../../store/teams.js';
import { refuseUnlessReady } from './standing.js';
import { keyOf, reload, rosterOf, type TeamState } from './state.js';
import { foldEcho, mayBeStale, syncTeam } from './sync.js';

/** In the words of the question that a person may be asked. */
const ACTIONS = {
  say: 'Send an encrypted message to',
  add: 'Add a task in',
  claim: 'Claim a task in',
  done: 'Finish a task in',
  release: 'Release a task in',
  invite: 'Make a code for',
  join: 'Join',
  admit: 'Admit those with a code to',
  remove: 'Remove members from',
  leave: 'Leave',
  upkeep: 'Open, renew or catch up',
};
type Action = keyof typeof ACTIONS;

/** What a team writes by itself is chosen afresh from the room after any failure, so nothing is kept for a repeat. */
const CALLERS_OWN: Action[] = ['say', 'add', 'claim', 'done', 'release', 'leave'];

const ROUTINE: Action[] = ['claim', 'done', 'release', 'upkeep'];

export const summaryOf = (action: Action, team: OwnName, subjects: unknown[] = []) =>
  `${ACTIONS[action]} team ${team}${subjects.length > 0 ? `: ${subjects.join(', ')}` : ''}`;

/** docs/team-protocol.md explains `label` and `key`. A line's counter must be above `floor`. */
type LineKey = { label: string; key: Buffer; floor: number };

/** A line under the current epoch, unless it has an envelope of its own. */
export interface Outgoing extends Partial<Content>, Partial<LineKey> {
  action: Action;
  again?: boolean;
  /** The X25519 key of the one member who can read it. */
  reader?: string;
  /** The members whom it removes or welcomes. */
  about?: Did[];
}

function envelopeOf(vault: Vault, state: TeamState): LineKey {
  const { epoch } = rosterOf(state);
  const key = keyOf(state, epoch) ?? randomBytes(32);
  return { label: String(epoch), key, floor: state.shared?.counters[vault.did] ?? 0 };
}

/** Sends a line, and folds the room up to it. `onLanded` runs in between. */
export async function post(
  call: Call,
  vault: Vault,
  named: Pick<Team, 'name'>,
  outgoing: Outgoing,
  onLanded?: () => void,
) {
  const { team, state } = reload(vault, named);
  const hasCounted = (seq: number, text: string) =>
    vault.account.history.lineWith(team.thread, seq, text) !== undefined;
  const { action, text = '', file, event, again, reader, about = [] } = outgoing;
  let envelope = envelopeOf(vault, state);

  const sealer: Sealed['sealer'] = async (sign) => {
    // The gate may have waited for a person while the key changed.
    if (text || file) {
      if (mayBeStale(reload(vault, team).team)) await syncTeam(call, vault, team);
      const now = reload(vault, team);
      refuseUnlessReady(now.team);
      envelope = envelopeOf(vault, now.state);
    }
    const { label, key, floor } = { ...envelope, ...outgoing };
    const sealedKey = reader && sealInvitation(reader, { room: team.room, key });
    let counter = floor;
    return (part) => {
      counter = Math.min(MAX_COUNTER, Math.max(counter + 1, Date.now()));
      return sealTeamLine({ room: team.room, label, key, from: vault.did }, { counter, part, sealedKey }, sign);
    };
  };
  const foldUpTo = async (recent: RoomRecord[], sentAt: number) => {
    if (!foldEcho(vault, team, recent, sentAt)) await syncTeam(call, vault, team);
  };
  const goesOn: Sealed['goesOn'] = async ({ seq, text, recent }, sentAt) => {
    // A part that an earlier call had sent comes without news of the room.
    if (recent.length > 0 || !hasCounted(seq, text)) await foldUpTo(recent, sentAt);
    const now = reload(vault, team).state;
    if (now.doubt || now.ended || String(rosterOf(now).epoch) !== envelope.label) return false;
    if (!reader) return hasCounted(seq, text);
    // Of several members who begin to answer one request, only the first goes on.
    return about.every((did) => (now.shared?.asks[did]?.answeredBy ?? vault.did) === vault.did);
  };
  const isVoid = (text: string) => parseTeamLine(text)?.label !== envelope.label && !hasCounted(0, text);

  const summary = summaryOf(action, team.name, [event?.id ?? [], about].flat());
  const line = {
    to: toTeam(team.name),
    room: team.room,
    summary,
    text,
    file,
    event,
    again,
    landsOnce: CALLERS_OWN.includes(action),
    isRoutine: !text && !file && ROUTINE.includes(action),
  };
  const sentAt = Date.now();
  const landed = await send(call, { main: { kind: 'sealed', ...line, sealer, goesOn, isVoid } });
  onLanded?.();
  await foldUpTo(landed.recent, sentAt);
  return landed;
}

import { verifyQuickly } from '../../core/verifier.js';
import type { Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { type Content, joinParts, type MessagePart } from '../../protocol/parts.js';
import type { RoomRecord } from '../../protocol/record.js';
import { type Opened, openTeamLine } from '../../protocol/team-line.js';
import type { Team } from '../../store/teams.js';
import type { TeamHistory } from './history.js';
import { rosterOf, type TeamState } from './state.js';

export interface Folding {
  vault: Vault;
  team: Team;
  /** Changed in place. */
  state: TeamState;
  history: TeamHistory;
}

export type TeamRecord = RoomRecord & { from: Did; label: string; sealed: string; sealedKey?: string };

export const timeOf = ({ ts }: RoomRecord) => Math.max(0, Date.parse(ts) || 0);

export const isMember = (state: TeamState, did: string) => rosterOf(state).members.some((member) => member.did === did);

export function openLine(
  { room }: Team,
  { label, from, sealed }: TeamRecord,
  key: Buffer | undefined,
): Opened | undefined {
  return key && openTeamLine({ room, label, from, key }, sealed, verifyQuickly);
}

export function wholeOf(parts: MessagePart[], last: MessagePart): Content | undefined {
  const content = joinParts([...parts, last], last);
  return content && 'text' in content ? content : undefined;
}

/** Lines after this seq are missing, and one of them may have changed the roster. */
export function missLinesAfter(state: TeamState, seq: number): void {
  // Our request, an heir's naming or the answers to others' requests may be among them, so all that starts over.
  const { since = Date.now(), after = state.base + seq } = state.doubt ?? {};
  state.doubt = { since, after };
  for (const ask of Object.values(state.shared?.asks ?? {})) ask.isOpen = false;
  state.restartedIn = undefined;
}

import type { Message } from '../../core/message.js';
import type { Assembled } from '../../mail/long-messages.js';
import { assemble, bodyOf } from '../../mail/long-messages.js';
import type { Vault } from '../../outbox/index.js';
import { type Did, fingerprintOf, isDid } from '../../protocol/did.js';
import { type Line, ours } from '../../protocol/line.js';
import type { Content } from '../../protocol/parts.js';
import { timeOf } from '../../protocol/record.js';
import type { Opened } from '../../protocol/team-line.js';
import type { Outcome } from '../../rooms/page-builder.js';
import type { Select } from '../../rooms/search.js';
import type { StoredRecord } from '../../store/items.js';
import type { Team } from '../../store/teams.js';
import { memberLabel } from '../../store/teams.js';
import { parseAs } from './formats.js';
import { isOld, openStored, taskIdOf } from './history.js';
import { stateOf, type TeamState } from './state.js';

export const senderLabel = (vault: Vault, team: Team, { shared }: TeamState, did: Did): Line =>
  did === vault.did ? ours`me` : memberLabel(team, did, shared?.people[did]?.name);

function eventOf({ event: given }: Content, from: Did, opened: Opened): Line | undefined {
  const event = parseAs('event', given);
  if (event?.type === 'add') return ours`task ${taskIdOf(from, opened)} added`;
  if (event?.type === 'done') return ours`task ${event.id} done`;
  return event?.type === 'roster' ? ours`team membership ended` : undefined;
}

export function contentIn(vault: Vault, team: Team, state: TeamState, line: StoredRecord): Assembled {
  return assemble(vault, line, (part) => openStored(team, state, part)?.part);
}

/** Decrypts a team's stored lines for a page. Each signature is checked again here. */
export function teamPresenter(vault: Vault, team: Team, select: Select): (line: StoredRecord) => Outcome {
  const state = stateOf(vault, team);
  return (line) => {
    const { from, role } = line;
    if (role === 'control' || role === 'rejected' || !isDid(from)) return undefined;
    const content = contentIn(vault, team, state, line);
    if (typeof content !== 'object') return content;
    const searched = { seq: line.last, from, text: 'text' in content ? content.text : '' };
    const opened = select.matches(searched) && openStored(team, state, line);
    if (!opened) return undefined;
    return select.show(searched, (): Message => {
      const sender = isOld(line, opened)
        ? { status: 'old' as const }
        : { status: 'verified' as const, contact: senderLabel(vault, team, state, from) };
      const event = 'text' in content ? eventOf(content, from, opened) : undefined;
      return {
        seq: line.last,
        time: timeOf(line),
        ...sender,
        did: from,
        fingerprint: fingerprintOf(from),
        event,
        ...bodyOf(content, 'inside'),
      };
    });
  };
}

// Decrypts one line that we wrote.

import { roomKeyOf } from '../../channels/conversation/lines.js';
import { oldLabelOf, openEpochLine } from '../../channels/team/old/line.js';
import { taskOfEntry } from '../../channels/team/protocol/entry.js';
import { openLine } from '../../channels/team/protocol/envelope.js';
import { stateOf } from '../../channels/team/state.js';
import type { Vault } from '../../outbox/index.js';
import { unseal } from '../../protocol/e2e.js';
import { tryTo } from '../../protocol/errors.js';
import { isName } from '../../protocol/names.js';
import { type MessagePart, parsePart } from '../../protocol/parts.js';
import type { LogEntry } from '../../store/log.js';

export interface Plaintext {
  /** A whole text, or a part of some content. */
  body: string | MessagePart;
  /** What it does in a team, if it is more than talk. */
  event?: string;
}

/** A team's line in the former protocol, whose keys are in the team's state. */
function oldPlaintextOf(vault: Vault, room: string, text: string): Plaintext | undefined {
  const label = oldLabelOf(text);
  if (label === 'join') return { body: '', event: 'join' };
  if (label?.startsWith('to-')) return { body: '', event: 'key for a member' };
  const team = vault.account.teams.all().find((each) => each.room === room);
  const line = team && tryTo(() => openEpochLine(team, stateOf(vault, team).old, { from: vault.did, text }));
  return line && { body: line.part };
}

/** `empty` for a line that carries nothing of ours, such as a bid for a task. Undefined if it does not open. */
export async function plaintextOf(
  vault: Vault,
  { room = '', text = '' }: LogEntry,
): Promise<Plaintext | 'empty' | undefined> {
  if (!isName(room)) return undefined;
  const conversation = vault.account.conversations.inRoom(room);
  if (conversation) {
    const bytes = tryTo(() => unseal(roomKeyOf(vault, conversation).key, text));
    return bytes && { body: parsePart(bytes) ?? bytes.toString() };
  }
  if (oldLabelOf(text)) return oldPlaintextOf(vault, room, text);
  const line = await openLine(room, { from: vault.did, text }, vault.openAge);
  if (!line) return undefined;
  if (line.join) return { body: '', event: 'join' };
  const entry = line.entries.findLast(({ by }) => by === vault.did);
  if (!entry) return 'empty';
  return { body: entry.part, event: entry.event && `${entry.event.type} ${taskOfEntry(entry) ?? ''}`.trim() };
}

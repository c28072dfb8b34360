import type { Assembled } from '../../../mail/long-messages.js';
import { assemble } from '../../../mail/long-messages.js';
import type { Vault } from '../../../outbox/index.js';
import type { Line } from '../../../protocol/line.js';
import { ours } from '../../../protocol/line.js';
import type { StoredRecord } from '../../../store/items.js';
import type { Team } from '../../../store/teams.js';
import { parseAs } from '../protocol/formats.js';
import type { TeamState } from '../protocol/state.js';
import { oldTaskId, openEpochLine } from './line.js';

/** Such a line is stored as it came. */
export function showOldLine(
  vault: Vault,
  team: Team,
  { old }: TeamState,
  row: StoredRecord,
): { content: Assembled; event?: Line } {
  const opened = openEpochLine(team, old, row);
  const content = assemble(vault, row, (each) => (each === row ? opened : openEpochLine(team, old, each))?.part);
  const event = typeof content === 'object' && 'text' in content ? parseAs('oldEvent', content.event) : undefined;
  if (event?.type === 'add' && opened) return { content, event: ours`task ${oldTaskId(row.from, opened)} added` };
  if (event?.type === 'done') return { content, event: ours`task ${event.id} done` };
  return { content, event: event?.type === 'roster' ? ours`team membership ended` : undefined };
}

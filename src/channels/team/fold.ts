import { isDid } from '../../protocol/did.js';
import type { RoomRecord } from '../../protocol/record.js';
import { parseTeamLine } from '../../protocol/team-line.js';
import { takeOpenLine, takeWelcome } from './fold-catch-up.js';
import { takeEpochLine } from './fold-epoch.js';
import { takeJoin } from './fold-join.js';
import { type Folding, timeOf } from './folding.js';

/** Returns a seq if the state has been replaced by one as of that seq, from which the room must be folded again. */
export function foldRecord(folding: Folding, record: RoomRecord): number | undefined {
  const { state } = folding;
  const { from, text } = record;
  state.lines++;
  state.activeAt = Math.min(Date.now(), timeOf(record));
  const parsed = !state.ended && parseTeamLine(text);
  if (!parsed || !isDid(from)) return undefined;
  const line = { ...record, ...parsed, from };
  if (line.label.startsWith('to-')) return takeWelcome(folding, line);
  if (line.label === 'join') takeJoin(folding, line);
  else if (state.shared && line.label === 'open') takeOpenLine(folding, state.shared, line);
  else if (state.shared && !state.doubt) takeEpochLine(folding, state.shared, line);
  return undefined;
}

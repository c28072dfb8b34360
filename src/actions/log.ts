import { type JournalEntry, readJournal } from '../home/journal.js';
import { checkSeq } from './arguments.js';
import type { Call } from './call.js';
import { getDid } from './identity.js';

export interface Log {
  /** Oldest first. */
  entries: JournalEntry[];
  notices: string[];
}

/** What this identity wrote, tried and was refused on this service. Without a limit, all of it. */
export async function readLog(call: Call, limit?: number): Promise<Log> {
  const { session } = call;
  const { journalPath } = session.stateOf(session.keyring.exists ? await getDid(call) : undefined);
  const { entries, damagedLines } = await readJournal(
    journalPath,
    limit === undefined ? Infinity : checkSeq('limit', limit, 1),
  );
  const damage = `${damagedLines.length} damaged lines of ${journalPath} were passed over and kept, first line ${damagedLines[0]}.`;
  return { entries, notices: damagedLines.length > 0 ? [damage] : [] };
}

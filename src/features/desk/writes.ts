// What the agent wrote in public, and what it was refused.

import { Untrusted } from '../../protocol/untrusted.js';
import type { Account, Look } from '../../store/account.js';
import { becameDraft, isQuietUpkeep, type LogEntry } from '../../store/log.js';

/** Of the log's new lines, only the newest so many are looked through, and of those so many of each kind are read. */
const MAX_LINES = 5000;
const MAX_OF_A_KIND = 300;

export interface DeskWrite {
  to: Untrusted;
  at: number;
  seq?: number;
  text?: Untrusted;
}

/** The writes to one destination that failed in one way. `at` is of the last. */
export interface Refusal extends Pick<DeskWrite, 'to' | 'at'> {
  code: Untrusted;
  count: number;
}

export interface DeskWrites {
  /** Newest first. */
  posts: DeskWrite[];
  refusals: Refusal[];
  /** There may be earlier ones of either kind. */
  hasEarlierWrites: boolean;
}

const writeOf = ({ destination, at }: LogEntry) => ({ to: new Untrusted(destination, 'known'), at: Date.parse(at) });

export function deskWrites({ log }: Account, look: Look): DeskWrites {
  const start = Math.max(look.logPosition, log.positionBefore(MAX_LINES));
  const since = new Date(look.at).toISOString();
  const [landed, failed] = [
    log.latest('public', start, since, MAX_OF_A_KIND),
    log.latest('failed', start, since, MAX_OF_A_KIND),
  ];
  const refusals = new Map<string, Refusal>();
  for (const entry of failed.filter((each) => !becameDraft(each) && !isQuietUpkeep(each))) {
    const code = entry.code ?? entry.outcome;
    const key = `${code} ${entry.destination}`;
    const refusal = refusals.get(key) ?? { ...writeOf(entry), code: new Untrusted(code, 'known'), count: 0 };
    refusals.set(key, { ...refusal, count: refusal.count + 1 });
  }
  const isCut = start > look.logPosition && (log.after(start, 1).entries[0]?.at ?? '') >= since;
  return {
    posts: landed.map((entry) => ({
      ...writeOf(entry),
      seq: entry.seq,
      text: new Untrusted(entry.text ?? '', 'known'),
    })),
    refusals: [...refusals.values()],
    hasEarlierWrites: isCut || Math.max(landed.length, failed.length) === MAX_OF_A_KIND,
  };
}

import { mailOf, openMail } from '../../channels/index.js';
import { profileNotices } from '../../channels/mailbox/profile-renewal.js';
import type { Caller } from '../../core/call.js';
import type { Session } from '../../core/session.js';
import { program } from '../../home/hints.js';
import type { Fetching } from '../../mail/keep-fetching.js';
import { whileFetching } from '../../mail/keep-fetching.js';
import { keepRunningJobs } from '../../mail/runner.js';
import type { Visits } from '../../mail/visits.js';
import { hasCode, toTechnocoreError } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { ours } from '../../protocol/line.js';
import { allJobs } from '../upkeep/jobs.js';
import type { BellRules, Ringing } from './bell.js';
import { Bell } from './bell.js';

async function problemsIn({ mail, rooms }: Visits): Promise<Line[]> {
  const nothing = ours`There is nothing to listen to yet. "${program()} profile publish" lets others write to you.`;
  return rooms.length === 0 ? [nothing] : profileNotices(mail);
}

const open: Fetching['open'] = async (call, mayUnlock) =>
  mayUnlock ? openMail(call, true) : { mail: mailOf(call), notices: [] };

/**
 * Stores what arrives, renews what is due, and yields when the agent should look. It does so until the caller's signal
 * aborts. No other ring comes while the consumer is busy with one.
 */
export async function* rings(session: Session, caller: Caller, rules: BellRules): AsyncGenerator<Ringing> {
  const stop = new AbortController();
  const signal = caller.signal ? AbortSignal.any([caller.signal, stop.signal]) : stop.signal;
  const afterNews = keepRunningJobs(session, { signal, tell: caller.tell }, allJobs);
  const bell = new Bell(session, rules, caller);
  const look = () => {
    try {
      return bell.look();
    } catch (error) {
      if (!hasCode(toTechnocoreError(error), 'BUSY', 'FILE_ERROR')) throw error;
      return undefined;
    }
  };
  try {
    for await (const _ of whileFetching(session, caller, { open, afterCheck: problemsIn, afterNews })) {
      const ringing = look();
      if (ringing) yield ringing;
    }
  } finally {
    stop.abort();
  }
}

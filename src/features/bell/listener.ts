import { setTimeout as sleep } from 'node:timers/promises';
import { type Call, type Caller, perform } from '../../core/call.js';
import type { Session } from '../../core/session.js';
import { explain, hasCode, toTechnocoreError } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { MINUTE_MS } from '../../protocol/time.js';
import { asFailure } from '../../service/failure.js';
import { openPrivateMail } from '../inbox/private-mail.js';
import { Round } from '../inbox/round.js';
import { Vigil } from '../inbox/vigil.js';
import { findNoteProblem } from '../people/profile.js';
import { Wait } from '../rooms/wait.js';
import { startUpkeep } from '../upkeep/upkeep.js';
import { Bell, RINGS_PER_HOUR, type Ring } from './bell.js';

const LOOK_INTERVAL_MS = 250;
/** A whole number of long polls, within the time that a call has. */
const SPELL_SECONDS = 40;
/** A long poll on an old server cannot notice a room that has started over, and a plain read can. */
const FULL_CHECK_MS = 10 * MINUTE_MS;
const RETRY_MS = 5000;
const BUDGET_LOOK_MS = 500;

/** Says each thing once in a while, so that a long outage does not fill a log. */
function sparingly(tell: Caller['tell']): (line: Line) => void {
  const toldAt = new Map<Line, number>();
  return (line) => {
    if (performance.now() - (toldAt.get(line) ?? -Infinity) < FULL_CHECK_MS) return;
    if (toldAt.size > 100) toldAt.clear();
    toldAt.set(line, performance.now());
    tell?.(line);
  };
}

/** Fetches into the store until `signal` aborts, through any outage. */
async function keepFetching(session: Session, caller: Caller, tell: (line: Line) => void): Promise<void> {
  let [nextFullCheckAt, nextUnlockAt] = [0, 0];
  const spell = async (call: Call) => {
    if (!(await session.meter.allows(call, 'poll'))) return sleep(BUDGET_LOOK_MS, undefined, { signal: caller.signal });
    const isResting = performance.now() < nextUnlockAt;
    const { vault, notices = [] } = isResting ? {} : await openPrivateMail(call, true);
    // Each try may make a locked password manager prompt the person.
    if (!vault && notices.length > 0 && session.settings.passphraseSource?.name === 'TECHNOCORE_PASSPHRASE_COMMAND')
      nextUnlockAt = performance.now() + FULL_CHECK_MS;
    for (const notice of notices) tell(notice);
    const round = new Round(call, vault);
    if (round.survey.all.length === 0 && notices.length === 0 && !isResting)
      tell(ours`There is nothing to listen to yet. "technocore-mcp profile publish" lets others write to you.`);
    const wait = new Wait(SPELL_SECONDS);
    if (performance.now() >= nextFullCheckAt) {
      await round.collect();
      round.finish();
      nextFullCheckAt = performance.now() + FULL_CHECK_MS;
      const profile = vault?.account.fact('profile');
      const problem = vault && profile?.nonce && (await findNoteProblem(call, vault.did, profile).catch(asFailure));
      if (typeof problem === 'string' && problem) tell(problem);
    }
    await new Vigil(round, wait).keep();
  };
  const { signal } = caller;
  const onOutage: Caller['onOutage'] = (error) => tell(ours`${error.code}: ${explain(error)} Still listening.`);
  while (!signal?.aborted) {
    await perform(session, { ...caller, onOutage }, spell).catch(async (error: unknown) => {
      // Waiting cannot mend these.
      if (hasCode(error, 'STATE_DAMAGED', 'INVALID_SETTING', 'INTERNAL')) throw error;
      if (signal?.aborted) return;
      onOutage(toTechnocoreError(error));
      await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
    });
  }
}

/**
 * Stores what arrives, renews what is due, and yields a ring when the agent should look. It does so until the caller's
 * signal aborts. No other ring comes while the consumer is busy with one.
 */
export async function* rings(session: Session, caller: Caller, perHour = RINGS_PER_HOUR): AsyncGenerator<Ring> {
  const stop = new AbortController();
  const signal = caller.signal ? AbortSignal.any([caller.signal, stop.signal]) : stop.signal;
  const tell = sparingly(caller.tell);
  let fault: unknown;
  const fetching = keepFetching(session, { signal, askPassphrase: caller.askPassphrase }, tell).catch(
    (error: unknown) => {
      fault = error;
      stop.abort();
    },
  );
  startUpkeep(session, { signal, tell });
  const bell = new Bell(session, perHour, caller.tell);
  const look = () => {
    try {
      return bell.look();
    } catch (error) {
      if (!hasCode(error, 'BUSY', 'FILE_ERROR')) throw error;
      return undefined;
    }
  };
  try {
    while (!signal.aborted) {
      const due = look();
      if (due) {
        try {
          yield due.ring;
        } catch (error) {
          due.undo();
          throw error;
        }
      }
      await sleep(LOOK_INTERVAL_MS);
    }
    if (fault) throw fault;
  } finally {
    stop.abort();
    await fetching;
  }
}

import type { WakeMode } from '../../home/host-turns.js';
import { explain } from '../../protocol/errors.js';
import type { BellRules } from './bell.js';

const FRESH_MS = 1000;

/** The bell asks several times a second while mail is due, and the answer takes reading the host's files. */
export function checkingGuard(
  check: () => WakeMode | { problem: string },
  report: (problem: string | undefined) => void,
): BellRules['mode'] {
  let last: { at: number; mode?: WakeMode; problem?: string } | undefined;
  return (isAboutToRing) => {
    if (last && !isAboutToRing && performance.now() - last.at < FRESH_MS) return last.mode;
    let found: ReturnType<typeof check>;
    try {
      found = check();
    } catch (error) {
      found = { problem: `The host is not woken. ${explain(error)}` };
    }
    const now = typeof found === 'string' ? { mode: found, problem: undefined } : { ...found, mode: undefined };
    if (!last || now.problem !== last.problem) report(now.problem);
    last = { ...now, at: performance.now() };
    return now.mode;
  };
}

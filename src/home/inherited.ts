// Gemini CLI adds a project's `.env` to our environment, so its entry lists the variables that are the user's own.

import { ENTRY_VARIABLES } from './setting-names.js';
import { RING_VARIABLE, WORK_VARIABLE } from './wake-variable.js';

/** Every login has these, and a host fills in from a project's `.env` only what is not set. */
const OF_A_LOGIN =
  process.platform === 'win32'
    ? /^(?:PATH(?:EXT)?|COMSPEC|WINDIR|SYSTEM(?:ROOT|DRIVE)|PROGRAM(?:FILES|DATA)|(?:LOCAL)?APPDATA|USER(?:NAME|PROFILE)|HOME(?:DRIVE|PATH)|TE?MP)$/i
    : /^(?:PATH|HOME|USER|LOGNAME|SHELL|LANG|TERM)$/;

/** From the process itself, since the proxy, the keychain and the passphrase command follow its environment too. */
function forgetUnlisted(): NodeJS.ProcessEnv | undefined {
  const listed = process.env[ENTRY_VARIABLES]?.split(',');
  if (!listed) return undefined;
  // A turn that a ring started must stay confined.
  const [before, kept] = [{ ...process.env }, [...listed, RING_VARIABLE, WORK_VARIABLE]];
  for (const name of Object.keys(before)) if (!kept.includes(name) && !OF_A_LOGIN.test(name)) delete process.env[name];
  return before;
}

/** The environment as it came, if some of it was dropped. That is done on loading, before anything has read a variable. */
export const INHERITED = forgetUnlisted();

import { renameSync } from 'node:fs';
import { join } from 'node:path';

/** Replaces the file from which clock-shim.js takes the offset of this user's processes. */
export function setClockFile(user, offsetMs) {
  const next = user.file('clock.new', String(offsetMs));
  for (let tries = 1; ; tries++) {
    try {
      return renameSync(next, join(user.base, 'clock'));
    } catch (error) {
      // Windows refuses while a process is reading it.
      if (error.code !== 'EPERM' || tries === 1000) throw error;
    }
  }
}

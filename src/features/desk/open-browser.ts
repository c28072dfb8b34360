import { join } from 'node:path';
import spawn from 'cross-spawn';
import { hostProgramOptions } from '../../hosts/programs.js';

/** The program and its first arguments, or undefined for `BROWSER=none`. */
export function browserCommand({ BROWSER, SystemRoot = 'C:\\Windows' }: NodeJS.ProcessEnv, platform: string) {
  if (BROWSER) return BROWSER.toLowerCase() === 'none' ? undefined : [BROWSER];
  // By its full path, since Windows looks in the working directory first.
  if (platform === 'win32') return [join(SystemRoot, 'System32', 'rundll32.exe'), 'url.dll,FileProtocolHandler'];
  return [platform === 'darwin' ? '/usr/bin/open' : 'xdg-open'];
}

/** The browser gets none of our settings, and outlives us. */
export function openBrowser([program = '', ...args]: string[], link: string, onFailure: () => void): void {
  spawn(program, [...args, link], { ...hostProgramOptions(), timeout: undefined, windowsHide: false, detached: true })
    .on('error', onFailure)
    .on('exit', (code) => code && onFailure())
    .unref();
}

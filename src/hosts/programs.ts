import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';

export const isFile = (path: string) => isAbsolute(path) && existsSync(path) && statSync(path).isFile();

export function findProgram(word: string, path = process.env.PATH ?? ''): string | undefined {
  const folders = path.split(delimiter);
  const places = isAbsolute(word) ? [word] : folders.map((folder) => join(folder, word));
  return places.flatMap((place) => [place, `${place}.exe`, `${place}.cmd`]).find(isFile);
}

/** A host's program gets none of our settings, and runs in the home folder, so that a project's own files have no say. */
export const hostProgramOptions = () => ({
  env: Object.fromEntries(Object.entries(process.env).filter(([key]) => !key.startsWith('TECHNOCORE_'))),
  cwd: homedir(),
  stdio: 'ignore' as const,
  windowsHide: true,
  timeout: 30_000,
});

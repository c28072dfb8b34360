import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { knownHosts } from '../../src/hosts/hosts.ts';
import { filesUnder } from './files.js';

/** A host's config file in this user's scratch folder. It is written if `content` is given. */
export function configOf(user, id, content) {
  const { path } = knownHosts({ platform: process.platform, home: user.base, env: {} }).find((host) => host.id === id);
  mkdirSync(dirname(path), { recursive: true });
  if (content !== undefined) writeFileSync(path, content);
  return {
    path,
    read: () => readFileSync(path, 'utf8'),
    backups: () => filesUnder(user.base).filter((file) => file.endsWith('.bak')),
  };
}

export const hostCheck = async (user, id) => (await user.json('doctor')).checks.find(({ name }) => name === id);

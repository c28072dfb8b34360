import { type Did, isDid } from '../protocol/did.js';
import type { Channel } from '../protocol/e2e.js';
import { tryParseObject } from '../protocol/json.js';
import { checkName, isName, type NotePath } from '../protocol/names.js';
import type { Vault } from './keys.js';
import type { Backup } from './plan.js';

/** Unlisted, and derived from the key, so that the key alone finds it again. */
export const backupNamespace = (vault: Vault) => checkName('namespace', `p-${vault.digest('backups')}`);

export function sealBackup(vault: Vault, { peer, channel: { room, key } }: Backup): { path: NotePath; value: string } {
  return {
    path: { namespace: backupNamespace(vault), key: checkName('key', vault.digest(`backup|${room}`)) },
    value: vault.seal(Buffer.from(JSON.stringify({ version: 1, peer, room, key: key.toString('base64url') }))),
  };
}

export function openBackup(vault: Vault, value: string): { peer: Did; channel: Channel } | undefined {
  const { peer, room, key } = tryParseObject(vault.unseal(value)?.toString() ?? '') ?? {};
  if (typeof peer !== 'string' || typeof room !== 'string' || typeof key !== 'string') return undefined;
  return isDid(peer) && isName(room) ? { peer, channel: { room, key: Buffer.from(key, 'base64url') } } : undefined;
}

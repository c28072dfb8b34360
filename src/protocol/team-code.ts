// An invitation code holds a secret and a check of the team. The rest waits in a note that only the secret finds.

import { hash, hkdfSync, randomBytes } from 'node:crypto';
import { hexOf, ours } from './line.js';
import { checkName, type NotePath, type OwnName } from './names.js';

const CODE = /tcteam1-([0-9a-f]{32})-([0-9a-f]{32})/i;

export interface TeamCode {
  /** 128 random bits, in hex. */
  secret: string;
  /** So that another holder of the code cannot put a team of their own in the note. */
  check: string;
}

export function deriveKey(secret: Buffer | string, ...context: string[]): Buffer {
  return Buffer.from(hkdfSync('sha256', secret, '', ['technocore-mcp/team/v1', ...context].join('|'), 32));
}

/** What a code vouches for. */
export type Vouched = Record<'room' | 'founder' | 'owner' | 'x25519', string>;

export const checkOf = ({ room, founder, owner, x25519 }: Vouched) =>
  deriveKey(room, 'check', founder, owner, x25519).toString('hex', 0, 16);

export const newCode = (team: Vouched): TeamCode => ({ secret: randomBytes(16).toString('hex'), check: checkOf(team) });

export const formatCode = ({ secret, check }: TeamCode) => `tcteam1-${secret}-${check}`;

/** Finds it among other words too, and across line breaks, as mail programs leave it. */
export function parseCode(text: string): TeamCode | undefined {
  const [, secret, check] = CODE.exec(text.replace(/\s/g, '').toLowerCase()) ?? [];
  return secret && check ? { secret, check } : undefined;
}

export const codeKey = (secret: string) => deriveKey(secret, 'code');

export const codePath = (secret: string): NotePath<OwnName> => ({
  namespace: checkName('namespace', ours`p-${hexOf(deriveKey(secret, 'note').subarray(0, 16))}`),
  key: checkName('key', ours`invitation`),
});

/** What the note holds once this key has taken the code. */
export const usedMark = (secret: string, did: string) => `used ${hash('sha256', `${secret}|${did}`).slice(0, 32)}`;

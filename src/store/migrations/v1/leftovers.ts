import { dirname } from 'node:path';
import { TechnocoreError } from '../../../protocol/errors.js';
import type { Line } from '../../../protocol/line.js';
import { fromUser, ours } from '../../../protocol/line.js';
import { clockOf } from '../../../protocol/nonce.js';
import { HOUR_MS } from '../../../protocol/time.js';
import type { Account } from '../../account.js';
import type { People } from '../../people.js';
import type { Version1Facts } from './facts.js';
import { V1Files } from './files.js';
import { v1Formats } from './formats.js';

export interface Sealer {
  seal(secret: Buffer): string;
  unseal(sealed: string): Buffer | undefined;
}

export const upgradeNeedsKey = (account: Account) => account.fact('sealedConversations') !== undefined;

/** The last step of the migration, which waits for the key: version 1 encrypted its list of conversations as a whole. */
export function finishUpgrade(account: Account, people: People, sealer: Sealer): void {
  if (!upgradeNeedsKey(account)) return;
  account.database.transaction(() => {
    const sealed = account.fact('sealedConversations');
    if (sealed === undefined) return;
    const { data } = v1Formats().conversations.safeParse(JSON.parse(sealer.unseal(sealed)?.toString() ?? 'null'));
    if (!data) {
      throw new TechnocoreError(
        'STATE_DAMAGED',
        `The conversations.json that was migrated into ${account.database.path} does not decrypt. The user restores or removes it in backup-v1/state, puts that folder in the place of state, and moves the database away.`,
      );
    }
    const lines: Version1Facts['version1Lines'] = {};
    for (const { room, key, peer, claimants, joined, invitedAt, activeAt, cursor, latest } of data.conversations) {
      const thread = account.cursors.threadFor('conversation', peer);
      const base = account.history.lastNumber(thread);
      // A nonce from a clock that ran ahead would make the peer's later messages look like replays.
      const wasAhead = latest && (clockOf(latest.nonce) ?? 0) > activeAt + HOUR_MS;
      const state = {
        sealedKey: sealer.seal(Buffer.from(key, 'base64url')),
        claimants: claimants?.join(' '),
        activeAt,
        heardAt: latest || invitedAt === undefined ? activeAt : undefined,
        joinedAt: joined ? activeAt : undefined,
        spokeAt: latest && activeAt,
        invitedAt,
        backedUpAt: invitedAt === undefined ? undefined : 0,
        peerKey: people.recordOf(peer)?.x25519,
        peerMailbox: people.recordOf(peer)?.mailbox,
        deliveredNonce: wasAhead ? undefined : latest?.nonce,
      };
      account.conversations.add(peer, room, state, cursor);
      account.database.update('threads', thread, { lastNumber: base + cursor.seq });
      if (cursor.seq > 0) lines[room] = { seq: cursor.seq, base };
    }
    account.setFact('version1Lines', lines);
    account.setFact('sealedConversations', undefined);
  });
}

export function upgradeNotices(account: Account): Line[] {
  const { path = '', lines: [first, ...others] = [] } = account.fact('damagedJournal') ?? {};
  return first
    ? [ours`${others.length + 1} damaged lines of ${fromUser(path)} were passed over and kept, first line ${first}.`]
    : [];
}

export const eraseFromBackups = ({ database, id }: Account, room: string) =>
  new V1Files(dirname(database.path)).eraseRoom(id, room);

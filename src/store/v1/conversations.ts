import { TechnocoreError } from '../../protocol/errors.js';
import { clockOf } from '../../protocol/nonce.js';
import { HOUR_MS } from '../../protocol/time.js';
import type { Account } from '../account.js';
import type { People } from '../people.js';
import { v1Formats } from './formats.js';

export interface Sealer {
  seal(secret: Buffer): string;
  unseal(sealed: string): Buffer | undefined;
}

/** The last step of the migration, which waits for the key: version 1 encrypted its list of conversations as a whole. */
export function migrateConversations(account: Account, people: People, sealer: Sealer): void {
  if (account.fact('sealedConversations') === undefined) return;
  account.database.transaction(() => {
    const sealed = account.fact('sealedConversations');
    if (sealed === undefined) return;
    const { data } = v1Formats().conversations.safeParse(JSON.parse(sealer.unseal(sealed)?.toString() ?? 'null'));
    if (!data) {
      throw new TechnocoreError(
        'STATE_DAMAGED',
        `The conversations.json that was migrated into ${account.database.path} does not decrypt. The user restores it under backup-v1 or removes it there, and moves the database away to migrate again.`,
      );
    }
    for (const { room, key, peer, claimants, joined, invitedAt, activeAt, cursor, latest } of data.conversations) {
      const thread = account.places.threadFor('conversation', peer);
      const earlierBase = account.mail.history.lastNumber(thread);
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
        earlierSeq: cursor.seq || undefined,
        earlierBase,
        earlierNonce: wasAhead ? undefined : latest?.nonce,
      };
      account.conversations.add(peer, room, state, cursor);
      account.database.update('threads', thread, { lastNumber: earlierBase + cursor.seq });
    }
    account.setFact('sealedConversations', undefined);
  });
}

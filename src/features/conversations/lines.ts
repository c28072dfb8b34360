// What the lines in an encrypted room are worth. The ciphertext names no sender, so anyone who knows the room can copy
// one. A line counts only the first time, and only a signature says who wrote it.
import { hash } from 'node:crypto';
import type { Message } from '../../core/message.js';
import { verifyQuickly } from '../../core/verifier.js';
import type { Witness } from '../../core/witness.js';
import type { Vault } from '../../outbox/index.js';
import { type Did, isDid } from '../../protocol/did.js';
import { type Channel, unseal } from '../../protocol/e2e.js';
import { failure } from '../../protocol/errors.js';
import { fromUser, ours } from '../../protocol/line.js';
import { compareNonces } from '../../protocol/nonce.js';
import { judge, type RoomRecord } from '../../protocol/record.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { Conversation } from '../../store/conversations.js';
import type { Outcome } from '../rooms/page-builder.js';
import type { Select } from '../rooms/search.js';
import type { StoredRecord } from '../rooms/stored-steps.js';

/** `own` and `replay` are shown as such. `outsider` decrypts but is a third key's, and `placeholder` is empty. */
export type LineKind = 'peer' | 'own' | 'replay' | 'outsider' | 'placeholder';

export function channelOf(vault: Vault, { room, sealedKey }: Conversation): Channel {
  const key = vault.unseal(sealedKey);
  if (key) return { room, key };
  throw failure(
    'STATE_DAMAGED',
    ours`A room key in ${fromUser(vault.account.database.path)} does not decrypt. The user restores that file.`,
  );
}

/** Judges the lines of one room. It changes nothing. */
export class LineJudge {
  readonly #key: Buffer;

  constructor(
    private readonly vault: Vault,
    private readonly conversation: Conversation,
  ) {
    this.#key = channelOf(vault, conversation).key;
  }

  /** Of the decoded bytes, since base64 can spell the same ciphertext in several ways. */
  digestOf({ text }: RoomRecord): string {
    const bytes = text.split('.').map((part) => Buffer.from(part, 'base64url'));
    return hash(
      'sha256',
      Buffer.concat([Buffer.from(`${this.vault.account.id}|${this.conversation.room}|`), ...bytes]),
      'base64url',
    ).slice(0, 22);
  }

  /** The first key other than ours to sign a new line that decrypts. Whoever copied an invitation cannot write one. */
  firstWriter(records: RoomRecord[]): Did | undefined {
    const seen = new Set<string>();
    for (const record of records) {
      const digest = unseal(this.#key, record.text) && this.digestOf(record);
      if (!digest || seen.has(digest) || this.vault.account.mail.withDigest(digest)) continue;
      seen.add(digest);
      const { from } = record;
      if (isDid(from) && from !== this.vault.did && judge(this.conversation.room, record, verifyQuickly) === 'verified')
        return from;
    }
    return undefined;
  }

  /** A bare reason is for a line that is not worth keeping. */
  judge(record: RoomRecord): { kind: LineKind; digest: string } | 'outsider' | 'undecryptable' {
    const { room, peer, earlierNonce, earlierSeq = 0 } = this.conversation;
    const { from, nonce = '0', sig } = record;
    const verdict = judge(room, record, verifyQuickly);
    const isParty = verdict === 'unsigned' || (verdict !== 'unverified' && (from === peer || from === this.vault.did));
    const plaintext = unseal(this.#key, record.text);
    if (!plaintext) return isParty && verdict !== 'unsigned' ? 'undecryptable' : 'outsider';

    const digest = this.digestOf(record);
    const earlier = this.vault.account.mail.withDigest(digest);
    const isSigned = verdict === 'verified';
    if (earlier)
      return isParty && isSigned && earlier.sig === sig && plaintext.length > 0
        ? { kind: 'replay', digest }
        : 'outsider';
    if (!isParty) return isSigned ? { kind: 'outsider', digest } : 'outsider';
    if (plaintext.length === 0) return { kind: 'placeholder', digest };
    if (from === this.vault.did) return { kind: 'own', digest };
    const wasDeliveredByVersion1 =
      isSigned && earlierNonce && record.seq > earlierSeq && compareNonces(nonce, earlierNonce) <= 0;
    return { kind: wasDeliveredByVersion1 ? 'replay' : 'peer', digest };
  }
}

/** Decrypts stored lines for showing. The plaintext is never stored. */
export function presenter(vault: Vault, witness: Witness, select: Select): (line: StoredRecord) => Outcome {
  const keys = new Map<string, Buffer | undefined>();
  return (line) => {
    const { room, detail, from } = line;
    if (detail === 'outsider' || detail === 'placeholder') return detail;
    if (!keys.has(room)) {
      const conversation = vault.account.conversations.inRoom(room);
      keys.set(room, conversation && channelOf(vault, conversation).key);
    }
    const key = keys.get(room);
    const text = key && unseal(key, line.text)?.toString();
    if (text === undefined) return 'undecryptable';
    const decrypted = { seq: line.last, from, text };
    if (!select.matches(decrypted)) return undefined;
    return select.show(decrypted, (): Message => {
      const message = { ...witness.toMessage(room, line), seq: line.last, sig: undefined, text: new Untrusted(text) };
      return detail === 'replay' ? { ...message, status: 'replay', contact: undefined } : message;
    });
  };
}

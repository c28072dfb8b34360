// What the lines in an encrypted room are worth. The ciphertext names no sender, so anyone who knows the room can copy
// one. A line counts only the first time, and only a signature says who wrote it.

import { hash } from 'node:crypto';
import type { Message } from '../../core/message.js';
import { verifyQuickly } from '../../core/verifier.js';
import type { Witness } from '../../core/witness.js';
import type { Assembled } from '../../mail/long-messages.js';
import { assemble, bodyOf, messageIdOf } from '../../mail/long-messages.js';
import type { Vault } from '../../outbox/index.js';
import { type Did, isDid } from '../../protocol/did.js';
import { type RoomKey, unseal } from '../../protocol/e2e.js';
import { failure } from '../../protocol/errors.js';
import { fromUser, ours } from '../../protocol/line.js';
import { compareNonces } from '../../protocol/nonce.js';
import { parsePart } from '../../protocol/parts.js';
import { judge, type RoomRecord } from '../../protocol/record.js';
import type { Origin } from '../../protocol/untrusted.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { Outcome } from '../../rooms/page-builder.js';
import type { Select } from '../../rooms/search.js';
import type { Conversation } from '../../store/conversations.js';
import type { Role, StoredRecord } from '../../store/items.js';
import type { LineReceipt } from './receipt.js';
import { isReceipt, lineIdOf, parseReceipt } from './receipt.js';

export function roomKeyOf(vault: Vault, { room, sealedKey }: Conversation): RoomKey {
  const key = vault.unseal(sealedKey);
  if (key) return { room, key };
  throw failure(
    'STATE_DAMAGED',
    ours`A room key in ${fromUser(vault.account.database.path)} does not decrypt. The user restores that file.`,
  );
}

export interface JudgedLine {
  role: Role;
  digest: string;
  messageId?: string;
  receipt?: LineReceipt;
  /** This very line is stored already, as after a rollback, its author's second try or a replay. */
  isStored?: boolean;
  /** This part came after its message's last, and is the only one that was still missing. */
  completes?: boolean;
}

/** Judges the lines of one room. It changes nothing. */
export class LineJudge {
  readonly #key: Buffer;

  constructor(
    private readonly vault: Vault,
    private readonly conversation: Conversation,
  ) {
    this.#key = roomKeyOf(vault, conversation).key;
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
      if (!digest || seen.has(digest) || this.vault.account.history.withDigest(digest)) continue;
      seen.add(digest);
      const { from } = record;
      if (isDid(from) && from !== this.vault.did && judge(this.conversation.room, record, verifyQuickly) === 'verified')
        return from;
    }
    return undefined;
  }

  /** A bare reason is for a line that is not worth keeping. */
  judge(record: RoomRecord): JudgedLine | 'outsider' | 'undecryptable' {
    const { room, peer, deliveredNonce } = this.conversation;
    const { from, nonce = '0', sig } = record;
    const verdict = judge(room, record, verifyQuickly);
    const isParty = verdict === 'unsigned' || (verdict !== 'unverified' && (from === peer || from === this.vault.did));
    const plaintext = unseal(this.#key, record.text);
    if (!plaintext) return isParty && verdict !== 'unsigned' ? 'undecryptable' : 'outsider';

    const digest = this.digestOf(record);
    const earlier = this.vault.account.history.withDigest(digest);
    const isSigned = verdict === 'verified';
    const isSameRecord = earlier?.seq === record.seq && earlier.ts === record.ts;
    if (earlier?.from === from && (isSameRecord || (isParty && isSigned && earlier.sig === sig)))
      return { role: 'rejected', digest, isStored: true };
    // Its author has signed it anew, to post it again.
    if (earlier?.from === from && isParty && verdict !== 'unsigned') return { role: 'rejected', digest };
    if (earlier) return 'outsider';
    if (!isParty) return isSigned ? { role: 'outsider', digest } : 'outsider';
    if (plaintext.length === 0) return { role: 'placeholder', digest };
    if (isReceipt(plaintext))
      return { role: 'control', digest, receipt: verdict === 'unsigned' ? undefined : parseReceipt(plaintext) };
    const part = parsePart(plaintext);
    const messageId = part && messageIdOf(this.vault, from, part);
    if (part && messageId && part.index < part.count) {
      const held = this.vault.account.history.partsBefore(this.conversation.thread, messageId);
      const completes = held.length === part.count - 1 && held.some(({ role }) => role === 'peer');
      return { role: 'part', digest, messageId, completes };
    }
    if (from === this.vault.did) return { role: 'own', digest, messageId };
    const wasDelivered = isSigned && deliveredNonce && compareNonces(nonce, deliveredNonce) <= 0;
    return { role: wasDelivered ? 'replay' : 'peer', digest, messageId };
  }
}

/** Decrypts stored lines for showing. The plaintext is never stored. */
export function contentReader(vault: Vault): (line: StoredRecord) => Assembled {
  const keys = new Map<string, Buffer | undefined>();
  const decrypt = ({ room, text }: StoredRecord) => {
    if (!keys.has(room)) {
      const conversation = vault.account.conversations.inRoom(room);
      keys.set(room, conversation && roomKeyOf(vault, conversation).key);
    }
    const key = keys.get(room);
    return key && unseal(key, text);
  };
  return (line) => {
    if (line.messageId) return assemble(vault, line, (part) => parsePart(decrypt(part) ?? Buffer.alloc(0)));
    const plaintext = decrypt(line);
    return plaintext ? { text: plaintext.toString() } : 'undecryptable';
  };
}

export function presenter(
  contentOf: (line: StoredRecord) => Assembled,
  witness: Witness,
  select: Select,
  origin: Origin,
): (line: StoredRecord) => Outcome {
  return (line) => {
    const { room, role, from } = line;
    if (role === 'outsider' || role === 'placeholder') return role;
    if (role === 'control' || role === 'rejected') return undefined;
    const content = contentOf(line);
    if (typeof content !== 'object') return content;
    const decrypted = { seq: line.last, from, text: 'text' in content ? content.text : '' };
    if (!select.matches(decrypted)) return undefined;
    return select.show(decrypted, (): Message => {
      const { nick, ...sender } = witness.toMessage(room, line, { knowsCopies: true });
      const message = {
        ...sender,
        // Only someone with the conversation's key can have chosen it.
        ...(nick && { nick: new Untrusted(nick.reveal(), origin) }),
        seq: line.last,
        sig: undefined,
        ...(role === 'own' && {
          reach: witness.book.account.entries.reachOf(line.thread, line.messageId ?? lineIdOf(line.text)),
        }),
        ...bodyOf(content, origin),
      };
      return role === 'replay' ? { ...message, status: 'replay', contact: undefined } : message;
    });
  };
}

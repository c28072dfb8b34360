// The stored parts of one long message are a bundle. They are shown as one message, at the number of the last.
import { hash } from 'node:crypto';
import type { Message } from '../../core/message.js';
import type { Vault } from '../../outbox/index.js';
import { ours } from '../../protocol/line.js';
import { checkName } from '../../protocol/names.js';
import { type Content, joinPieces, MAX_PARTS, type Piece } from '../../protocol/parts.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { StoredRecord } from './stored-steps.js';

/** Keyed, so that the store cannot confirm a guess at the text. */
export const bundleOf = (vault: Vault, from: string, { digest }: Piece) => vault.digest(`bundle|${from}|${digest}`);

/** Newest first. */
export function earlierParts(vault: Vault, thread: number, bundle: string, number: number, limit = 2 * MAX_PARTS) {
  return vault.account.mail.history.inBundle(thread, bundle, Math.min(number, Number.MAX_SAFE_INTEGER), limit);
}

export type Whole = Content | { missing: number[]; parts: number };
/** Undefined for a part that a later line stands for. */
export type Assembled = Whole | 'undecryptable' | undefined;

/** Oldest first. The same text can be sent twice, and the parts of a copy that was whole must not complete the next. */
function sinceLastWhole(pieces: Piece[]): Piece[] {
  let start = 0;
  for (const [at, { index, count }] of pieces.entries())
    if (index === count && new Set(pieces.slice(start, at + 1).map((piece) => piece.index)).size === count)
      start = at + 1;
  return pieces.slice(start);
}

export function assemble(
  vault: Vault,
  line: StoredRecord,
  pieceOf: (part: StoredRecord) => Piece | undefined,
): Assembled {
  const { thread, bundle, last, detail } = line;
  if (bundle && detail === 'part' && vault.account.mail.history.continuesBundle(thread, bundle, last)) return undefined;
  const piece = pieceOf(line);
  const earlier =
    piece && bundle ? earlierParts(vault, thread, bundle, last).flatMap((part) => pieceOf(part) ?? []) : [];
  const content = piece && joinPieces([...sinceLastWhole(earlier.reverse()), piece], piece);
  if (!piece || !content) return 'undecryptable';
  return 'missing' in content ? { ...content, parts: piece.count } : content;
}

export function bodyOf(content: Whole): Pick<Message, 'text' | 'file' | 'incomplete'> {
  if ('missing' in content) return { text: new Untrusted(''), incomplete: content };
  const { text, file } = content;
  if (!file) return { text: new Untrusted(text) };
  const digest = hash('sha256', file.bytes);
  const [start, end] = [0, 32].map((at) => checkName('key', digest.slice(at, at + 32)));
  const sha256 = ours`${start ?? ''}${end ?? ''}`;
  return { text: new Untrusted(text), file: { name: new Untrusted(file.name), size: file.bytes.length, sha256 } };
}

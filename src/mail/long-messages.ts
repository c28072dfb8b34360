// The stored parts of a long message are shown as one message, at the number of the last.

import type { Message } from '../core/message.js';
import type { Vault } from '../outbox/index.js';
import type { Received } from '../protocol/content.js';
import { hexOf } from '../protocol/line.js';
import type { MessagePart } from '../protocol/parts.js';
import { joinParts } from '../protocol/parts.js';
import type { Origin } from '../protocol/untrusted.js';
import { Untrusted } from '../protocol/untrusted.js';
import type { StoredRecord } from '../store/items.js';

/** Keyed, so that the store cannot confirm a guess at the text. Stored ids depend on these exact words. */
export const messageIdOf = (vault: Vault, from: string, { digest }: MessagePart) =>
  vault.digest(`bundle|${from}|${digest}`);

export type Whole = Received | { missing: number[]; parts: number };
/** Undefined for a part that a later line stands for. */
export type Assembled = Whole | 'undecryptable' | undefined;

/** Oldest first. The same text can be sent twice, and the parts of a copy that was whole must not complete the next. */
function sinceLastWhole(parts: MessagePart[]): MessagePart[] {
  let start = 0;
  for (const [at, { index, count }] of parts.entries())
    if (index === count && new Set(parts.slice(start, at + 1).map((part) => part.index)).size === count) start = at + 1;
  return parts.slice(start);
}

export function assemble(
  vault: Vault,
  line: StoredRecord,
  partOf: (part: StoredRecord) => MessagePart | undefined,
): Assembled {
  const { thread, messageId, last, role } = line;
  if (messageId && role === 'part' && vault.account.history.hasLaterPart(thread, messageId, last)) return undefined;
  const part = partOf(line);
  if (!part) return 'undecryptable';
  const stored = (before?: number) => (messageId ? vault.account.history.partsBefore(thread, messageId, before) : []);
  const open = (lines: StoredRecord[]) => lines.flatMap((each) => partOf(each) ?? []).reverse();
  const parts = [...sinceLastWhole(open(stored(last))), part];
  const content = joinParts(parts, part);
  if (!content) return 'undecryptable';
  if (!('missing' in content)) return content;
  // Parts that are posted again come after the last. That one stands for the message until another makes it whole.
  if (part.index < part.count)
    return parts.some(({ index, count }) => index === count) ? undefined : { ...content, parts: part.count };
  const byNow = joinParts([...parts, ...open(stored().filter((each) => each.last > last))], part) ?? content;
  return 'missing' in byNow ? { ...byNow, parts: part.count } : undefined;
}

export function bodyOf(content: Whole, origin: Origin): Pick<Message, 'text' | 'file' | 'incomplete'> {
  if ('missing' in content) return { text: new Untrusted('', 'known'), incomplete: content };
  const [text, { file }] = [new Untrusted(content.text, origin), content];
  if (!file) return { text };
  const sha256 = hexOf(Buffer.from(file.sha256, 'hex'));
  return { text, file: { name: new Untrusted(file.name, origin), size: file.size, sha256 } };
}

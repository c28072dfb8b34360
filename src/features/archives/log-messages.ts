// The log has an entry for each line that was sent. A person is shown one for each message.

import type { Vault } from '../../outbox/index.js';
import { isPrivateLabel } from '../../protocol/address.js';
import { type FencedLine, inside } from '../../protocol/fence.js';
import { joinParts, type MessagePart } from '../../protocol/parts.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { Account } from '../../store/account.js';
import { becameDraft, isQuietUpkeep, type LogEntry, type MarkedEntry } from '../../store/log.js';
import { plaintextOf } from './log-plaintext.js';

export interface LoggedMessage {
  /** Of its last line. */
  entry: MarkedEntry;
  text?: string;
  /** Said of it, in brackets: its event, its file, or how much of it went. */
  marks: (string | undefined)[];
  /** A task's file goes before its event, as content of its own. Both have this id. */
  fileId?: string;
}

interface Unfinished {
  message: LoggedMessage;
  parts: MessagePart[];
}

/** Takes the log's entries in their order. */
export class LogReader {
  readonly #unfinished = new Map<string, Unfinished>();

  constructor(
    private readonly account: Account,
    private readonly vault: () => Promise<Vault | undefined>,
    /** By entry, so that looking further back decrypts nothing twice. */
    private readonly opened?: Map<string, Awaited<ReturnType<typeof plaintextOf>>>,
  ) {}

  #withPart(entry: LogEntry, part: MessagePart, event: string | undefined): LoggedMessage | undefined {
    const key = `${entry.room} ${part.digest}`;
    const parts = [...(this.#unfinished.get(key)?.parts ?? []), part];
    const content = parts.length >= part.count ? joinParts(parts, part) : undefined;
    if (content && 'text' in content) {
      this.#unfinished.delete(key);
      const { type, key: document, id: task, file } = content.event ?? {};
      const what = event ?? [type, document ?? task].filter((word) => typeof word === 'string').join(' ');
      const fileId = typeof file === 'string' ? file : content.file && part.digest;
      return { entry, text: content.text, marks: [what, content.file && `file ${content.file.name}`], fileId };
    }
    const message = { entry, marks: [`stopped at part ${part.index} of ${part.count} of a long message`] };
    this.#unfinished.set(key, { message, parts });
    return entry.outcome === 'done' ? undefined : message;
  }

  async #take(entry: MarkedEntry): Promise<LoggedMessage | undefined> {
    const { id, outcome, destination, text, mark } = entry;
    if (mark === 'upkeep') return isQuietUpkeep(entry) ? undefined : { entry, marks: [mark] };
    if (!text || !isPrivateLabel(destination)) return { entry, text, marks: [] };
    const vault = await this.vault();
    const plaintext = vault && (this.opened?.get(id) ?? (await plaintextOf(vault, entry)));
    this.opened?.set(id, plaintext);
    if (plaintext === 'empty' && outcome === 'done') return undefined;
    if (typeof plaintext !== 'object')
      return {
        entry,
        text: vault && !plaintext ? '(encrypted, with a key that is not kept here)' : '(encrypted)',
        marks: [],
      };
    const { body, event } = plaintext;
    return typeof body === 'string' ? { entry, text: body, marks: [event] } : this.#withPart(entry, body, event);
  }

  /** A long message comes out with its last part. */
  async read(entries: MarkedEntry[]): Promise<LoggedMessage[]> {
    const messages: LoggedMessage[] = [];
    for (const entry of entries) {
      const message = await this.#take(entry);
      if (!message) continue;
      const { marks, fileId } = message;
      const file = marks[0] && fileId && messages.at(-1)?.fileId?.startsWith(fileId) ? messages.pop() : undefined;
      messages.push({ ...message, marks: [...marks, ...(file?.marks ?? [])] });
    }
    return messages;
  }

  /** Oldest first, with the long messages whose sending was never finished. */
  async newest(limit: number): Promise<LoggedMessage[]> {
    const { log } = this.account;
    const opened: LogReader['opened'] = new Map();
    for (let lines = 2 * limit; ; lines *= 2) {
      const [reader, start] = [new LogReader(this.account, this.vault, opened), log.positionBefore(lines)];
      const { entries } = log.after(start, lines);
      const whole = await reader.read(entries);
      // The oldest may have begun before these lines, so one more than is shown must be whole.
      if (whole.length <= limit && start > 0) continue;
      const unfinished = [...reader.#unfinished.values()].map(({ message }) => message);
      const byEntry = new Map([...unfinished, ...whole].map((message) => [message.entry, message]));
      return entries.flatMap((entry) => byEntry.get(entry) ?? []).slice(-limit);
    }
  }
}

// A profile repeats tokens that strangers put in our note, and a peer names its own mailbox.
export function lineOf({ entry, text, marks }: LoggedMessage): FencedLine {
  const { at, outcome, destination, seq, code, replaced } = entry;
  // A conversation or a team has numbers of its own, so its room's seq would lead `read` to another message.
  const place = seq && !isPrivateLabel(destination) && `seq ${seq}`;
  const words = [`${at.slice(0, 19)}Z`, becameDraft(entry) ? 'drafted' : outcome, destination, place, code];
  const head = new Untrusted([...words, ...marks.map((mark) => mark && `[${mark}]`)].filter(Boolean).join(' '));
  if (!text) return inside`${head}`;
  return replaced
    ? inside`${head} ${new Untrusted(text)} (replaced: ${new Untrusted(replaced)})`
    : inside`${head} ${new Untrusted(text)}`;
}

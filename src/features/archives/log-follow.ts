import { setTimeout as sleep } from 'node:timers/promises';
import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import { perform } from '../../core/call.js';
import { defineStream } from '../../core/capability.js';
import { headOf } from '../../core/message-lines.js';
import { attempt } from '../../core/session.js';
import { Witness } from '../../core/witness.js';
import { openVault, type Vault } from '../../outbox/index.js';
import { isDid } from '../../protocol/did.js';
import { unseal } from '../../protocol/e2e.js';
import { explain } from '../../protocol/errors.js';
import { type FencedLine, inside } from '../../protocol/fence.js';
import { ours, timeLine } from '../../protocol/line.js';
import { isName } from '../../protocol/names.js';
import { parsePiece } from '../../protocol/parts.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { LogEntry } from '../../store/log.js';
import { channelOf, presenter } from '../conversations/lines.js';
import { EVERYTHING } from '../rooms/search.js';
import { stepOf } from '../rooms/stored-steps.js';
import { lineOf, openLog } from './log.js';

const LOOK_INTERVAL_MS = 300;
const BATCH = 200;

interface Batch {
  /** `plaintext` is that of a direct message, if the key is open. */
  entries: (LogEntry & { plaintext?: Untrusted })[];
  /** Direct messages that have been fetched for us. */
  received: FencedLine[];
}

function decrypt(vault: Vault | undefined, { destination, room = '', text = '' }: LogEntry): Untrusted | undefined {
  const conversation =
    destination.startsWith('dm:') && isName(room) ? vault?.account.conversations.inRoom(room) : undefined;
  const plaintext = vault && conversation && attempt(() => unseal(channelOf(vault, conversation).key, text));
  const piece = plaintext && parsePiece(plaintext);
  if (piece) return new Untrusted(`(part ${piece.index} of ${piece.count} of a long message, which read shows whole)`);
  return plaintext ? new Untrusted(plaintext.toString()) : undefined;
}

export const followLog = defineStream({
  arguments: { limit: arg.optional(arg.integer({ min: 1 })) },
  command: {
    forms: ['log --follow', 'log --follow --json'],
    summary: 'Watch what the agent writes and is sent, decrypted',
    example: 'log --follow',
    json: ({ entries }: Batch) => entries,
  },
  async *stream(session, caller, { limit = 10 }) {
    const { account, start } = await perform(session, caller, (call) => openLog(call, limit));
    const locked = (error: unknown) => void caller.tell?.(ours`Direct messages stay encrypted. ${explain(error)}`);
    const vault = session.didIfKnown() && (await perform(session, caller, openVault).catch(locked));
    for (let [position, mailId] = [start, account.mail.history.lastId()]; !caller.signal?.aborted; ) {
      session.refresh();
      const written = account.log.after(position, BATCH);
      const lines = vault ? account.mail.history.peersLinesAfter(mailId, BATCH) : [];
      [position, mailId] = [written.position, lines.at(-1)?.id ?? mailId];
      const book = new AddressBook(session);
      const received = lines.flatMap((line) => {
        const step = vault && stepOf(line, presenter(vault, new Witness(session, book), EVERYTHING));
        const message = step && 'outcome' in step ? step.outcome : undefined;
        if (typeof message !== 'object' || !isDid(line.peer)) return [];
        return inside`${timeLine(Date.now())} received dm:${book.labelOf(line.peer)} ${headOf(message, false)} ${message.text}`;
      });
      // An entry is replaced as soon as its outcome is known, and the person need not see each write twice.
      const entries = written.entries.filter(
        ({ outcome, at }) => outcome !== 'tried' || Date.now() - Date.parse(at) > 60_000,
      );
      if (entries.length + received.length > 0)
        yield {
          entries: entries.map((entry) => ({ ...entry, plaintext: decrypt(vault || undefined, entry) })),
          received,
        };
      if (written.entries.length < BATCH) await sleep(LOOK_INTERVAL_MS);
    }
  },
  render: ({ entries, received }: Batch, printer) =>
    printer.framed([...entries.map((entry) => lineOf(entry, entry.plaintext)), ...received]),
});

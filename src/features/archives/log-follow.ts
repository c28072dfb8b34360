import { roomKeyOf } from '../../channels/conversation/lines.js';
import { mailOf } from '../../channels/index.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { perform } from '../../core/call.js';
import { defineStream } from '../../core/capability.js';
import { headOf } from '../../core/message-lines.js';
import type { MailContext } from '../../mail/channel.js';
import { viewOf } from '../../mail/channel.js';
import { whileFetching } from '../../mail/keep-fetching.js';
import { openVault, type Vault } from '../../outbox/index.js';
import { kindOfLabel } from '../../protocol/address.js';
import { unseal } from '../../protocol/e2e.js';
import { explain, tryTo } from '../../protocol/errors.js';
import { type FencedLine, inside } from '../../protocol/fence.js';
import { ours, timeLine } from '../../protocol/line.js';
import { isName } from '../../protocol/names.js';
import { parsePart } from '../../protocol/parts.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { EVERYTHING } from '../../rooms/search.js';
import type { StoredRecord } from '../../store/items.js';
import type { LogEntry } from '../../store/log.js';
import { lineOf, openLog } from './log.js';

const BATCH = 200;

interface LogNews {
  /** `plaintext` is that of a direct message, if the key is open. */
  entries: (LogEntry & { plaintext?: Untrusted })[];
  /** Private messages that have arrived. */
  received: FencedLine[];
}

function decrypt(vault: Vault | undefined, { destination, room = '', text = '' }: LogEntry): Untrusted | undefined {
  const conversation =
    kindOfLabel(destination) === 'dm' && isName(room) ? vault?.account.conversations.inRoom(room) : undefined;
  const plaintext = vault && conversation && tryTo(() => unseal(roomKeyOf(vault, conversation).key, text));
  const part = plaintext && parsePart(plaintext);
  if (part) return new Untrusted(`(part ${part.index} of ${part.count} of a long message, which read shows whole)`);
  return plaintext ? new Untrusted(plaintext.toString()) : undefined;
}

function receivedLine(mail: MailContext, record: StoredRecord): FencedLine[] {
  const thread = mail.account.cursors.thread(record.thread);
  const view = thread && viewOf(mail, thread);
  const message = view?.presenter(EVERYTHING)(record);
  return view && typeof message === 'object'
    ? [inside`${timeLine(Date.now())} received ${view.label} ${headOf(message, false)} ${message.text}`]
    : [];
}

export const followLog = defineStream({
  arguments: { limit: arg.optional(arg.integer({ min: 1 })) },
  command: {
    forms: ['log --follow', 'log --follow --json'],
    summary: 'Watch what the agent writes and is sent, decrypted',
    example: 'log --follow',
    json: ({ entries }: LogNews) => entries,
  },
  async *stream(session, caller, { limit = 10 }) {
    const { account, start } = await perform(session, caller, (call) => openLog(call, limit));
    const locked = (error: unknown) => void caller.tell?.(ours`Direct messages stay encrypted. ${explain(error)}`);
    const vault = session.didIfKnown() && (await perform(session, caller, openVault).catch(locked));
    const open = async (call: Call) => ({ mail: mailOf(call, vault || undefined), notices: [] });
    let [position, mailId] = [start, account.history.lastId()];
    for await (const _ of whileFetching(session, caller, { open })) {
      const written = account.log.after(position, BATCH);
      const arrived = vault ? account.history.receivedAfter(mailId, BATCH) : [];
      [position, mailId] = [written.position, arrived.at(-1)?.id ?? mailId];
      const received =
        arrived.length === 0
          ? []
          : await perform(session, caller, async (call) => {
              const { mail } = await open(call);
              return arrived.flatMap((record) => receivedLine(mail, record));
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
    }
  },
  render: ({ entries, received }: LogNews, printer) =>
    printer.framed([...entries.map((entry) => lineOf(entry, entry.plaintext)), ...received]),
});

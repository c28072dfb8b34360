import { mailOf } from '../../channels/index.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { perform } from '../../core/call.js';
import { defineStream } from '../../core/capability.js';
import { headOf } from '../../core/message-lines.js';
import type { MailContext } from '../../mail/channel.js';
import { viewOf } from '../../mail/channel.js';
import { whileFetching } from '../../mail/keep-fetching.js';
import { type FencedLine, inside } from '../../protocol/fence.js';
import { timeLine } from '../../protocol/line.js';
import { EVERYTHING } from '../../rooms/search.js';
import type { StoredRecord } from '../../store/items.js';
import { type LogEntry, type MarkedEntry, withoutMark } from '../../store/log.js';
import { openLog, vaultIfItOpens } from './log.js';
import { type LoggedMessage, LogReader, lineOf } from './log-messages.js';

const BATCH = 200;

interface LogNews {
  entries: MarkedEntry[];
  /** The messages that those entries finish. */
  sent: LoggedMessage[];
  /** Private messages that have arrived. */
  received: FencedLine[];
}

/** An entry is replaced as soon as its outcome is known, and the person need not see each write twice. */
const isSettled = ({ outcome, at }: LogEntry) => outcome !== 'tried' || Date.now() - Date.parse(at) > 60_000;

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
    json: ({ entries }: LogNews) => entries.map(withoutMark),
  },
  async *stream(session, caller, { limit = 10 }) {
    const { account, start } = await perform(session, caller, (call) => openLog(call, limit));
    const vault = session.didIfKnown() && (await perform(session, caller, vaultIfItOpens));
    const open = async (call: Call) => ({ mail: mailOf(call, vault), notices: [] });
    const reader = new LogReader(account, async () => vault);
    const earlier = account.log.after(start, Number.MAX_SAFE_INTEGER);
    let [position, mailId] = [earlier.position, account.history.lastId()];
    if (position > 0)
      yield { entries: earlier.entries.filter(isSettled), sent: await reader.newest(limit), received: [] };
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
      const entries = written.entries.filter(isSettled);
      if (entries.length + received.length > 0) yield { entries, sent: await reader.read(entries), received };
    }
  },
  render: ({ sent, received }: LogNews, printer) => printer.framed([...sent.map(lineOf), ...received]),
});

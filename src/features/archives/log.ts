import * as arg from '../../core/arguments.js';
import { type Call, perform } from '../../core/call.js';
import { defineCapability, defineStream } from '../../core/capability.js';
import { getDid, hasIdentity } from '../../outbox/index.js';
import { isPrivateLabel } from '../../protocol/address.js';
import { type FencedLine, inside } from '../../protocol/fence.js';
import { type Line, ours } from '../../protocol/line.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { Account } from '../../store/account.js';
import type { LogEntry } from '../../store/log.js';
import { upgradeNotices } from '../../store/migrations/v1/leftovers.js';

const ENTRIES_PER_BATCH = 1000;

export interface Log {
  /** Oldest first. */
  entries: LogEntry[];
  notices: Line[];
}

export async function openLog(
  call: Call,
  limit: number | undefined,
): Promise<{ account: Account; start: number; notices: Line[] }> {
  const { caller } = call;
  const account = call.session.store.account(hasIdentity(call.session) ? await getDid(call) : undefined);
  const notices = upgradeNotices(account);
  if (account.log.after(0, 1).entries.length === 0)
    caller.tell?.(ours`This identity has written nothing to this service from here.`);
  for (const notice of notices) caller.tell?.(notice);
  return { account, start: limit ? account.log.positionBefore(limit) : 0, notices };
}

// A profile repeats tokens that strangers put in our note, and a peer names its own mailbox.
export function lineOf(
  { at, outcome, destination, seq, code, text, replaced }: LogEntry,
  plaintext?: Untrusted,
): FencedLine {
  const head = new Untrusted(
    [`${at.slice(0, 19)}Z`, outcome, destination, seq && `seq ${seq}`, code].filter(Boolean).join(' '),
  );
  if (plaintext) return inside`${head} ${plaintext}`;
  if (!text) return inside`${head}`;
  if (isPrivateLabel(destination) || /^note:p-[0-9a-f]{32}\//.test(destination)) return inside`${head} (encrypted)`;
  return replaced
    ? inside`${head} ${new Untrusted(text)} (replaced: ${new Untrusted(replaced)})`
    : inside`${head} ${new Untrusted(text)}`;
}

const LOG_ARGUMENTS = {
  limit: arg.optional(arg.integer({ min: 1 }, { help: 'the newest N (default 50; with --json, all)' })),
};

/** What this identity wrote, tried and was refused on this service. Without a limit, all of it. */
export const log = defineCapability({
  arguments: LOG_ARGUMENTS,
  command: {
    forms: { log: { limit: 50 } },
    summary: 'Show what this identity wrote, tried and was refused',
    example: 'log --limit 10',
    json: false,
  },
  async run(call, { limit }): Promise<Log> {
    const { account, start, notices } = await openLog(call, limit);
    return { entries: account.log.after(start, limit ?? Number.MAX_SAFE_INTEGER).entries, notices };
  },
  render: ({ entries }, printer) => printer.framed(entries.map((entry) => lineOf(entry))),
});

export const logAsJson = defineStream({
  arguments: LOG_ARGUMENTS,
  command: {
    forms: ['log --json'],
    summary: 'Print the receipts, one to a line, for "verify"',
    example: 'log --json --limit 10',
    json: (entries: LogEntry[]) => entries,
  },
  async *stream(session, caller, { limit }) {
    const { account, start } = await perform(session, caller, (call) => openLog(call, limit));
    for (
      let batch = account.log.after(start, ENTRIES_PER_BATCH);
      batch.entries.length > 0 && !caller.signal?.aborted;
    ) {
      yield batch.entries;
      batch = account.log.after(batch.position, ENTRIES_PER_BATCH);
    }
  },
  render: () => [],
});

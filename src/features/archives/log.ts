import * as arg from '../../core/arguments.js';
import { type Call, perform } from '../../core/call.js';
import { defineCapability, defineStream } from '../../core/capability.js';
import { getDid, hasIdentity, openVault, type Vault } from '../../outbox/index.js';
import { explain, hasCode } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import type { Account } from '../../store/account.js';
import { type LogEntry, withoutMark } from '../../store/log.js';
import { upgradeNotices } from '../../store/migrations/v1/leftovers.js';
import { LogReader, lineOf } from './log-messages.js';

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

export const vaultIfItOpens = (call: Call) =>
  openVault(call).catch((error: unknown) => {
    if (hasCode(error, 'CANCELLED')) throw error;
    return void call.caller.tell?.(ours`Private messages stay encrypted. ${explain(error)}`);
  });

const LOG_ARGUMENTS = {
  limit: arg.optional(arg.integer({ min: 1 }, { help: 'the newest N (default 50; with --json, all)' })),
};

/** Every line that this identity wrote, tried and was refused on this service. Without a limit, all of them. */
export const log = defineCapability({
  arguments: LOG_ARGUMENTS,
  async run(call, { limit }): Promise<Log> {
    const { account, start, notices } = await openLog(call, limit);
    return { entries: account.log.after(start, limit ?? Number.MAX_SAFE_INTEGER).entries.map(withoutMark), notices };
  },
  render: () => [],
});

export const showLog = defineCapability({
  arguments: LOG_ARGUMENTS,
  command: {
    forms: ['log'],
    summary: 'Show what this identity wrote, tried and was refused',
    example: 'log --limit 10',
    json: false,
  },
  async run(call, { limit = 50 }) {
    const { account } = await openLog(call, undefined);
    let vault: Promise<Vault | undefined> | undefined;
    // A log of public posts needs no passphrase.
    return new LogReader(account, () => (vault ??= vaultIfItOpens(call))).newest(limit);
  },
  render: (messages, printer) => printer.framed(messages.map(lineOf)),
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
      yield batch.entries.map(withoutMark);
      batch = account.log.after(batch.position, ENTRIES_PER_BATCH);
    }
  },
  render: () => [],
});

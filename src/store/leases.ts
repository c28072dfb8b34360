import { hostname } from 'node:os';
import { isRunning } from '../home/processes.js';
import type { Address } from '../protocol/address.js';
import { tryTo } from '../protocol/errors.js';
import { DAY_MS, elapsedSince, HOUR_MS, MINUTE_MS } from '../protocol/time.js';
import { keyOfAddress } from './cursors.js';
import type { Database } from './database.js';
import type { Row } from './row.js';
import { column, rowOf } from './row.js';

/** How long each kind lasts after its holder's last sign of life, if that process still runs. */
const LIVES_MS = {
  /** A place in a queue. A holder that is silent for this long is paused. */
  turn: 5000,
  /** One of the service's few long polls, which lasts ten seconds and may be answered late. */
  poll: 14_000,
  /** A call is waiting for an answer at this address. */
  answer: MINUTE_MS,
  /** A host's session wrote to this address. */
  writer: HOUR_MS,
  /** A host's session holds this task, and renews its claim. */
  claim: HOUR_MS,
};
export type LeaseKind = keyof typeof LIVES_MS;

const leaseRow = rowOf({
  id: column.number,
  subject: column.text,
  machine: column.text,
  pid: column.number,
  /** The holder's pid and those of the processes that may be its host, separated by spaces. */
  family: column.text,
  aliveAt: column.number,
});
export type Lease = Row<typeof leaseRow>;

export const isInFamily = ({ machine, family }: Lease, pid: number) =>
  machine === hostname() && family.split(' ').includes(String(pid));

/** How the processes of one home tell each other what they are doing. A lease ends by itself when its process does. */
export class Leases {
  constructor(
    private readonly database: Database,
    private readonly kind: LeaseKind,
  ) {}

  isLive({ machine, pid, aliveAt }: Lease): boolean {
    return elapsedSince(aliveAt) <= LIVES_MS[this.kind] && (machine !== hostname() || isRunning(pid));
  }

  /** Oldest first, with those that have ended. */
  all(subjectStart: string): Lease[] {
    return this.database.all(
      leaseRow,
      'SELECT * FROM leases WHERE kind = ? AND instr(subject, ?) = 1 ORDER BY id',
      this.kind,
      subjectStart,
    );
  }

  live(subjectStart: string): Lease[] {
    return this.all(subjectStart).filter((lease) => this.isLive(lease));
  }

  /** Returns its id. With `alone`, any other lease on the subject ends. */
  take(subject: string, { alone = false } = {}): number {
    const { database, kind } = this;
    const family = [process.pid, process.ppid, process.env.CLAUDE_PID].join(' ');
    return database.quickly(() => {
      const ended = 'DELETE FROM leases WHERE (kind = ? AND subject = ? AND ?) OR abs(aliveAt - ?) > ?';
      database.run(ended, kind, subject, alone, Date.now(), DAY_MS);
      return database.put('leases', {
        kind,
        subject,
        machine: hostname(),
        pid: process.pid,
        family,
        aliveAt: Date.now(),
      });
    });
  }

  /** If this fails, the lease soon ends by itself. */
  release(id: number): void {
    tryTo(() => this.database.quickly(() => this.database.run('DELETE FROM leases WHERE id = ?', id)));
  }
}

/** `taken`: another call is polling this very room, and will store what it finds. */
export type PollSlot = { release(): void } | 'taken' | 'full';

/** The service holds only a few long polls for each address. Without a store there is nobody to share with, so this succeeds. */
export function takePollSlot(database: Database, service: string, slots: number, room = ''): PollSlot {
  const polls = new Leases(database, 'poll');
  let slot: PollSlot = { release() {} };
  database.ifPossible(() => {
    const live = polls.live(`${service} `);
    const isTaken = room && live.some(({ subject }) => subject === `${service} ${room}`);
    const id = isTaken || live.length >= slots ? undefined : polls.take(`${service} ${room}`);
    slot = id ? { release: () => polls.release(id) } : isTaken ? 'taken' : 'full';
  });
  return slot;
}

export const leaseSubject = (account: { id: string }, address: Address) => `${account.id} ${keyOfAddress(address)}`;

/** For a host's session: the inbox and the bell now keep the answers from there for it. */
export function reserveForWriter(account: { id: string; database: Database }, address: Address): void {
  new Leases(account.database, 'writer').take(leaseSubject(account, address), { alone: true });
}

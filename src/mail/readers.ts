// Several sessions of a host can share one identity, and so one inbox.

import { AddressBook } from '../core/address-book.js';
import type { Call } from '../core/call.js';
import { takeAsSeen } from '../outbox/index.js';
import type { Address } from '../protocol/address.js';
import { tryTo } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { ours } from '../protocol/line.js';
import type { Account } from '../store/account.js';
import type { Thread } from '../store/cursors.js';
import { keyOfThread } from '../store/cursors.js';
import type { Item } from '../store/items.js';
import type { LeaseKind } from '../store/leases.js';
import { isInFamily, Leases, leaseSubject } from '../store/leases.js';
import type { Waiting } from '../store/mail.js';
import type { MailContext } from './channel.js';
import { viewOf } from './channel.js';

/** What reaches a reader out of a thread. Reading the label with this as `since` shows it again. */
export interface Delivered {
  thread: number;
  label: Line;
  since: number;
}

export const howToRead = ({ label, since }: Omit<Delivered, 'thread'>) => ours`read ${label} with since=${since}`;

/**
 * Whose a thread's mail is for now, if not this reader's: that of a call that waits for an answer there, or of the
 * session that wrote there last. Scripts and plain listeners, which have no `sessionPid`, give way only to a call.
 */
export function reservations(
  account: Account,
  sessionPid: number | undefined,
): (thread: Thread) => 'answer' | 'writer' | undefined {
  const live = (kind: LeaseKind) => new Leases(account.database, kind).live(`${account.id} `);
  const leases = {
    answer: live('answer'),
    writer: sessionPid ? live('writer').filter((lease) => !isInFamily(lease, sessionPid)) : [],
  };
  return (thread) =>
    (['answer', 'writer'] as const).find((kind) =>
      leases[kind].some(({ subject }) => subject === `${account.id} ${keyOfThread(thread)}`),
    );
}

/** Until the call ends, mail at this address neither rings nor goes to an inbox, since it may be the answer. */
export function reserveForAnswer(call: Call, address: Address): void {
  const { account } = call.session;
  const leases = new Leases(account.database, 'answer');
  const id = tryTo(() => leases.take(leaseSubject(account, address)));
  if (id) call.onEnd(() => leases.release(id));
}

/** Marks the items as read once the result has been handed over. If the host may have thrown it away, the next inbox names them. */
export function deliverOnce(call: Call, account: Account, items: Item[], delivered: Delivered[]): void {
  if (items.length === 0) return;
  const markRead = () =>
    account.database.transaction(() => {
      account.mail.markDelivered(items);
      for (const item of items)
        if (item.kind === 'record' && item.role === 'peer') takeAsSeen(call.session, account, item.room, item.seq);
      for (const { thread, since } of delivered) account.deliveries.add(thread, since);
    });
  const unseen = (each: Delivered) =>
    ours`Your host cancelled a call as its result went out. Only if you did not see that: ${howToRead(each)}.`;
  call.onDelivered(markRead, () => account.notices.add(delivered.map(unseen), process.pid));
}

/** For a host's session: the mail that other readers have taken since it started. It is told of each once. */
export function takenByOthers(mail: MailContext, limit: number): Line[] {
  const { call, account } = mail;
  const told = call.session.toldOfDeliveries;
  return (call.caller.sessionPid ? account.deliveries.toOthers(told, limit) : []).flatMap(
    ({ id, thread: threadId, since }) => {
      call.onDelivered(() => told.set(threadId, id));
      const thread = account.cursors.thread(threadId);
      const label = thread && viewOf(mail, thread)?.label;
      return label ? ours`Another session or a script has taken mail. To see it, ${howToRead({ label, since })}.` : [];
    },
  );
}

/** The stored, unread mail that is worth a word, apart from that of muted senders. */
export function waitingMail(book: AddressBook): Waiting[] {
  return book.account.mail.waiting().filter(({ name, from }) => !book.isMuted(name) && !book.isMuted(from));
}

export const isFromInside = (book: AddressBook, { kind, name, from }: Waiting) =>
  kind === 'team' || book.nameOf(kind === 'conversation' ? name : from) !== undefined;

export const countOf = (mail: Pick<Waiting, 'count'>[]) => mail.reduce((sum, { count }) => sum + count, 0);

/** For the end of other tools' results. */
export function unreadLine({ session, caller }: Call): Line | undefined {
  const count = tryTo(() => {
    const book = new AddressBook(session);
    const waiting = waitingMail(book).filter((group) => !caller.woken?.mayWork || isFromInside(book, group));
    const reservedFor = waiting.length > 0 && reservations(book.account, caller.sessionPid);
    return reservedFor && countOf(waiting.filter((group) => !reservedFor(group)));
  });
  return count ? ours`unread: ${count} in technocore_inbox` : undefined;
}

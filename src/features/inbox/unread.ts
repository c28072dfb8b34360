import { AddressBook } from '../../core/address-book.js';
import { attempt, type Session } from '../../core/session.js';
import { type Line, ours } from '../../protocol/line.js';
import type { Waiting } from '../../store/mail.js';

/** The stored, unread mail that is worth a word, apart from that of muted senders. */
export function waitingMail(session: Session, book: AddressBook): Waiting[] {
  return session.store
    .account(book.me)
    .mail.waiting()
    .filter(({ kind, name, from }) => !book.isMuted(kind === 'conversation' ? name : from));
}

/** For the end of other tools' results. */
export function unreadLine(session: Session): Line | undefined {
  const waiting = attempt(() => (session.database.exists ? waitingMail(session, new AddressBook(session)) : []));
  const count = waiting?.reduce((sum, { count }) => sum + count, 0);
  return count ? ours`unread: ${count} in technocore_inbox` : undefined;
}

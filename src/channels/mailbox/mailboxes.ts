import { program } from '../../home/hints.js';
import { failure } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { isMailbox, type Name } from '../../protocol/names.js';
import type { Account } from '../../store/account.js';

const MAX_FORMER_MAILBOXES = 8;

export interface Mailbox {
  room: Name;
  label: Line;
}

/** A former mailbox's name comes from a note that anyone can write, so results call it by a number. */
function formerMailboxes(account: Account): Mailbox[] {
  return (account.fact('formerMailboxes') ?? []).map((room, index) => ({ room, label: ours`former:${index + 1}` }));
}

/** Our own mailbox, then those that our note named before. */
export function mailboxesOf(account: Account): Mailbox[] {
  const profile = account.fact('profile');
  return [...(profile?.nonce ? [{ room: profile.mailbox, label: profile.mailbox }] : []), ...formerMailboxes(account)];
}

export function formerMailbox(account: Account, number: number): Mailbox {
  const mailbox = formerMailboxes(account)[number - 1];
  if (mailbox) return mailbox;
  throw failure('NOT_FOUND', ours`There is no such former mailbox. Give a label as the inbox showed it.`);
}

/** Has the inbox go on reading these, since others may still write there. Returns what to tell the user. */
export function keepReading(account: Account, rooms: Name[]): Line[] {
  if (rooms.length === 0) return [];
  const kept = [...new Set([...(account.fact('formerMailboxes') ?? []), ...rooms.filter(isMailbox).slice(0, 2)])].slice(
    0,
    MAX_FORMER_MAILBOXES,
  );
  account.setFact('formerMailboxes', kept);
  const labels = rooms.map((room) => formerMailboxes(account).find((mailbox) => mailbox.room === room)?.label);
  return [...new Set(labels)].map((label) =>
    label
      ? ours`The note named another mailbox. The inbox goes on reading it, as ${label}.`
      : ours`The note named another room as a mailbox, which the inbox does not read. If it is yours, the user runs "${program()} watch ROOM".`,
  );
}

export const mailboxCursor = ({ cursors }: Account, room: Name) => cursors.findOrAdd('mailbox', room, { seq: 0 });

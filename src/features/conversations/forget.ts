import { asPrivate } from '../../channels/locate.js';
import { formerMailbox } from '../../channels/mailbox/mailboxes.js';
import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import type { GivenAddress } from '../../core/spellings.js';
import { program } from '../../home/hints.js';
import { runDueJobs } from '../../mail/runner.js';
import { openAccount, setPreapproved } from '../../outbox/index.js';
import type { Address } from '../../protocol/address.js';
import { kindOfLabel, toPeer, toTeam } from '../../protocol/address.js';
import { failure, invalidArgument } from '../../protocol/errors.js';
import { type Line, ours, plural } from '../../protocol/line.js';
import { dropExport } from '../../rooms/downloads.js';
import type { Account } from '../../store/account.js';
import type { Cursor } from '../../store/cursors.js';
import { eraseFromBackups } from '../../store/migrations/v1/leftovers.js';
import { hasEnded } from '../../store/teams.js';
import { allJobs } from '../upkeep/jobs.js';

export interface Forgotten {
  label: Line;
  /** How many stored messages were deleted. */
  messages: number;
  /** The service may still hold the note by which a restored key would find it. */
  hasBackup?: boolean;
}

function forgetFormerMailbox(account: Account, number: number): Forgotten {
  const { room, label } = formerMailbox(account, number);
  account.setFact(
    'formerMailboxes',
    account.fact('formerMailboxes')?.filter((other) => other !== room),
  );
  const cursor = account.cursors.find('mailbox', room);
  return { label, messages: cursor ? account.removeCursor(cursor) : 0 };
}

function closeRooms(book: AddressBook, address: Address, cursors: Cursor[]): Forgotten {
  const { account, session } = book;
  // Another team may come to have this name.
  if (address.kind === 'team') setPreapproved(account, address, false);
  let messages = 0;
  for (const cursor of cursors) {
    const { room, seq, head = 0 } = cursor;
    account.closedRooms.save({ room, seq: Math.max(seq, head, account.log.seqsIn(room)[0] ?? 0) }, address);
    account.log.removeRoom(room);
    account.attempts.removeRoom(room);
    dropExport(session, room);
    eraseFromBackups(account, room);
    messages += account.removeCursor(cursor);
  }
  return { label: book.labelOf(address), messages };
}

function forgetAt(book: AddressBook, address: GivenAddress): Forgotten {
  const { account } = book;
  if (address.kind === 'former-mailbox') return forgetFormerMailbox(account, address.number);
  const team = address.kind === 'team' && account.teams.find(address.name);
  if (team && !hasEnded(team))
    throw invalidArgument(ours`You are still in that team. Run "${program()} team leave ${team.name}" first.`);
  if (team) return closeRooms(book, toTeam(team.name), [team]);
  const peer = address.kind === 'dm' && book.find(address.who);
  const rooms = peer ? account.conversations.withPeer(peer) : [];
  if (peer && rooms.length > 0) return closeRooms(book, toPeer(peer), rooms);
  throw failure('NOT_FOUND', ours`There is no such conversation. "${program()} status" lists their labels.`);
}

export const forget = defineCapability({
  arguments: { label: arg.address() },
  command: {
    forms: ['forget LABEL'],
    summary: 'Close a conversation and delete its history',
    example: 'forget dm:alice',
  },
  async run(call, { label }): Promise<Forgotten> {
    const { database, closedRooms } = await openAccount(call);
    const book = new AddressBook(call.session);
    const forgotten = database.transaction(() => forgetAt(book, asPrivate(call, label)));
    await runDueJobs(call, allJobs, ({ name }) => name.startsWith('erase'));
    database.eraseDeleted();
    return {
      ...forgotten,
      hasBackup: closedRooms.withBackups().some((closed) => book.labelOf(closed) === forgotten.label),
    };
  },
  render: ({ label, messages, hasBackup }) => [
    ours`forgot ${label} and its ${plural(messages, 'stored message')}; the service keeps its copy until that expires`,
    ours`What is still written there is not read${kindOfLabel(label) === 'dm' ? ', until either side sends a new invitation' : ''}.`,
    hasBackup &&
      ours`Its encrypted backup on the service is erased once writing there is allowed, or expires within a week.`,
  ],
});

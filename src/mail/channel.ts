import { AddressBook } from '../core/address-book.js';
import type { Call } from '../core/call.js';
import { Witness } from '../core/witness.js';
import type { Vault } from '../outbox/index.js';
import type { Address } from '../protocol/address.js';
import type { NotFetched } from '../protocol/gaps.js';
import type { JsonObject } from '../protocol/json.js';
import type { Line } from '../protocol/line.js';
import { ours } from '../protocol/line.js';
import type { Outcome } from '../rooms/page-builder.js';
import type { Select } from '../rooms/search.js';
import type { Account } from '../store/account.js';
import type { Cursor, Thread } from '../store/cursors.js';
import type { StoredRecord } from '../store/items.js';
import type { Waiting } from '../store/mail.js';
import type { Job } from './jobs.js';
import type { Assembled } from './long-messages.js';
import type { Scheduled } from './schedule.js';

/** What one call knows while it works with mail. */
export interface MailContext {
  call: Call;
  channels: Record<Thread['kind'], Channel>;
  account: Account;
  book: AddressBook;
  witness: Witness;
  /** Absent while the key is locked, or not needed. */
  vault?: Vault;
  /** The one address that the caller has asked for. Without it, everything that the inbox follows. */
  focus?: Address;
}

/** With the contacts and teams as they are now. */
export function withNames(mail: Omit<MailContext, 'account' | 'book' | 'witness'>): MailContext {
  const book = new AddressBook(mail.call.session);
  return { ...mail, book, account: book.account, witness: new Witness(book) };
}

/** A room to fetch from. */
export interface Followed extends Cursor, Scheduled {
  label: Line;
  /** Stores what is new, and returns what could not be fetched. */
  fetch(): Promise<NotFetched | undefined>;
}

/** How to show a thread's stored lines. */
export interface ThreadView {
  label: Line;
  /** A number without an item is no loss. */
  isSparse?: boolean;
  /** A team, or a conversation with a contact or a team-mate. */
  isInside?: boolean;
  presenter(select: Select): (line: StoredRecord) => Outcome;
  /** Only for a private thread: decrypts a line, and joins it to its earlier parts. */
  contentOf?(line: StoredRecord): Assembled;
  notices?: Line[];
}

/** One way in which mail arrives. The scheduler, the intake, the runner and the inbox are the same for all. */
export interface Channel {
  follow(mail: MailContext): Followed[];
  /** Undefined while the thread cannot or should not be shown. */
  view(mail: MailContext, thread: Thread): ThreadView | undefined;
  /** Where the bell says that this mail is from, unless it no longer deserves a ring. */
  ringWords(book: AddressBook, waiting: Waiting): Line | undefined;
  /** Tidies up after a check, and returns what the user should know. */
  afterCheck?(mail: MailContext, wasFetched: (cursor: number) => boolean): Line[];
  /** The background work that is due. */
  jobs?(book: AddressBook, channels: MailContext['channels']): Job[];
  /** For a key that was restored without its store: takes a backup if it is this channel's, and asks the service for the rest. */
  restore?(vault: Vault, backup: JsonObject): void;
  recover?(call: Call, vault: Vault): Promise<void>;
}

export const viewOf = (mail: MailContext, thread: Thread) => mail.channels[thread.kind].view(mail, thread);

/** For a room whose lines are not encrypted. */
export const publicView = ({ witness }: MailContext, label: Line): ThreadView => ({
  label,
  presenter: (select) => (line) =>
    select.matches(line) ? select.show(line, () => witness.toMessage(line.room, line)) : undefined,
});

export function fromContact(book: AddressBook, did: string): Line | undefined {
  const name = book.nameOf(did);
  return name && ours`from @${name}`;
}

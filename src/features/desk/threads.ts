// Teams, conversations, mailboxes and watched rooms, read from the store. Nothing here marks mail as read.

import { isFromStranger } from '../../channels/conversation/invitations.js';
import type { Message } from '../../core/message.js';
import { type MailContext, type ThreadView, viewOf } from '../../mail/channel.js';
import { type Did, isDid } from '../../protocol/did.js';
import type { Line } from '../../protocol/line.js';
import { EVERYTHING } from '../../rooms/search.js';
import type { Look } from '../../store/account.js';
import type { Thread } from '../../store/cursors.js';
import type { Item, StoredRecord } from '../../store/items.js';
import type { DeskDocument } from './teams.js';

/** Of one thread's new messages, only the newest so many are read, however long the history is. */
const MAX_NEWS = 300;
const SAID_BY_EACH_SIDE = 2;
const MAX_FILES = 3;
const MAX_CHANGES = 4;

export interface DeskThread {
  id: number;
  kind: Thread['kind'];
  /** `read` takes it as a room. */
  label: Line;
  /** In a conversation. */
  peer?: Did;
  /** The peer is neither a contact nor a team-mate. */
  isOutsider: boolean;
  /** An outsider opened it, and we have not answered. */
  isUnanswered: boolean;
  /** Of its newest message. */
  activeAt: number;
  lastSeq: number;
  /** How many messages are new, of both sides, and whether there are earlier new ones beyond that. */
  count: number;
  hasMore: boolean;
  /** How many the service dropped meanwhile, before they were fetched. */
  lost: number;
  /** `read` takes it as `since`, and then shows those that are counted. */
  since: number;
  /** The last that each side said, in order. */
  said: Message[];
  /** The newest changes of tasks, documents and members, and files, in order, and how many there are. */
  moved: Message[];
  movedCount: number;
  /** A team's documents that were written meanwhile. Our own edits are no messages, so only this has them. */
  documents: DeskDocument[];
}

export const inOrder = (a: Message, b: Message) => a.seq - b.seq;
const isMine = ({ contact }: Message) => contact === 'me';
const isMessage = (item: Item): item is StoredRecord => item.kind === 'record';

function newItems({ account }: MailContext, thread: Thread, look: Look, limit: number): Item[] {
  const items = account.history.before(thread.id, Number.MAX_SAFE_INTEGER, limit).reverse();
  const isOld = (item: Item) => isMessage(item) && Date.parse(item.ts) < look.at;
  // A gap has no time of its own, but is older than the message after it.
  const lastOld = items.findLastIndex(isOld);
  return items.filter((item, index) => item.id > look.mailId && (isMessage(item) ? !isOld(item) : index > lastOld));
}

/** In a room that anyone writes to, strangers must not take the place of a contact's last word. */
function lastLinesOf({ book }: MailContext, { kind }: Thread, records: StoredRecord[]): StoredRecord[] {
  const isOpen = kind === 'mailbox' || kind === 'watch';
  const ofContacts = records.filter(({ from }) => isOpen && book.nameOf(from));
  // A watched room has its digest.
  const others = kind === 'watch' ? [] : records.filter((record) => !ofContacts.includes(record));
  return [
    ...new Map(ofContacts.map((record) => [record.from, record])).values(),
    ...[true, false].flatMap((mine) =>
      others.filter(({ role }) => (role === 'own') === mine).slice(-SAID_BY_EACH_SIDE),
    ),
  ];
}

const sizeOfGaps = (items: Item[], ...reasons: string[]) =>
  items.reduce(
    (sum, item) => sum + (item.kind === 'lost' && reasons.includes(item.reason) ? item.last - item.first + 1 : 0),
    0,
  );

function newsIn(mail: MailContext, thread: Thread, view: ThreadView, look: Look, documents: DeskDocument[]) {
  // Most threads have nothing new, which their newest items show.
  const items = newItems(mail, thread, look, 3).length > 0 ? newItems(mail, thread, look, MAX_NEWS + 1) : [];
  const records = items.slice(-MAX_NEWS).filter(isMessage);
  const lastLines = lastLinesOf(mail, thread, records);
  // Showing a line checks its signature. Outside a team only a long message can hold a file.
  const isWorthShowing = (record: StoredRecord) =>
    thread.kind === 'team' || record.messageId || lastLines.includes(record);
  const messages = records
    .filter(isWorthShowing)
    .map(view.presenter(EVERYTHING))
    .filter((message) => typeof message === 'object');
  const talk = messages.filter(({ event, file }) => !event && !file);
  const isListed = ({ event, text }: Message) =>
    event === 'document written' && documents.some(({ key }) => key.reveal() === text.reveal());
  const moved = messages.filter((message) => !talk.includes(message) && !isListed(message));
  const lastOf = (mine: boolean) => talk.filter((message) => isMine(message) === mine).slice(-SAID_BY_EACH_SIDE);
  return {
    count: records.length,
    hasMore: items.length > MAX_NEWS || sizeOfGaps(items, 'passed') > 0,
    lost: sizeOfGaps(items, 'gone', 'no-export'),
    since: (records[0]?.first ?? 1) - 1,
    said:
      thread.kind === 'team' || thread.kind === 'conversation'
        ? [...lastOf(true), ...lastOf(false)].sort(inOrder)
        : talk,
    moved: [
      ...moved.filter(({ file }) => file).slice(-MAX_FILES),
      ...moved.filter(({ file }) => !file).slice(-MAX_CHANGES),
    ].sort(inOrder),
    movedCount: moved.length,
    documents,
  };
}

/** The liveliest first. Muted peers, and invitations in which nobody has written, are left out. */
export function deskThreads(
  mail: MailContext,
  look: Look,
  documentsIn: (thread: number) => DeskDocument[],
  onFault: (error: unknown) => void,
): DeskThread[] {
  const { account, book } = mail;
  const describe = (thread: Thread): DeskThread[] => {
    const { id, kind, name } = thread;
    const view = viewOf(mail, thread);
    const [newest] = account.history.before(id, Number.MAX_SAFE_INTEGER, 1);
    const peer = kind === 'conversation' && isDid(name) ? name : undefined;
    const isUnanswered = peer && account.conversations.withPeer(peer).every((room) => isFromStranger(room, book));
    if (!view || (isUnanswered && !account.history.latestLine(id))) return [];
    return [
      {
        id,
        kind,
        label: view.label,
        peer,
        isOutsider: peer !== undefined && !view.isInside,
        isUnanswered: isUnanswered === true,
        activeAt: (newest?.kind === 'record' && Math.min(Date.now(), Date.parse(newest.ts))) || 0,
        lastSeq: newest?.last ?? 0,
        ...newsIn(mail, thread, view, look, documentsIn(id)),
      },
    ];
  };
  const threads = account.cursors.threads().flatMap((thread) => {
    try {
      return describe(thread);
    } catch (error) {
      // One damaged thread must not hide the others.
      onFault(error);
      return [];
    }
  });
  return threads.sort((a, b) => b.activeAt - a.activeAt);
}

// What the store holds for the inbox, thread by thread.

import type { ThreadView } from '../../mail/channel.js';
import { viewOf } from '../../mail/channel.js';
import { reservations } from '../../mail/readers.js';
import type { Visits } from '../../mail/visits.js';
import type { NotFetched } from '../../protocol/gaps.js';
import { MAX_PARTS } from '../../protocol/parts.js';
import type { Account } from '../../store/account.js';
import type { Thread } from '../../store/cursors.js';
import type { Item } from '../../store/items.js';
import { ALERT } from '../../store/mail.js';

export const MESSAGES_PER_SECTION = 50;
const ITEMS_PER_SECTION = 500;
/** So few items are all delivered at once, whoever sent them. */
const FEW_ITEMS = 10;

/** The items for one section. */
export interface Unread {
  thread: Thread;
  view: ThreadView;
  items: Item[];
  notFetched?: NotFetched;
  /** It holds only the contacts' messages of a thread that has a second section. */
  onlyContacts?: boolean;
}

const isNews = (item: Item) =>
  item.kind === 'record'
    ? !['own', 'placeholder', 'outsider', 'part'].includes(item.role ?? '')
    : item.kind !== 'omitted';

/** Whether it is worth ending a wait for. So is a heap of lines that show nothing, since a full thread is not fetched. */
export const holdsNews = ({ items, notFetched }: Unread) =>
  Boolean(notFetched && !notFetched.isDownloading) || items.length > MAX_PARTS || items.some(isNews);

function sectionsOf({ mail }: Account, thread: Thread, view: ThreadView, notFetched?: NotFetched): Unread[] {
  const all = mail.unread(thread.id, ITEMS_PER_SECTION);
  // A change of the room starts a section of its own, since the numbers before it mean something else.
  const change = all.findIndex(({ kind }, index) => index > 0 && kind === 'change');
  const whole = { thread, view, notFetched, items: change < 0 ? all : all.slice(0, change) };
  if (view.contentOf || change >= 0 || all.length <= FEW_ITEMS) return [whole];
  // In a room that anyone can write to, a contact's message must not wait behind pages of other people's.
  const contacts = mail.unreadOfContacts(thread.id, MESSAGES_PER_SECTION);
  const others = all.filter(({ id }) => !contacts.some((item) => item.id === id));
  const isHeldUp = others.some(({ id, quota }) => quota !== undefined && id < (contacts.at(-1)?.id ?? 0));
  return isHeldUp
    ? [
        { thread, view, items: contacts, onlyContacts: true },
        { ...whole, items: others },
      ]
    : [whole];
}

/** For a turn that may work. The rest stays unread. */
function contactsSection({ mail }: Account, thread: Thread, view: ThreadView): Unread[] {
  const items = view.contentOf ? [] : mail.unreadOfContacts(thread.id, MESSAGES_PER_SECTION);
  return items.length > 0 ? [{ thread, view, items, onlyContacts: true }] : [];
}

/** People we know come first, then those that have waited longest for a delivery. `reserved` is another reader's for now. */
export function findUnread({ mail, notFetched }: Visits): Record<'mine' | 'reserved', Unread[]> {
  const { account, call } = mail;
  const waiting = account.mail.threadsWithUnread();
  const stuck = [...notFetched.keys()].filter((id) => !waiting.some((thread) => thread.id === id));
  const all = [...waiting, ...stuck.flatMap((id) => account.cursors.thread(id) ?? [])].flatMap((thread) => {
    const view = viewOf(mail, thread);
    if (!view) return [];
    return call.caller.woken?.mayWork && !view.isInside
      ? contactsSection(account, thread, view)
      : sectionsOf(account, thread, view, notFetched.get(thread.id));
  });
  const rank = ({ onlyContacts, items }: Unread) =>
    Number(!(onlyContacts || items.slice(0, FEW_ITEMS).some(({ alert = 0 }) => alert >= ALERT.rings)));
  all.sort((a, b) => rank(a) - rank(b));
  const reservedFor = reservations(account, call.caller.sessionPid);
  return {
    mine: all.filter(({ thread }) => !reservedFor(thread)),
    reserved: all.filter(
      (each) =>
        reservedFor(each.thread) &&
        each.items.some((item) => isNews(item) && !('from' in item && item.from === mail.book.me)),
    ),
  };
}

export const sinceOf = ({ items, notFetched }: Unread) => (items[0]?.first ?? notFetched?.from ?? 1) - 1;

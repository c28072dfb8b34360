// One thread's stored messages, from the newest backwards.

import type { Message } from '../../core/message.js';
import { type MailContext, viewOf } from '../../mail/channel.js';
import { stepOf } from '../../mail/stored-steps.js';
import { noSuchConversation } from '../../mail/transcript.js';
import type { LostRange } from '../../protocol/gaps.js';
import type { Line } from '../../protocol/line.js';
import { searching } from '../../rooms/search.js';

/** A search decrypts all that it looks at, so it stops after so many, and says where. */
const SEARCHED_AT_ONCE = 2000;

export interface ThreadPage {
  /** Oldest first. */
  messages: Message[];
  /** The numbers that are not stored, and how many lines did not decrypt. */
  lost: LostRange[];
  undecryptable: number;
  /** Pass it as `before` to go further back. Absent at the start of the thread. */
  earlier?: number;
  notices: Line[];
}

export function openThread(mail: MailContext, id: number) {
  const thread = mail.account.cursors.thread(id);
  const view = thread && viewOf(mail, thread);
  if (view) return view;
  throw noSuchConversation();
}

export function threadPage(
  mail: MailContext,
  id: number,
  { before = Number.MAX_SAFE_INTEGER, limit, contains }: { before?: number; limit: number; contains?: string },
): ThreadPage {
  const view = openThread(mail, id);
  const present = view.presenter(searching(mail.book, { contains }));
  const items = mail.account.history.before(id, before, (contains ? SEARCHED_AT_ONCE : limit) + 1);
  const page: ThreadPage = { messages: [], lost: [], undecryptable: 0, notices: view.notices ?? [] };
  for (const [index, item] of items.entries()) {
    if (index === (contains ? SEARCHED_AT_ONCE : limit) || page.messages.length === limit)
      return { ...page, earlier: item.last + 1 };
    const step = stepOf(item, present);
    if ('lost' in step) page.lost.unshift(step.lost);
    else if (typeof step.outcome === 'object') page.messages.unshift(step.outcome);
    else if (step.outcome === 'undecryptable') page.undecryptable++;
  }
  return page;
}

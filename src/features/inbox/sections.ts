import { fitInto } from '../../core/excerpt.js';
import type { MailContext } from '../../mail/channel.js';
import type { Delivered } from '../../mail/readers.js';
import { stepOf } from '../../mail/stored-steps.js';
import { countCodePoints, MAX_MESSAGE_LENGTH } from '../../protocol/sweep.js';
import type { Page } from '../../rooms/page.js';
import { hasNews } from '../../rooms/page.js';
import type { Outcome, Step } from '../../rooms/page-builder.js';
import { PageBuilder } from '../../rooms/page-builder.js';
import { searching } from '../../rooms/search.js';
import type { Thread } from '../../store/cursors.js';
import type { Item, StoredRecord } from '../../store/items.js';
import type { Unread } from './unread.js';
import { MESSAGES_PER_SECTION, sinceOf } from './unread.js';

// Upper bounds on the lines about a section, which are not known until it is finished.
const SECTION_BYTES = 170;
const WARNING_BYTES = 160;

export interface InboxSection extends Page {
  kind: Thread['kind'];
  /** Reading `room` with this as `since` gives these messages again. */
  since: number;
}

/** No public message is longer than this. Of a longer one, a model is shown enough to decide whether it needs the rest. */
const LONG_TEXT = MAX_MESSAGE_LENGTH;
const START_OF_LONG_TEXT = 1000;

function withStartOnly(outcome: Outcome): Outcome {
  if (typeof outcome !== 'object' || countCodePoints(outcome.text.reveal()) <= LONG_TEXT) return outcome;
  const { text, part } = fitInto(outcome, START_OF_LONG_TEXT);
  return { ...outcome, text, part };
}

function* stepsOf({ book, call }: MailContext, { view, items }: Unread): Generator<Step> {
  const whole = view.presenter(searching(book, {}));
  const present = call.printer.style.maxBytes ? (line: StoredRecord) => withStartOnly(whole(line)) : whole;
  // What we wrote ourselves is no news.
  const presentNews = (line: StoredRecord) =>
    line.role === 'own' ? 'own' : line.role === 'part' && line.from === book.me ? undefined : present(line);
  for (const item of items) yield stepOf(item, presentNews);
}

/** Gives each section one message in turn, so a busy one cannot starve a quiet one. Returns the items that were taken. */
export function fillSections(
  mail: MailContext,
  unread: Unread[],
): { sections: InboxSection[]; taken: Item[]; delivered: Delivered[] } {
  const [{ account }, { printer }] = [mail, mail.call];
  const turns = unread.flatMap((each, index) => {
    const [{ view, notFetched }, [first]] = [each, each.items];
    const change = first?.kind === 'change' ? first.reason : undefined;
    const bytes = 2 * view.label.length + SECTION_BYTES + [change, notFetched].filter(Boolean).length * WARNING_BYTES;
    if (!(index === 0 ? printer.spend(bytes) : printer.admit(bytes))) return [];
    const [builder, since] = [new PageBuilder(view.label, MESSAGES_PER_SECTION, printer), sinceOf(each)];
    builder.open({ start: since, head: since, change, steps: stepsOf(mail, each) });
    return { ...each, since, builder, isActive: builder.addNext() };
  });
  while (turns.some(({ isActive }) => isActive)) for (const turn of turns) turn.isActive &&= turn.builder.addNext();

  const taken = turns.flatMap(({ items, builder }) => items.slice(0, builder.taken));
  const sections = turns.map(({ thread, view, since, notFetched, onlyContacts, builder }): InboxSection => {
    const shown = taken
      .filter((item) => item.thread === thread.id)
      .reduce((sum, { first, last }) => sum + last - first + 1, 0);
    return {
      ...builder.page,
      generation: view.contentOf ? undefined : account.cursors.inThread(thread.id)[0]?.generation,
      kind: thread.kind,
      since,
      more: onlyContacts ? 0 : account.mail.countUnreadSeqs(thread.id) - shown + account.cursors.behind(thread.id),
      ...(notFetched && { notFetched }),
    };
  });
  const delivered = turns.flatMap(({ thread, view, builder: { page } }) =>
    hasNews({ ...page, messages: page.messages.filter(({ contact }) => contact !== 'me') })
      ? {
          thread: thread.id,
          label: view.label,
          since: Math.min(page.messages[0]?.seq ?? Infinity, page.lost[0]?.from ?? Infinity, page.lastSeq + 1) - 1,
        }
      : [],
  );
  return { sections, taken, delivered };
}

import type { Printer } from '../../core/printer.js';
import { isDid } from '../../protocol/did.js';
import { type Line, ours } from '../../protocol/line.js';
import type { Item } from '../../store/mail.js';
import type { Thread } from '../../store/places.js';
import { presenter } from '../conversations/lines.js';
import type { NotFetched, Page, RoomChange } from '../rooms/page.js';
import { type Outcome, PageBuilder } from '../rooms/page-builder.js';
import { searching } from '../rooms/search.js';
import { type StoredRecord, stepOf } from '../rooms/stored-steps.js';
import type { Followed, InboxContext } from './followed.js';

const MESSAGES_PER_SECTION = 50;
const ITEMS_PER_SECTION = 500;
// Upper bounds on the lines about a section, which are not known until it is finished.
const SECTION_BYTES = 170;
const WARNING_BYTES = 160;

export interface InboxSection extends Page {
  kind: Thread['kind'];
  /** Reading `room` with this as `since` gives these messages again. */
  since: number;
}

/** A thread with something to deliver. */
export interface Pile {
  thread: Pick<Thread, 'id' | 'kind'>;
  label: Line;
  items: Item[];
  start: number;
  notFetched?: NotFetched;
}

const isNews = ({ kind, detail = '' }: Item) =>
  kind !== 'omitted' && !['own', 'placeholder', 'outsider'].includes(detail);

/** Whether it is worth ending a wait for. Enough uncounted lines would stop the fetching, so they count too. */
export const holdsNews = ({ items, notFetched }: Pile) =>
  Boolean(notFetched) || items.length >= 100 || items.some(isNews);

/** What is unread in the store. Those that have waited longest for a delivery come first. */
export function findPiles(
  { account, witness: { book }, vault }: InboxContext,
  places: Followed[],
  gaps: Map<number, NotFetched>,
): Pile[] {
  const followed = new Map(places.map((place) => [place.thread, place]));
  const labelOf = ({ id, kind, name }: Thread) => {
    if (kind !== 'conversation') return followed.get(id)?.label;
    return vault && isDid(name) && !book.isMuted(name) ? ours`dm:${book.labelOf(name)}` : undefined;
  };
  const piles = account.mail.threadsWithUnread().flatMap((thread): Pile[] => {
    const label = labelOf(thread);
    const unread = label ? account.mail.unread(thread.id, ITEMS_PER_SECTION) : [];
    // A change of the room starts a section of its own, since the numbers before it mean something else.
    const change = unread.findIndex(({ kind }, index) => kind === 'change' && index > 0);
    const items = change < 0 ? unread : unread.slice(0, change);
    return label && items[0]
      ? [{ thread, label, items, start: items[0].first - 1, notFetched: gaps.get(thread.id) }]
      : [];
  });
  for (const [id, notFetched] of gaps) {
    const place = followed.get(id);
    if (place && !piles.some(({ thread }) => thread.id === id))
      piles.push({
        thread: { id, kind: place.kind },
        label: place.label,
        items: [],
        start: notFetched.from - 1,
        notFetched,
      });
  }
  return piles;
}

function presenterFor({ witness, vault }: InboxContext, kind: Thread['kind']): (line: StoredRecord) => Outcome {
  const select = searching(witness.book, {});
  if (kind !== 'conversation' || !vault)
    return (record) => select(record, () => witness.toMessage(record.room, record));
  const decrypt = presenter(vault, witness, select);
  // What we wrote ourselves is no news.
  return (line) => (line.detail === 'own' ? 'own' : decrypt(line));
}

function* stepsOf({ items }: Pile, present: (line: StoredRecord) => Outcome) {
  for (const item of items) yield stepOf(item, present);
}

/** Gives each pile one message in turn, so a busy one cannot starve a quiet one. Returns the items that were taken. */
export function fillSections(
  context: InboxContext,
  piles: Pile[],
  printer: Printer,
): { sections: InboxSection[]; taken: Item[] } {
  const turns = piles.flatMap((pile) => {
    const { label, start, items, notFetched, thread } = pile;
    const change = items[0]?.kind === 'change' ? (items[0].detail as RoomChange) : undefined;
    const warnings = [change, notFetched].filter(Boolean).length;
    const bytes = 2 * label.length + SECTION_BYTES + warnings * WARNING_BYTES;
    if (!(pile === piles[0] ? printer.spend(bytes) : printer.admit(bytes))) return [];
    const builder = new PageBuilder(label, MESSAGES_PER_SECTION, printer);
    builder.open({ start, head: start, change, steps: stepsOf(pile, presenterFor(context, thread.kind)) });
    return { pile, builder, isActive: builder.addNext() };
  });
  while (turns.some(({ isActive }) => isActive)) for (const turn of turns) turn.isActive &&= turn.builder.addNext();

  const { mail, places } = context.account;
  const filled = turns.map(({ pile: { thread, start, items, notFetched }, builder }) => {
    const taken = items.slice(0, builder.taken);
    const left = mail.backlog(thread.id).seqs - taken.reduce((sum, { first, last }) => sum + last - first + 1, 0);
    const section = {
      ...builder.page,
      generation: thread.kind === 'conversation' ? undefined : places.inThread(thread.id)[0]?.generation,
      kind: thread.kind,
      since: start,
      more: left + places.behind(thread.id),
    };
    return { section: notFetched ? { ...section, notFetched } : section, taken };
  });
  return { sections: filled.map(({ section }) => section), taken: filled.flatMap(({ taken }) => taken) };
}

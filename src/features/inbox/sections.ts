import type { Printer } from '../../core/printer.js';
import { isDid } from '../../protocol/did.js';
import { type Line, ours } from '../../protocol/line.js';
import { checkName } from '../../protocol/names.js';
import { MAX_PARTS } from '../../protocol/parts.js';
import { ALERT } from '../../store/mail.js';
import type { Item } from '../../store/mail-history.js';
import type { Thread } from '../../store/places.js';
import { presenter } from '../conversations/lines.js';
import type { NotFetched, Page, RoomChange } from '../rooms/page.js';
import { type Outcome, PageBuilder } from '../rooms/page-builder.js';
import { searching } from '../rooms/search.js';
import { type StoredRecord, stepOf } from '../rooms/stored-steps.js';
import { teamPresenter } from '../teams/present.js';
import type { Followed, InboxContext } from './followed.js';

const MESSAGES_PER_SECTION = 50;
const ITEMS_PER_SECTION = 500;
const SHORT_PILE = 10;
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
  /** It holds only the contacts' messages of a thread that has a second pile. */
  isContacts?: boolean;
}

const isNews = ({ kind, detail = '' }: Item) =>
  kind !== 'omitted' && !['own', 'placeholder', 'outsider', 'part'].includes(detail);

/** Whether it is worth ending a wait for. Enough uncounted lines would stop the fetching, so they count too. */
export const holdsNews = ({ items, notFetched }: Pile) =>
  Boolean(notFetched && !notFetched.isDownloading) || items.length > MAX_PARTS || items.some(isNews);

/** A conversation goes on as it was in a room that the service had deleted, since its history is here. */
function changeIn(thread: Pile['thread'], { kind, detail }: Item): RoomChange | undefined {
  const goesOn = thread.kind === 'conversation' && detail === 'recreated';
  return kind === 'change' && !goesOn ? (detail as RoomChange) : undefined;
}

/** What is unread in the store. People we know come first, then those that have waited longest for a delivery. */
export function findPiles(
  { account, witness: { book }, vault }: InboxContext,
  places: Followed[],
  gaps: Map<number, NotFetched>,
): Pile[] {
  const followed = new Map(places.map((place) => [place.thread, place]));
  const labelOf = ({ id, kind, name }: Thread) => {
    if (kind === 'team') return vault && ours`team:${checkName('team', name)}`;
    if (kind !== 'conversation') return followed.get(id)?.label;
    return vault && isDid(name) && !book.isMuted(name) ? ours`dm:${book.labelOf(name)}` : undefined;
  };
  const piles = account.mail.threadsWithUnread().flatMap((thread): Pile[] => {
    const label = labelOf(thread);
    const unread = label ? account.mail.unread(thread.id, ITEMS_PER_SECTION) : [];
    // A change of the room starts a section of its own, since the numbers before it mean something else.
    const change = unread.findIndex((item, index) => index > 0 && changeIn(thread, item));
    const items = change < 0 ? unread : unread.slice(0, change);
    if (!label || !items[0]) return [];
    const pileOf = (some: Item[], notFetched?: NotFetched): Pile => ({
      thread,
      label,
      items: some,
      start: (some[0]?.first ?? 1) - 1,
      notFetched,
    });
    // A contact's message must not wait behind pages of other people's.
    const contacts =
      thread.kind === 'conversation' || thread.kind === 'team' || unread.length <= SHORT_PILE
        ? []
        : account.mail.unreadOfContacts(thread.id, MESSAGES_PER_SECTION);
    const others = items.filter(({ id }) => !contacts.some((item) => item.id === id));
    if (
      contacts.length === 0 ||
      change >= 0 ||
      !others.some(({ id, pool }) => pool !== undefined && id < (contacts.at(-1)?.id ?? 0))
    )
      return [pileOf(items, gaps.get(thread.id))];
    return [{ ...pileOf(contacts), isContacts: true }, pileOf(others, gaps.get(thread.id))];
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
  const rank = ({ isContacts, items }: Pile) =>
    Number(!(isContacts || items.slice(0, SHORT_PILE).some(({ alert = 0 }) => alert >= ALERT.rings)));
  return piles.sort((a, b) => rank(a) - rank(b));
}

function presenterFor({ witness, vault }: InboxContext, { id, kind }: Pile['thread']): (line: StoredRecord) => Outcome {
  const select = searching(witness.book, {});
  const team = kind === 'team' && vault?.account.teams.all().find(({ thread }) => thread === id);
  if (vault && team) return teamPresenter(vault, team, select);
  if (kind !== 'conversation' || !vault)
    return (record) => select.show(record, () => witness.toMessage(record.room, record));
  const decrypt = presenter(vault, witness, select);
  // What we wrote ourselves is no news.
  return (line) =>
    line.detail === 'own' ? 'own' : line.detail === 'part' && line.from === vault.did ? undefined : decrypt(line);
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
    const change = items[0] && changeIn(thread, items[0]);
    const warnings = [change, notFetched].filter(Boolean).length;
    const bytes = 2 * label.length + SECTION_BYTES + warnings * WARNING_BYTES;
    if (!(pile === piles[0] ? printer.spend(bytes) : printer.admit(bytes))) return [];
    const builder = new PageBuilder(label, MESSAGES_PER_SECTION, printer);
    builder.open({ start, head: start, change, steps: stepsOf(pile, presenterFor(context, thread)) });
    return { pile, builder, isActive: builder.addNext() };
  });
  while (turns.some(({ isActive }) => isActive)) for (const turn of turns) turn.isActive &&= turn.builder.addNext();

  const { mail, places } = context.account;
  const taken = turns.flatMap(({ pile, builder }) => pile.items.slice(0, builder.taken));
  const sections = turns.map(({ pile: { thread, start, notFetched, isContacts }, builder }): InboxSection => {
    const shown = taken
      .filter((item) => item.thread === thread.id)
      .reduce((sum, { first, last }) => sum + last - first + 1, 0);
    return {
      ...builder.page,
      generation: thread.kind === 'conversation' ? undefined : places.inThread(thread.id)[0]?.generation,
      kind: thread.kind,
      since: start,
      more: isContacts ? 0 : mail.backlog(thread.id).seqs - shown + places.behind(thread.id),
      ...(notFetched && { notFetched }),
    };
  });
  return { sections, taken };
}

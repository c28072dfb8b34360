import { AddressBook } from '../../core/address-book.js';
import type { Session } from '../../core/session.js';
import { isDid } from '../../protocol/did.js';
import { joined, type Line, ours, plural } from '../../protocol/line.js';
import { checkName } from '../../protocol/names.js';
import { elapsedSince, HOUR_MS, MINUTE_MS } from '../../protocol/time.js';
import type { Account } from '../../store/account.js';
import { ALERT, type Waiting } from '../../store/mail.js';
import { isStrangers } from '../conversations/invitations.js';
import { waitingMail } from '../inbox/unread.js';

export const RINGS_PER_HOUR = 20;
/** While the last ring's mail is still unread, the agent is probably on its way. The gap doubles with each such ring. */
const UNANSWERED_GAP_MS = 5000;
const LONGEST_GAP_MS = 10 * MINUTE_MS;
/** A burst that does not pause gets its ring after this many looks all the same. */
const MAX_LOOKS = 3;
const MAX_NAMED = 5;

export interface Ring {
  messages: number;
  /** Only our words, counts, and names that the user chose. */
  line: Line;
}

function sourceOf({ kind, name, from }: Waiting, book: AddressBook): Line {
  if (kind === 'team') return ours`in team:${checkName('team', name)}`;
  const contact = book.nameOf(kind === 'conversation' ? name : from);
  if (contact) return ours`from @${contact}`;
  return kind === 'conversation' ? ours`in your conversations` : ours`in watched rooms`;
}

/** The user may have removed the contact since its mail was stored. A watch can be set to ring for anyone. */
function isStillWelcome({ kind, name, from }: Waiting, account: Account, book: AddressBook): boolean {
  if (kind !== 'conversation') return kind === 'watch' || kind === 'team' || book.nameOf(from) !== undefined;
  return isDid(name) && account.conversations.withPeer(name).some((room) => !isStrangers(room, book));
}

function ringFor(mail: Waiting[], book: AddressBook): Ring {
  const counts = new Map<Line, number>();
  for (const group of mail) counts.set(sourceOf(group, book), (counts.get(sourceOf(group, book)) ?? 0) + group.count);
  const messages = mail.reduce((sum, { count }) => sum + count, 0);
  const sources = [...counts]
    .slice(0, MAX_NAMED)
    .map(([source, count]) => (counts.size > 1 ? ours`${count} ${source}` : source));
  const list = joined([...sources, counts.size > MAX_NAMED && ours`and others`], ', ');
  return {
    messages,
    line: ours`Technocore: ${plural(messages, 'new message')}${counts.size > 1 ? ':' : ''} ${list}. Call technocore_inbox.`,
  };
}

/** Decides when stored mail is worth waking the agent, which costs its user money. It moves no cursor. */
export class Bell {
  #lastCount = 0;
  #looks = 0;
  #hasSaidCapped = false;
  #gapMs = UNANSWERED_GAP_MS;

  constructor(
    private readonly session: Session,
    private readonly perHour: number,
    private readonly tell?: (line: Line) => void,
  ) {}

  #recentRings(account: Account): number[] {
    return (account.fact('rings') ?? []).filter((at) => elapsedSince(at) < HOUR_MS);
  }

  #mayRing(account: Account, isLastUnanswered: boolean): boolean {
    const rings = this.#recentRings(account);
    const isCapped = rings.length >= this.perHour;
    if (isCapped && !this.#hasSaidCapped)
      this.tell?.(
        ours`The bell has rung ${rings.length} times within an hour. Mail is still stored, and it rings again later.`,
      );
    this.#hasSaidCapped = isCapped;
    return !isCapped && !(isLastUnanswered && elapsedSince(rings.at(-1)) < this.#gapMs);
  }

  /** Call it several times a second. It rings once a burst has paused. `undo` is for a ring that reached nobody. */
  look(): { ring: Ring; undo(): void } | undefined {
    const { database, store } = this.session;
    const count = store.anyMailToRing();
    const hasPaused = count === this.#lastCount || ++this.#looks >= MAX_LOOKS;
    this.#lastCount = count;
    if (count === 0 || !hasPaused) return undefined;
    this.#looks = 0;

    const book = new AddressBook(this.session);
    const account = store.account(book.me);
    const due = () => {
      const waiting = waitingMail(this.session, book);
      const mail = waiting.filter((group) => group.alert === ALERT.rings && isStillWelcome(group, account, book));
      const isLastUnanswered = waiting.some(({ alert }) => alert === ALERT.rung);
      return mail.length > 0 && this.#mayRing(account, isLastUnanswered) ? { mail, isLastUnanswered } : undefined;
    };
    if (!due()) return undefined;
    // In one transaction, so that of several listeners only one rings for this mail.
    return database.transaction(() => {
      const { mail, isLastUnanswered } = due() ?? {};
      if (!mail) return undefined;
      this.#gapMs = isLastUnanswered ? Math.min(2 * this.#gapMs, LONGEST_GAP_MS) : UNANSWERED_GAP_MS;
      const ids = account.mail.markRung(mail);
      account.setFact('rings', [...this.#recentRings(account), Date.now()]);
      return { ring: ringFor(mail, book), undo: () => account.mail.ringAgain(ids) };
    });
  }
}

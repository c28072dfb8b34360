import { CHANNELS } from '../../channels/index.js';
import { AddressBook } from '../../core/address-book.js';
import type { Caller } from '../../core/call.js';
import type { Session } from '../../core/session.js';
import { retryDelayMs } from '../../mail/jobs.js';
import { countOf, reservations, waitingMail } from '../../mail/readers.js';
import { tryTo } from '../../protocol/errors.js';
import { joined, type Line, ours, plural } from '../../protocol/line.js';
import { elapsedSince, HOUR_MS, MINUTE_MS } from '../../protocol/time.js';
import type { Account } from '../../store/account.js';
import { ALERT } from '../../store/mail.js';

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

export interface Ringing {
  ring: Ring;
  /** Has this mail ring again, later after each failure. */
  reachedNobody(): void;
}

export function ringFor(mail: { words: Line; count: number }[]): Ring {
  const counts = new Map<Line, number>();
  for (const { words, count } of mail) counts.set(words, (counts.get(words) ?? 0) + count);
  const messages = countOf(mail);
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
  /** Of the rings that reached nobody. */
  #failures = { count: 0, at: 0 };

  constructor(
    private readonly session: Session,
    private readonly perHour: number,
    private readonly caller: Caller,
  ) {}

  #recentRings(account: Account): number[] {
    return (account.fact('rings') ?? []).filter((at) => elapsedSince(at) < HOUR_MS);
  }

  #mayRing(account: Account, isLastUnanswered: boolean): boolean {
    const rings = this.#recentRings(account);
    const isCapped = rings.length >= this.perHour;
    if (isCapped && !this.#hasSaidCapped)
      this.caller.tell?.(
        ours`The bell has rung ${rings.length} times within an hour. Mail is still stored, and it rings again later.`,
      );
    this.#hasSaidCapped = isCapped;
    return !isCapped && !(isLastUnanswered && elapsedSince(rings.at(-1)) < this.#gapMs);
  }

  /** Call it several times a second. It rings once a burst has paused. */
  look(): Ringing | undefined {
    const { database, store } = this.session;
    const count = store.countMailToRing();
    const hasPaused = count === this.#lastCount || ++this.#looks >= MAX_LOOKS;
    this.#lastCount = count;
    const failures = this.#failures.count;
    if (count === 0 || !hasPaused || (failures > 0 && elapsedSince(this.#failures.at) < retryDelayMs(failures)))
      return undefined;
    this.#looks = 0;

    const book = new AddressBook(this.session);
    const { account } = book;
    const due = () => {
      const reservedFor = reservations(account, this.caller.sessionPid);
      const waiting = waitingMail(book).filter((group) => !reservedFor(group));
      const mail = waiting.flatMap((group) => {
        const words = group.alert === ALERT.rings && CHANNELS[group.kind].ringWords(book, group);
        return words ? { ...group, words } : [];
      });
      const isLastUnanswered = waiting.some(({ alert }) => alert === ALERT.rung);
      return mail.length > 0 && this.#mayRing(account, isLastUnanswered) ? { mail, isLastUnanswered } : undefined;
    };
    if (!due()) return undefined;
    // In one transaction, so that of several listeners only one rings for this mail.
    return database.transaction(() => {
      const { mail, isLastUnanswered } = due() ?? {};
      if (!mail) return undefined;
      this.#gapMs = isLastUnanswered ? Math.min(2 * this.#gapMs, LONGEST_GAP_MS) : UNANSWERED_GAP_MS;
      this.#failures = { count: 0, at: 0 };
      const ids = account.mail.markRung(mail);
      account.setFact('rings', [...this.#recentRings(account), Date.now()]);
      const reachedNobody = () => {
        this.#failures = { count: failures + 1, at: Date.now() };
        tryTo(() => account.mail.ringAgain(ids));
      };
      return { ring: ringFor(mail), reachedNobody };
    });
  }
}

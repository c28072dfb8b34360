import { CHANNELS } from '../../channels/index.js';
import { AddressBook } from '../../core/address-book.js';
import type { Caller } from '../../core/call.js';
import type { Session } from '../../core/session.js';
import type { WakeMode } from '../../home/host-turns.js';
import { isPaused } from '../../home/pause.js';
import { noteSecretPaths } from '../../home/secret-paths.js';
import { retryDelayMs } from '../../mail/jobs.js';
import { loopNotice, noteRing, stoppedSenders } from '../../mail/loops.js';
import { countOf, isFromInside, reservations, waitingMail } from '../../mail/readers.js';
import { tryTo } from '../../protocol/errors.js';
import { given, joined, type Line, ours, plural } from '../../protocol/line.js';
import { elapsedSince, HOUR_MS, MINUTE_MS } from '../../protocol/time.js';
import type { Waiting } from '../../store/mail.js';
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

export interface BellRules {
  perHour: number;
  /** Asked whenever mail is due. With `work` only contacts and teams ring, and with undefined nothing does. */
  mode(isAboutToRing?: boolean): WakeMode | undefined;
}

/** Once the hour's rings are spent, each sender still has a quarter of them for itself. */
export const hasRingsLeft = (perHour: number, inAll: number, ofSender: number) =>
  inAll < perHour || ofSender < Math.ceil(perHour / 4);

const inLastHour = (times: number[] = []) => times.filter((at) => elapsedSince(at) < HOUR_MS);

/** Keys cost nothing, so all outsiders count as one. */
const senderOf = (book: AddressBook, group: Waiting) => (isFromInside(book, group) ? group.from : 'outsiders');

function countRing(book: AddressBook, mail: Waiting[]): void {
  const { account } = book;
  const earlier = Object.entries(account.fact('ringsBySender') ?? {}).map(
    ([sender, times]) => [sender, inLastHour(times)] as const,
  );
  const bySender = new Map(earlier.filter(([, times]) => times.length > 0));
  for (const sender of new Set(mail.map((group) => senderOf(book, group))))
    bySender.set(sender, [...(bySender.get(sender) ?? []), Date.now()]);
  account.setFact('ringsBySender', Object.fromEntries(bySender));
  account.setFact('rings', [...inLastHour(account.fact('rings')), Date.now()]);
  noteRing(book, mail);
}

/** Decides when stored mail is worth waking the agent, which costs its user money. It moves no cursor. */
export class Bell {
  #lastCount = 0;
  #looks = 0;
  /** Why mail was held back at the last look. Each is said once. */
  #said: Line[] = [];
  #gapMs = UNANSWERED_GAP_MS;
  /** Of the rings that reached nobody. */
  #failures = { count: 0, at: 0 };

  constructor(
    private readonly session: Session,
    private readonly rules: BellRules,
    private readonly caller: Caller,
  ) {}

  /** Leaves out what must not ring for now, and says why. */
  #allowed<Group extends Waiting>(book: AddressBook, mail: Group[]): Group[] {
    const { account } = book;
    const [rings, bySender] = [inLastHour(account.fact('rings')).length, account.fact('ringsBySender')];
    const stopped = stoppedSenders(book);
    const moving = mail.filter(({ id, from }) => !stopped.get(id)?.includes(from));
    const loops = new Set(mail.flatMap((group) => (moving.includes(group) ? [] : group.id)));
    const allowed = moving.filter((group) =>
      hasRingsLeft(this.rules.perHour, rings, inLastHour(bySender?.[senderOf(book, group)]).length),
    );
    const reasons = given([
      loops.size > 0 && loopNotice(loops.size),
      allowed.length < moving.length &&
        ours`The bell has rung ${this.rules.perHour} times within an hour. Mail is still stored, and it rings again later.`,
    ]);
    for (const reason of reasons) if (!this.#said.includes(reason)) this.caller.tell?.(reason);
    this.#said = reasons;
    return allowed;
  }

  /** Call it several times a second. It rings once a burst has paused. */
  look(): Ringing | undefined {
    const { database, store, settings } = this.session;
    const count = store.countMailToRing();
    const hasPaused = count === this.#lastCount || ++this.#looks >= MAX_LOOKS;
    this.#lastCount = count;
    const failures = this.#failures.count;
    if (count === 0 || !hasPaused || (failures > 0 && elapsedSince(this.#failures.at) < retryDelayMs(failures)))
      return undefined;
    this.#looks = 0;

    const mode = isPaused(settings.home) ? undefined : this.rules.mode();
    if (!mode) return undefined;

    const book = new AddressBook(this.session);
    const { account } = book;
    const due = () => {
      const reservedFor = reservations(account, this.caller.sessionPid);
      const waiting = waitingMail(book).filter(
        (group) => !reservedFor(group) && (mode !== 'work' || isFromInside(book, group)),
      );
      const ringing = waiting.flatMap((group) => {
        const words = group.alert === ALERT.rings && CHANNELS[group.kind].ringWords(book, group);
        return words ? { ...group, words } : [];
      });
      const mail = this.#allowed(book, ringing);
      const isLastUnanswered = waiting.some(({ alert }) => alert === ALERT.rung);
      const isTooSoon = isLastUnanswered && elapsedSince(account.fact('rings')?.at(-1)) < this.#gapMs;
      return mail.length > 0 && !isTooSoon ? { mail, isLastUnanswered } : undefined;
    };
    if (!due() || this.rules.mode(true) !== mode) return undefined;
    if (mode === 'work') noteSecretPaths(settings.home, [settings.identityPath, settings.passphraseFile ?? []].flat());
    // In one transaction, so that of several listeners only one rings for this mail.
    return database.transaction(() => {
      const { mail, isLastUnanswered } = due() ?? {};
      if (!mail) return undefined;
      this.#gapMs = isLastUnanswered ? Math.min(2 * this.#gapMs, LONGEST_GAP_MS) : UNANSWERED_GAP_MS;
      this.#failures = { count: 0, at: 0 };
      const ids = account.mail.markRung(mail);
      countRing(book, mail);
      const reachedNobody = () => {
        this.#failures = { count: failures + 1, at: Date.now() };
        tryTo(() => account.mail.ringAgain(ids));
      };
      return { ring: ringFor(mail), reachedNobody };
    });
  }
}

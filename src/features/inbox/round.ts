import limitTo from 'p-limit';
import { fingerprintOf } from '../../protocol/did.js';
import { joined, type Line, ours } from '../../protocol/line.js';
import { MINUTE_MS } from '../../protocol/time.js';
import { asFailure, ServiceFailure } from '../../service/failure.js';
import { isIdle, isStrangers } from '../conversations/invitations.js';
import type { NotFetched } from '../rooms/page.js';
import {
  type Followed,
  followedConversations,
  followedMailboxes,
  followedWatches,
  type InboxContext,
} from './followed.js';
import { dueNow, isScheduled, LONGEST_DELAY_MS, type Triage, triage } from './schedule.js';

const CONCURRENT_READS = 12;
/** After this long, what is left waits for the next call, so that the mail found so far is still delivered. */
const COLLECTING_MS = 15_000;

/** One call's visits to the rooms that the inbox follows. It fetches into the store, and delivers nothing. */
export class Round {
  /** By thread. */
  readonly notFetched = new Map<number, NotFetched>();
  readonly #failures = new Map<number, { label: Line; failure: ServiceFailure }>();
  readonly #visited = new Set<number>();
  #isRateLimited = false;
  #conversations: Triage = { followed: [], waiting: [] };
  /** Everything that is followed, most deserving of a long poll first. */
  places: Followed[] = [];

  constructor(private readonly context: InboxContext) {}

  #survey(): void {
    const { context } = this;
    this.#conversations = triage(context.vault ? context.account.conversations.all() : [], context.witness.book);
    this.places = [
      ...followedMailboxes(context),
      ...followedConversations(context, this.#conversations.followed),
      ...followedWatches(context),
    ];
  }

  async #visit(due: Followed[]): Promise<void> {
    const endsAt = performance.now() + COLLECTING_MS;
    const checked: Followed[] = [];
    await limitTo(CONCURRENT_READS).map(due, async (place) => {
      if (this.#isRateLimited || performance.now() > endsAt) return;
      this.#visited.add(place.id);
      const outcome = await place.collect().catch(asFailure);
      if (outcome instanceof ServiceFailure) {
        this.#failures.set(place.id, { label: place.label, failure: outcome });
        this.#isRateLimited ||= outcome.code === 'RATE_LIMITED';
      } else if (outcome) this.notFetched.set(place.thread, outcome);
      else if (place.kind === 'conversation') checked.push(place);
    });
    if (!isScheduled(this.#conversations.followed)) return;
    const { database, places } = this.context.account;
    database.ifPossible(() => {
      for (const place of checked) places.update(place, { checkedAt: Date.now() });
    });
  }

  /** Visits everything that is due or, after a wait, only the place that woke it. Then any conversation found on the way. */
  async collect(woken?: Followed): Promise<void> {
    this.#survey();
    const byId = new Map(this.places.map((place) => [place.id, place]));
    const rooms = this.places.filter(({ kind }) => kind !== 'conversation');
    const due = woken ? [woken] : [...rooms, ...dueNow(this.#conversations.followed)];
    await this.#visit(due.flatMap(({ id }) => byId.get(id) ?? []));

    this.#survey();
    const discovered = this.places.filter(({ id }) => !byId.has(id));
    if (discovered.length === 0) return;
    await this.#visit(discovered);
    this.#survey();
  }

  /** The places that are still worth waiting on. */
  get reachable(): Followed[] {
    return this.places.filter(({ id }) => !this.#failures.has(id));
  }

  /** The failure to report if nothing at all could be read. */
  get totalFailure(): ServiceFailure | undefined {
    return this.#failures.size === this.#visited.size ? [...this.#failures.values()][0]?.failure : undefined;
  }

  /** While strangers' conversations wait to be read: says so, and closes silent ones to give them a place. */
  #makeWay(): Line[] {
    const { followed, waiting } = this.#conversations;
    if (waiting.length === 0) return [];
    const { account, witness } = this.context;
    const abandoned = account.database.transaction(() =>
      followed.filter(({ room, id }) => {
        const now = account.conversations.inRoom(room);
        const wasRead = this.#visited.has(id) && !this.#failures.has(id);
        if (
          !now ||
          !wasRead ||
          !isStrangers(now, witness.book) ||
          !isIdle(now) ||
          account.mail.backlog(now.thread).items > 0
        )
          return false;
        account.places.remove(now);
        account.mail.removeRoom(now.thread, room);
        return true;
      }),
    );
    const newest = joined(
      waiting.slice(-3).map(({ peer }) => fingerprintOf(peer)),
      ', ',
    );
    return [
      ours`Conversations opened by strangers and not checked: ${waiting.length} (${newest}). Read one as room dm:<fingerprint>; answering it or adding the contact brings it here.`,
      ...(abandoned.length > 0
        ? [ours`Unanswered conversations closed after a silent week, to make way for those: ${abandoned.length}.`]
        : []),
    ];
  }

  /** Ends the round, and returns what the user should know of it. */
  finish(): Line[] {
    const failed = [...this.#failures.values()]
      .slice(0, 3)
      .map(({ label, failure }) => ours`${label} (${failure.code})`);
    const unvisited = this.places.filter(({ id }) => !this.#visited.has(id)).length;
    return [
      failed.length > 0 &&
        ours`Places that could not be read, and keep their cursors: ${this.#failures.size}, such as ${joined(failed, ', ')}. Try again.`,
      unvisited > 0 &&
        ours`Places not checked in this call: ${unvisited}. A quiet conversation is due every ${LONGEST_DELAY_MS / MINUTE_MS} min at most; reading its label checks it now.`,
      ...this.#makeWay(),
    ].filter((line) => typeof line === 'string');
  }
}

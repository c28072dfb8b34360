import { setTimeout as sleep } from 'node:timers/promises';
import { cancelled } from '../../protocol/errors.js';
import { elapsedSince, MINUTE_MS } from '../../protocol/time.js';
import { hasMoved } from '../rooms/await-arrival.js';
import type { Wait } from '../rooms/wait.js';
import type { Followed } from './followed.js';
import type { Round } from './round.js';
import { isDue, LONGEST_DELAY_MS, longestUncheckedFirst } from './schedule.js';

/** How often the store is asked whether another process has fetched something. */
const TICK_MS = 200;
const SURVEY_MS = 1000;
/** A conversation this lively gets a long poll before the mailbox does. */
const LIVELY_MS = 10 * MINUTE_MS;
const RETRY_MS = 5000;
/** The least time between two reads of one place, and the most where it has no long poll. */
const PACE = {
  conversation: { afterNews: 250, soonest: 3000, latest: LONGEST_DELAY_MS },
  team: { afterNews: 250, soonest: 2000, latest: 15_000 },
  mailbox: { afterNews: 1000, soonest: 2000, latest: 5000 },
  watch: { afterNews: 2000, soonest: 2000, latest: 15_000 },
};
/** So many new messages between two reads mean that the next read will find some too, without a long poll. */
const BUSY = 5;

/**
 * Keeps fetching into the store during a wait. The few long polls of the home go to the liveliest places, each of which
 * one process polls for all. The other places are read in turn, as the read budget allows.
 */
export class Vigil {
  readonly #running = new Map<number, AbortController | undefined>();
  readonly #restUntil = new Map<number, number>();
  /** Places that another call polls, and those that we poll or that need none. */
  readonly #covered = new Set<number>();
  readonly #busy = new Set<number>();
  #nextSurveyAt = 0;
  #wake = new AbortController();
  #fault?: { error: unknown };

  constructor(
    private readonly round: Round,
    private readonly wait: Wait,
  ) {}

  #isFree = ({ id }: Followed) => !this.#running.has(id) && performance.now() >= (this.#restUntil.get(id) ?? 0);

  #start({ id }: Followed, stop: AbortController | undefined, work: () => Promise<number>): void {
    this.#running.set(id, stop);
    work()
      .then(
        (restMs) => this.#restUntil.set(id, performance.now() + restMs),
        (error: unknown) => (this.#fault ??= stop?.signal.aborted ? undefined : { error }),
      )
      .finally(() => {
        this.#running.delete(id);
        this.#nextSurveyAt = 0;
        this.#wake.abort();
      });
  }

  /** Returns how long the place should rest. */
  async #fetch(place: Followed, expectsNews: boolean): Promise<number> {
    const { round } = this;
    // What the survey says of it may be as old as the long poll.
    if (expectsNews) round.refresh();
    const current = round.survey.all.find(({ id }) => id === place.id);
    if (!current || !(await round.visit(current))) return current ? RETRY_MS : 0;
    const arrived = (round.context.account.places.get(place.id)?.seq ?? 0) - place.seq;
    if (place.kind === 'watch' && arrived >= BUSY) this.#busy.add(place.id);
    else this.#busy.delete(place.id);
    return expectsNews && arrived === 0 ? RETRY_MS : PACE[place.kind].afterNews;
  }

  #poll(place: Followed): void {
    const { call, account } = this.round.context;
    const { store, meter } = call.session;
    const claim = store.polls.claim(`${account.id} ${place.id}`, meter.polls);
    if (claim !== 'full') this.#covered.add(place.id);
    if (typeof claim === 'string') return;
    const stop = new AbortController();
    this.#start(place, stop, async () => {
      try {
        if (this.#busy.has(place.id)) {
          // The claim is held through the rest too, so that other processes do not read the room in between.
          await sleep(await this.#fetch(place, false), undefined, { signal: stop.signal });
          return 0;
        }
        const startedAt = performance.now();
        if (await hasMoved(call.within(Infinity, stop.signal), place, this.wait.pollSeconds))
          return await this.#fetch(place, true);
        // The service had no slot for it after all, if it came back at once.
        return startedAt + RETRY_MS - performance.now();
      } finally {
        claim.release();
      }
    });
  }

  #mostDeserving(count: number): Followed[] {
    const { mailboxes, teams, conversations, watches, empty } = this.round.survey;
    const isLively = ({ activeAt }: Followed) => elapsedSince(activeAt) < LIVELY_MS;
    const newest = empty.filter(isLively).slice(-1);
    const recentFirst = watches.toSorted((a, b) => b.activeAt - a.activeAt);
    const ranked = [
      ...teams.filter(isLively),
      ...conversations.slice(0, count).filter(isLively),
      ...mailboxes.slice(0, 1),
      ...teams,
      ...newest,
      ...conversations.slice(0, count),
      ...recentFirst,
    ];
    return [...new Set(ranked)].slice(0, count);
  }

  async #plan(): Promise<void> {
    const { round } = this;
    const startedAt = performance.now();
    round.refresh();
    // With thousands of conversations a survey is slow, and so it is made less often.
    this.#nextSurveyAt = startedAt + Math.max(SURVEY_MS, 200 * (performance.now() - startedAt));
    const { call } = round.context;
    const { meter } = call.session;

    const chosen = this.#mostDeserving(Math.max(0, meter.polls - 1));
    for (const [id, stop] of this.#running) if (!chosen.some((place) => place.id === id)) stop?.abort();
    this.#covered.clear();
    if (!(await meter.allows(call, 'poll'))) return;
    for (const place of chosen) {
      if (this.#isFree(place)) this.#poll(place);
      else this.#covered.add(place.id);
    }

    const isWanted = (place: Followed) =>
      !this.#covered.has(place.id) &&
      this.#isFree(place) &&
      isDue(place, PACE[place.kind].soonest, PACE[place.kind].latest);
    const due = longestUncheckedFirst(round.survey.all.filter(isWanted));
    const next = due.find(({ kind }) => kind === 'mailbox') ?? due[0];
    const isVisiting = [...this.#running.values()].filter((stop) => !stop).length >= 2;
    if (!next || isVisiting || !(await meter.allows(call, next.kind === 'mailbox' ? 'check' : 'background'))) return;
    // Noted first, so that other waiting processes pass it by.
    const { database, places } = round.context.account;
    database.ifPossible(() => places.update(next, { checkedAt: Date.now() }));
    this.#start(next, undefined, () => this.#fetch(next, false));
  }

  /** Resolves when `isDone` holds or the wait is over. */
  async keep(isDone?: () => boolean): Promise<void> {
    const { signal } = this.round.context.call.caller;
    try {
      while (!this.wait.isOver && !isDone?.()) {
        if (signal?.aborted) throw cancelled();
        if (this.#fault) throw this.#fault.error;
        this.#wake = new AbortController();
        if (performance.now() >= this.#nextSurveyAt) await this.#plan();
        // With nothing to look for in the store, only the next survey is worth waking for.
        await sleep(Math.min(isDone ? TICK_MS : SURVEY_MS, this.wait.remainingMs), undefined, {
          signal: this.#wake.signal,
        }).catch(() => {});
      }
    } finally {
      for (const stop of this.#running.values()) stop?.abort();
    }
    this.round.refresh();
  }
}

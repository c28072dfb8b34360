import { setTimeout as sleep } from 'node:timers/promises';
import limitTo from 'p-limit';
import type { ReadKind } from '../core/read-meter.js';
import { cancelled } from '../protocol/errors.js';
import { hasMoved } from '../rooms/await-arrival.js';
import type { Wait } from '../rooms/wait.js';
import type { Followed, MailContext } from './channel.js';
import type { Scheduled, Tier } from './schedule.js';
import {
  chooseForPolls,
  liveliestFirst,
  nextToCheck,
  nextToRead,
  type Pace,
  paceAmong,
  STRANGERS_PER_CHECK,
} from './schedule.js';
import { Visits } from './visits.js';

const CONCURRENT_READS = 12;
/** After this long, what is left waits for the next check, so that the mail found so far is still delivered. */
const CHECKING_MS = 15_000;
/** How often a wait asks the store whether another process has fetched something, and how often it chooses what to read. */
const TICK_MS = 200;
const PLAN_MS = 1000;
const RETRY_MS = 5000;
/** So many new messages between two reads mean that the next read will find some too, without a long poll. */
const BUSY_ROOM = 5;
const FOCUSED_PACE = { afterNews: 250, soonest: 4000, latest: 4000 };

/**
 * Fetches into the store, and delivers nothing. During a wait, the few long polls of the home go to the liveliest rooms,
 * each of which one process polls for all. The others are read in turn, as the read budget allows.
 */
export class Scheduler {
  readonly visits: Visits;
  /** By cursor: what is under way, with a way to stop it if it is a long poll. */
  readonly #running = new Map<number, AbortController | undefined>();
  readonly #restUntil = new Map<number, number>();
  readonly #busyRooms = new Set<number>();
  #nextPlanAt = 0;
  #wake?: () => void;
  #fault?: { error: unknown };

  /** `afterNews` runs whenever a wait has stored something. */
  constructor(
    mail: MailContext,
    private readonly afterNews?: () => Promise<void>,
  ) {
    this.visits = new Visits(mail);
  }

  /** A caller who asks for one address may use all of the read budget. */
  async #mayRead(work: ReadKind): Promise<boolean> {
    const { call, focus } = this.visits.mail;
    return focus !== undefined || call.session.meter.allows(call, work);
  }

  #pace = (): ((room: Scheduled) => Pace) =>
    this.visits.mail.focus ? () => FOCUSED_PACE : paceAmong(this.visits.rooms);

  /** Reads each room that is due once, and then those that the mailbox has invited us to. */
  async check(strangers = STRANGERS_PER_CHECK): Promise<void> {
    const { visits } = this;
    visits.refresh();
    const [known, done] = [new Set(visits.rooms.map(({ id }) => id)), new Map<number, Tier>()];
    const endsAt = performance.now() + CHECKING_MS;
    for (let hasBudget = true; ; ) {
      const spoken = (tier: Tier) =>
        visits.rooms.filter((room) => room.tier === 'stranger' && done.get(room.id) === tier).length;
      const progress = {
        wasVisited: ({ id }: Followed) => done.has(id),
        isNew: ({ id }: Followed) => !known.has(id),
        strangers: strangers - spoken('stranger'),
        invitations: strangers - spoken('invitation'),
      };
      const { essential, optional } = visits.mail.focus
        ? { essential: visits.rooms.filter(({ id }) => !done.has(id)), optional: [] }
        : nextToCheck(visits.rooms, progress, Date.now());
      // Every check makes some progress.
      if (done.size + essential.length === 0) essential.push(...optional.splice(0, 1));
      const rooms: Followed[] = hasBudget ? [...essential, ...optional] : essential;
      if (rooms.length === 0) return;
      await limitTo(CONCURRENT_READS).map(rooms, async (room, index) => {
        if (index >= essential.length) {
          if (hasBudget && !(performance.now() < endsAt && (await this.#mayRead('check')))) hasBudget = false;
          if (!hasBudget) return;
        }
        done.set(room.id, room.tier);
        await visits.visit(room);
      });
      visits.markChecked(rooms.filter(({ id }) => done.has(id) && visits.wasFetched(id)));
      visits.refresh();
    }
  }

  /** `work` returns how long the room should rest. */
  #start({ id }: Followed, stop: AbortController | undefined, work: () => Promise<number>): void {
    this.#running.set(id, stop);
    work()
      .then(
        (restMs) => this.#restUntil.set(id, performance.now() + restMs),
        (error: unknown) => (this.#fault ??= stop?.signal.aborted ? undefined : { error }),
      )
      .finally(() => {
        this.#running.delete(id);
        this.#nextPlanAt = 0;
        this.#wake?.();
      });
  }

  async #read(room: Followed, expectsNews: boolean): Promise<number> {
    const { visits } = this;
    // The contacts may have changed during the long poll.
    if (expectsNews) visits.refresh();
    const current = visits.rooms.find(({ id }) => id === room.id);
    if (!current) return 0;
    visits.markChecked([current]);
    if (!(await visits.visit(current))) return RETRY_MS;
    const arrived = (visits.mail.account.cursors.get(room.id)?.seq ?? 0) - room.seq;
    if (room.tier === 'watch' && arrived >= BUSY_ROOM) this.#busyRooms.add(room.id);
    else this.#busyRooms.delete(room.id);
    if (arrived !== 0) await this.afterNews?.();
    return expectsNews && arrived === 0 ? RETRY_MS : this.#pace()(room).afterNews;
  }

  /** False if no slot is free, so that the room must be read in turn. */
  #poll(room: Followed, slots: number, wait: Wait): boolean {
    const { call, account } = this.visits.mail;
    const slot = call.session.store.takePollSlot(slots, `${account.id} ${room.id}`);
    if (typeof slot === 'string') return slot === 'taken';
    const stop = new AbortController();
    const poll = async () => {
      // The slot is held through the rest too, so that other processes do not read the room in between.
      if (this.#busyRooms.has(room.id)) return sleep(await this.#read(room, false), 0, { signal: stop.signal });
      const startedAt = performance.now();
      if (await hasMoved(call.within(Infinity, stop.signal), room, wait.pollSeconds)) return this.#read(room, true);
      // The service had no slot for it after all, if it came back at once.
      return startedAt + RETRY_MS - performance.now();
    };
    this.#start(room, stop, () => poll().finally(slot.release));
    return true;
  }

  async #plan(wait: Wait): Promise<void> {
    const { visits } = this;
    const [startedAt, { call, focus }] = [performance.now(), visits.mail];
    visits.refresh();
    // One long poll is left for a caller who asks for one address.
    const slots = Math.max(0, call.session.meter.polls - (focus ? 0 : 1));
    const focused = visits.rooms.filter(({ tier }) => tier !== 'mailbox');
    const chosen = focus
      ? liveliestFirst(focused, Date.now()).slice(0, 1)
      : chooseForPolls(visits.rooms, slots, Date.now());
    const restEnds = chosen.map(({ id }) => this.#restUntil.get(id) ?? 0).filter((at) => at > startedAt);
    // With thousands of conversations planning is slow, and so it is done less often, unless a long poll can start again.
    this.#nextPlanAt = Math.min(startedAt + Math.max(PLAN_MS, 200 * (performance.now() - startedAt)), ...restEnds);
    for (const [id, stop] of this.#running) if (!chosen.some((room) => room.id === id)) stop?.abort();
    if (!(await this.#mayRead('poll'))) return;
    const isFree = ({ id }: Followed) => !this.#running.has(id) && performance.now() >= (this.#restUntil.get(id) ?? 0);
    const unpolled = visits.rooms.filter((room) => isFree(room) && !chosen.includes(room));
    unpolled.push(...chosen.filter((room) => isFree(room) && !this.#poll(room, slots, wait)));
    const next = nextToRead(unpolled, Date.now(), this.#pace());
    const reading = [...this.#running.values()].filter((stop) => !stop).length;
    if (next && reading < 2 && (await this.#mayRead(next.tier === 'mailbox' ? 'check' : 'background')))
      this.#start(next, undefined, () => this.#read(next, false));
  }

  /** Keeps fetching until `isDone` holds or the wait is over. */
  async wait(wait: Wait, isDone?: () => boolean): Promise<void> {
    const { signal } = this.visits.mail.call.caller;
    const wake = () => this.#wake?.();
    signal?.addEventListener('abort', wake);
    try {
      while (!wait.isOver && !isDone?.()) {
        if (performance.now() >= this.#nextPlanAt) await this.#plan(wait);
        if (signal?.aborted) throw cancelled();
        if (this.#fault) throw this.#fault.error;
        let timer: NodeJS.Timeout | undefined;
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
          const untilPlan = Math.max(1, Math.ceil(this.#nextPlanAt - performance.now()));
          timer = setTimeout(resolve, Math.min(isDone ? TICK_MS : Infinity, untilPlan, wait.remainingMs));
        });
        clearTimeout(timer);
      }
    } finally {
      signal?.removeEventListener('abort', wake);
      for (const stop of this.#running.values()) stop?.abort();
    }
    this.visits.refresh();
  }
}

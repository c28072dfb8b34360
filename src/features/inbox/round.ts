import limitTo from 'p-limit';
import type { Call } from '../../core/call.js';
import type { Vault } from '../../outbox/index.js';
import { fingerprintOf } from '../../protocol/did.js';
import { joined, type Line, ours } from '../../protocol/line.js';
import { DAY_MS, elapsedSince, MINUTE_MS } from '../../protocol/time.js';
import { asFailure, ServiceFailure } from '../../service/failure.js';
import { closeAbandoned } from '../conversations/invitations.js';
import type { NotFetched } from '../rooms/page.js';
import { teamNotices } from '../teams/standing.js';
import { contextOf, type Followed, type InboxContext, type Survey, survey } from './followed.js';
import { FEW, isBehind, isDue, LONGEST_DELAY_MS, longestUncheckedFirst } from './schedule.js';

const CONCURRENT_READS = 12;
/** After this long, what is left waits for the next call, so that the mail found so far is still delivered. */
const COLLECTING_MS = 15_000;
/** The liveliest conversations are read on every check, like the mailbox, until they have been silent for a day. */
const ALWAYS_READ = 2;

/** One call's visits to the rooms that the inbox follows. It fetches into the store, and delivers nothing. */
export class Round {
  /** By thread. */
  readonly notFetched = new Map<number, NotFetched>();
  readonly #failures = new Map<number, { label: Line; failure: ServiceFailure }>();
  readonly #visited = new Set<number>();
  readonly #endsAt = performance.now() + COLLECTING_MS;
  #checked: Followed[] = [];
  context: InboxContext;
  survey: Survey;

  constructor(call: Call, vault: Vault | undefined) {
    this.context = contextOf(call, vault);
    this.survey = survey(this.context);
  }

  /** Takes in what this process and others have stored since the last look. */
  refresh(): void {
    const { call, vault, account } = this.context;
    const checked = this.#checked.splice(0);
    if (checked.length > 0)
      account.database.ifPossible(() => {
        for (const place of checked) account.places.update(place, { checkedAt: Date.now() });
      });
    this.context = contextOf(call, vault);
    this.survey = survey(this.context);
  }

  /** False if it failed. */
  async visit(place: Followed): Promise<boolean> {
    this.#visited.add(place.id);
    const outcome = await place.collect().catch(asFailure);
    if (outcome instanceof ServiceFailure) {
      this.#failures.set(place.id, { label: place.label, failure: outcome });
      this.context.call.caller.onOutage?.(outcome);
      return false;
    }
    this.#failures.delete(place.id);
    if (outcome) this.notFetched.set(place.thread, outcome);
    else this.notFetched.delete(place.thread);
    this.#checked.push(place);
    return !outcome;
  }

  /** `essential` places are read whatever is left of the read budget. False if any of the others had to be left out. */
  async #visitAll(essential: Followed[], optional: Followed[]): Promise<boolean> {
    const { call } = this.context;
    const isEssential = new Set(essential);
    let isStopped = false;
    await limitTo(CONCURRENT_READS).map([...essential, ...optional], async (place) => {
      if (!isEssential.has(place))
        isStopped ||= performance.now() > this.#endsAt || !(await call.session.meter.allows(call, 'check'));
      if (isEssential.has(place) || !isStopped) await this.visit(place);
    });
    this.refresh();
    return !isStopped;
  }

  #unvisited(places: Followed[]): Followed[] {
    const isFew = this.survey.conversations.length + this.survey.empty.length <= FEW;
    const isWanted = (place: Followed) => isFew || place.kind !== 'conversation' || isBehind(place) || isDue(place);
    const wanted = longestUncheckedFirst(places.filter((place) => !this.#visited.has(place.id) && isWanted(place)));
    // Where the budget does not reach them all, contacts come first.
    return wanted.sort((a, b) => Number(!a.isWithContact) - Number(!b.isWithContact));
  }

  /** Visits everything that is due, then the conversations that the mailbox has invited us to, contacts' first. */
  async collect(): Promise<void> {
    const { mailboxes, teams, conversations, watches } = this.survey;
    const liveliest = conversations.slice(0, ALWAYS_READ).filter(({ activeAt }) => elapsedSince(activeAt) < DAY_MS);
    const others = conversations.slice(liveliest.length);
    const essential = [...mailboxes, ...teams, ...liveliest];
    const optional = [...this.#unvisited(others), ...this.#unvisited(watches)];
    await this.#visitAll(essential.length > 0 ? essential : optional.splice(0, 1), optional);

    const known = new Set(conversations.map(({ id }) => id));
    const invited = this.survey.conversations.filter(({ id }) => !known.has(id));
    if (invited.length > 0) await this.#visitAll(invited, []);
    // Only as many at a time as there are places for, and on until those are filled by rooms that hold something.
    for (let hasBudget = true; hasBudget; ) {
      const next = this.#unvisited(this.survey.empty).slice(0, this.survey.triage.vacancies);
      hasBudget = next.length > 0 && (await this.#visitAll([], next));
    }
  }

  /** The failure to report if nothing at all could be read. */
  get totalFailure(): ServiceFailure | undefined {
    return this.#failures.size === this.#visited.size ? [...this.#failures.values()][0]?.failure : undefined;
  }

  hasFailed({ id }: Followed): boolean {
    return this.#failures.has(id);
  }

  /** Ends the round, and returns what the user should know of it. */
  finish(): Line[] {
    const { account, witness } = this.context;
    const { all, triage } = this.survey;
    const closed = closeAbandoned(
      account,
      witness.book,
      triage,
      (id) => this.#visited.has(id) && !this.#failures.has(id),
    );
    const failed = [...this.#failures.values()]
      .slice(0, 3)
      .map(({ label, failure }) => ours`${label} (${failure.code})`);
    const unvisited = all.filter((place) => !this.#visited.has(place.id));
    const overdue = unvisited.filter((place) => place.kind !== 'conversation' || isDue(place)).length;
    const newest = joined(
      triage.waiting.slice(-3).map(({ peer }) => fingerprintOf(peer)),
      ', ',
    );
    return [
      failed.length > 0 &&
        ours`Rooms that could not be read, and are read later from where they stood: ${this.#failures.size}, such as ${joined(failed, ', ')}. Try again.`,
      unvisited.length > 0 &&
        ours`Rooms not checked in this call: ${unvisited.length}${overdue > 0 ? ours`, ${overdue} of them due` : ''}. A quiet conversation is due every ${LONGEST_DELAY_MS / MINUTE_MS} min at most, as the read budget allows; reading its label checks it now.`,
      triage.waiting.length > 0 &&
        ours`Conversations opened by strangers and not checked: ${triage.waiting.length} (${newest}). Read one as room dm:<fingerprint>; answering it or adding the contact brings it here.`,
      ...teamNotices(account.teams.all()),
      closed > 0 &&
        ours`Unanswered conversations closed, as silent for a week or empty, to make way for others: ${closed}.`,
    ].filter((line) => typeof line === 'string');
  }
}

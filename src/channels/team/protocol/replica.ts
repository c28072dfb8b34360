// One home's copy of a team: its state and its entries. It does no I/O but through the shelf.

import { NO_COPY, TALK_LIFE_MS } from '../../../mail/resending.js';
import type { Did } from '../../../protocol/did.js';
import type { Line } from '../../../protocol/line.js';
import type { BoardTask } from './board.js';
import { boardWith, CLAIM_MS, holderOf, taskOf } from './board.js';
import { inTimeOrder, owedUntil, subjectOf, type TeamEntry, taskOfEntry } from './entry.js';
import type { Member, Roster } from './roster.js';
import { formerMemberOf, memberOf, rosterOf } from './roster.js';
import { Holdings } from './runs.js';
import type { Held, Shelf } from './shelf.js';
import type { Peer, TeamState } from './state.js';
import { serviceTime } from './state.js';

export type MembershipChange = 'joined' | 'removed' | 'left' | 'owner';

/** What the user should hear of. */
export type TeamNews =
  | { kind: 'message'; entries: TeamEntry[] }
  | { kind: MembershipChange; member: Member; by: Did }
  | { kind: 'never-whole'; at: number; by: Did }
  | { kind: 'contested'; task: Line; winner: Did }
  | { kind: 'given-up'; at: number; lacking: Member[] }
  | { kind: 'break' | 'task-moved' };

const URGENCY = [undefined, 'asked', 'news', 'urgent'];

export class Replica {
  readonly news: TeamNews[] = [];
  #held?: Map<string, Held>;
  #holdings?: Holdings<Held>;

  constructor(
    readonly state: TeamState,
    readonly me: Did,
    readonly shelf: Shelf,
    readonly localTime = Date.now(),
  ) {}

  get now(): number {
    return serviceTime(this.state, this.localTime);
  }

  /** With those that were owed until lately, since a peer's receipt may still count them. */
  get #byId(): Map<string, Held> {
    this.#held ??= new Map(this.shelf.owedAfter(this.now - TALK_LIFE_MS).map((held) => [held.id, held]));
    return this.#held;
  }

  get held(): Held[] {
    return [...this.#byId.values()];
  }

  get owed(): Held[] {
    const { now } = this;
    return this.held.filter((held) => owedUntil(held) > now);
  }

  get holdings(): Holdings<Held> {
    this.#holdings ??= new Holdings(this.held);
    return this.#holdings;
  }

  find(id: string): Held | undefined {
    return this.#byId.get(id);
  }

  update(held: Held, changes: Partial<Held>): void {
    this.shelf.update(Object.assign(held, changes));
  }

  peer(did: string): Peer {
    const peer = this.state.peers[did] ?? {};
    this.state.peers[did] = peer;
    return peer;
  }

  wantReceipt(why: NonNullable<TeamState['receiptDue']>): void {
    if (URGENCY.indexOf(why) > URGENCY.indexOf(this.state.receiptDue)) this.state.receiptDue = why;
  }

  /** Stores an entry, and what follows from it. False for a second copy. */
  keep(entry: TeamEntry): boolean {
    if (this.shelf.has(entry.id)) return false;
    const { id, by, stream, n, at, to, old } = entry;
    const subject = subjectOf(entry);
    const isOurMessage = by === this.me && stream === 'talk' && to.length > 1 && old === undefined;
    const held: Held = {
      id,
      by,
      stream,
      n,
      at,
      to,
      subject,
      copy: NO_COPY,
      copyTo: [],
      heldBy: [],
      reach: isOurMessage ? 'undelivered' : undefined,
    };
    this.#byId.set(id, held);
    this.#holdings = undefined;
    this.shelf.add(entry, held);
    const task = taskOfEntry(entry);
    if (stream === 'roster') this.refreshRoster(entry);
    else if (task) this.#afterTaskEntry(task, entry);
    else if (stream === 'talk') this.#afterPart(subject, entry);
    return true;
  }

  #afterPart(subject: string, entry: TeamEntry): void {
    const { by, at, to, message, part } = entry;
    const all = part.count > 1 ? this.shelf.about(subject) : [entry];
    const parts = new Map(
      all.filter((each) => each.part.digest === part.digest).map((each) => [each.part.index, each]),
    );
    if (parts.size < part.count) {
      this.state.partial[subject] = { by, at, to, message, digest: part.digest, held: parts.size, count: part.count };
      return;
    }
    delete this.state.partial[subject];
    this.news.push({ kind: 'message', entries: inTimeOrder([...parts.values()]) });
  }

  refreshTask(id: Line): BoardTask | undefined {
    const { state } = this;
    const old = state.old?.tasks.find((task) => task.id === id);
    const task = taskOf(id, this.shelf.about(id), (did) => memberOf(state.roster, did) !== undefined, old);
    if (task) state.tasks = boardWith(state.tasks, [task]);
    return task;
  }

  #afterTaskEntry(id: Line, entry: TeamEntry): void {
    const { state, me, now } = this;
    const { event, by, stream, at } = entry;
    const before = state.tasks.find((task) => task.id === id);
    const [rival, task] = [before && holderOf(before, now), this.refreshTask(id)];
    const winner = task && holderOf(task, now);
    if (stream === 'board') this.news.push({ kind: 'message', entries: [entry] });
    else delete state.bids[id];
    const isRenewal = event?.type === 'claim' && event.of !== undefined;
    if (!isRenewal) this.news.push({ kind: 'task-moved' });
    const isContest = event?.type === 'claim' && rival && rival !== by && at + CLAIM_MS > now;
    if (isContest && winner && (rival === me || by === me)) this.news.push({ kind: 'contested', task: id, winner });
  }

  /** A change is announced only if it has a `cause`. */
  refreshRoster(cause?: Pick<TeamEntry, 'by' | 'at'>): void {
    const { state, me } = this;
    const [before, after] = [state.roster, rosterOf(state.founder, state.base, this.shelf.about('roster'))];
    state.roster = after;
    const gone = before.members.filter(({ did }) => !memberOf(after, did));
    const removals = ({ former }: Roster) =>
      former.flatMap(({ removal }) => (removal?.hasLeft === false ? removal.id : []));
    if (gone.length > 0) state.removalSeenAt = this.localTime;
    // Whoever was removed may have kept a spare one.
    if (removals(after).some((id) => !removals(before).includes(id)) || after.owner !== me) state.codes = [];
    state.applicants = state.applicants.filter(
      ({ did }) => after.owner === me && !memberOf(after, did) && !gone.some((member) => member.did === did),
    );
    for (const { id, claim } of state.tasks)
      if (claim && gone.some(({ did }) => did === claim.by)) this.refreshTask(id);

    if (cause) this.#announce(before, gone, cause);
  }

  #announce(before: Roster, gone: Member[], { by, at }: Pick<TeamEntry, 'by' | 'at'>): void {
    const { state, me } = this;
    const { roster } = state;
    const [was, is] = [memberOf(before, me), memberOf(roster, me)];
    // A newcomer is not told of what happened before its time.
    if (!was && is) state.newsFrom = Math.max(state.newsFrom, at);
    if (at < state.newsFrom) return;
    const tell = (kind: MembershipChange, member: Member) => {
      const isOurOwnFounding = by === me && !was;
      if (!isOurOwnFounding && ((was && is) || member.did === me)) this.news.push({ kind, member, by });
    };
    for (const member of roster.members) if (!memberOf(before, member.did)) tell('joined', member);
    for (const member of gone) tell(formerMemberOf(roster, member.did)?.removal?.hasLeft ? 'left' : 'removed', member);
    const owner = roster.owner !== before.owner && memberOf(roster, roster.owner);
    if (owner) tell('owner', owner);
  }
}

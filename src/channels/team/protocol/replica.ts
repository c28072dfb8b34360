// One home's copy of a team: its state and its entries. It does no I/O but through the shelf.

import { LATE_ARRIVAL_MS, NO_COPY, TALK_LIFE_MS } from '../../../mail/resending.js';
import type { Did } from '../../../protocol/did.js';
import type { Line } from '../../../protocol/line.js';
import type { BoardTask } from './board.js';
import { boardWith, CLAIM_MS, holderOf, KEPT_DONE, taskOf } from './board.js';
import type { DocumentVersion } from './documents.js';
import { isTooFarBehind, losersAmong, versionOf, withVersion } from './documents.js';
import { FOR_EVER, inTimeOrder, owedUntil, subjectOf, type TeamEntry, taskOfEntry } from './entry.js';
import { isTaskId } from './formats.js';
import { HeldEntries } from './held.js';
import type { Member, Roster } from './roster.js';
import { formerMemberOf, isStillIn, memberOf, rosterOf } from './roster.js';
import type { Holdings } from './runs.js';
import type { Held, Shelf } from './shelf.js';
import type { Peer, TeamState } from './state.js';
import { isBeforeJoining, serviceTime, voidCodesMadeBefore } from './state.js';
import type { TaskNews } from './task-news.js';
import { isFreshFor, isProgress, newlyReady, newsOfEntry } from './task-news.js';

export type MembershipChange = 'joined' | 'removed' | 'left' | 'owner';

/** What the user should hear of. */
export type TeamNews =
  | { kind: 'message'; entries: TeamEntry[] }
  | { kind: MembershipChange; member: Member; by: Did }
  | TaskNews
  | { kind: 'document'; what: 'written' | 'crossed'; version: DocumentVersion }
  | { kind: 'never-whole'; at: number; by: Did }
  | { kind: 'contested'; task: Line; winner: Did }
  | { kind: 'given-up'; at: number; lacking: Member[] }
  | { kind: 'break' | 'task-moved' };

const URGENCY = [undefined, 'asked', 'news', 'urgent'];

export class Replica {
  readonly news: TeamNews[] = [];
  readonly entries: HeldEntries;
  #lasting?: Set<string>;

  constructor(
    readonly state: TeamState,
    readonly me: Did,
    readonly shelf: Shelf,
    readonly localTime = Date.now(),
    /** Those of an earlier replica, if the shelf has not changed since. */
    entries?: HeldEntries,
  ) {
    this.entries = entries?.canBeHandedOn(localTime)
      ? entries
      : new HeldEntries(
          () => [
            ...shelf.owedAfter(this.now - TALK_LIFE_MS),
            ...[...this.#lastingSubjects].flatMap((subject) => shelf.heldAbout(subject)),
          ],
          localTime,
        );
  }

  get now(): number {
    return serviceTime(this.state, this.localTime);
  }

  /** The subjects of the documents and of the listed tasks' files, which are owed for as long as they are that. */
  get #lastingSubjects(): Set<string> {
    const { documents, tasks, partial } = this.state;
    this.#lasting ??= new Set([
      ...documents.map(({ subject }) => subject),
      ...tasks.flatMap(({ file }) => file?.subject ?? []),
      ...Object.keys(partial).filter((subject) => partial[subject]?.isDocument),
    ]);
    return this.#lasting;
  }

  owedUntil(held: Held): number {
    return held.stream !== 'talk' && this.#lastingSubjects.has(held.subject) ? FOR_EVER : owedUntil(held);
  }

  /** Until when receipts show it. */
  listedUntil(held: Held): number {
    return this.owedUntil(held) + (held.stream === 'talk' ? LATE_ARRIVAL_MS : 0);
  }

  get held(): Held[] {
    return this.entries.list();
  }

  get owed(): Held[] {
    const { now } = this;
    return this.held.filter((held) => this.owedUntil(held) > now);
  }

  get holdings(): Holdings<Held> {
    return this.entries.holdings;
  }

  find(id: string): Held | undefined {
    return this.entries.find(id);
  }

  update(held: Held, changes: Partial<Held>): void {
    this.entries.isChanged = true;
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
    this.entries.add(held);
    this.shelf.add(entry, held);
    const task = taskOfEntry(entry);
    if (stream === 'roster') this.refreshRoster(entry);
    else if (task) this.#afterTaskEntry(task, entry);
    else if (stream === 'talk' || stream === 'document') this.#afterPart(subject, entry);
    this.#lasting = undefined;
    return true;
  }

  /** Undefined while parts are missing. They are counted, and opened only once they may be all. */
  #wholeWith(subject: string, entry: TeamEntry): TeamEntry[] | undefined {
    const { partial } = this.state;
    const [{ digest, count }, counted] = [entry.part, partial[subject]];
    if (counted?.digest === digest && ++counted.held < count) return undefined;
    const all = count > 1 ? this.shelf.about(subject).filter(({ part }) => part.digest === digest) : [entry];
    // Of two entries with the same part, the earlier counts.
    const parts = new Map(
      inTimeOrder(all)
        .reverse()
        .map((each) => [each.part.index, each]),
    );
    delete partial[subject];
    if (parts.size >= count) return inTimeOrder([...parts.values()]);
    // A document may be old, and is waited for from when its parts began to come.
    const since = entry.stream === 'document' ? { at: this.now, isDocument: true } : { at: entry.at };
    partial[subject] = { by: entry.by, digest, held: parts.size, count, ...since };
    return undefined;
  }

  #afterPart(subject: string, entry: TeamEntry): void {
    const entries = this.#wholeWith(subject, entry);
    if (entries && entry.stream === 'talk') this.news.push({ kind: 'message', entries });
    const version = entries && entry.stream === 'document' && versionOf(entries);
    if (!version) return;
    const before = this.state.documents;
    this.state.documents = withVersion(before, version);
    const [lostBefore, losers] = [losersAmong(before), losersAmong(this.state.documents)];
    const isNew = !before.some(({ id }) => id === version.id);
    if (isNew && this.state.documents.includes(version) && !losers.includes(version))
      this.news.push({ kind: 'document', what: 'written', version });
    const isForUs = entry.to.includes(memberOf(this.state.roster, this.me)?.tag ?? '');
    if (isNew && isForUs && isTooFarBehind(before, version))
      this.news.push({ kind: 'document', what: 'crossed', version });
    for (const loser of losers.filter((each) => !lostBefore.some(({ id }) => id === each.id)))
      this.news.push({ kind: 'document', what: 'crossed', version: loser });
  }

  /** Also one that has left the board. */
  taskWithId(id: Line): BoardTask | undefined {
    const { old, roster } = this.state;
    const earlier = old?.tasks.find((task) => task.id === id);
    return taskOf(id, this.shelf.about(id), (did, at) => isStillIn(roster, did, at), earlier);
  }

  /** With `others`, which may be due to come back to the board along with it. */
  refreshTask(id: Line, others: Line[] = []): BoardTask | undefined {
    const task = this.taskWithId(id);
    const missing = [...(task?.after ?? []), ...others].filter(
      (other) => !this.state.tasks.some((each) => each.id === other),
    );
    if (task)
      this.state.tasks = boardWith(this.state.tasks, [
        task,
        ...missing.flatMap((other) => this.taskWithId(other) ?? []),
      ]);
    return task;
  }

  /** Enough of them to hold the newest that have ended. */
  #tasksLatelyMoved(): Line[] {
    const moves = inTimeOrder(this.held.filter(({ stream }) => stream === 'board')).reverse();
    return [...new Set(moves.map(({ subject }) => subject))]
      .slice(0, this.state.tasks.length + KEPT_DONE)
      .filter(isTaskId);
  }

  #afterTaskEntry(id: Line, entry: TeamEntry): void {
    const { state, me, now } = this;
    const { event, by, stream, at } = entry;
    const board = state.tasks;
    const before = board.find((task) => task.id === id);
    const rival = before && holderOf(before, now);
    // A task that is reopened leaves a place among those that have ended.
    const task = this.refreshTask(id, before?.done && event && 'round' in event ? this.#tasksLatelyMoved() : []);
    const winner = task && holderOf(task, now);
    if (stream === 'board') this.news.push({ kind: 'message', entries: [entry] });
    else delete state.bids[id];
    if (before && by !== me && isFreshFor(state, me, now, entry))
      this.news.push(...newsOfEntry(board, state.tasks, me, entry));
    if (isProgress(board, entry, before)) this.news.push({ kind: 'task-moved' });
    const isContest = event?.type === 'claim' && rival && rival !== by && at + CLAIM_MS > now;
    if (isContest && winner && (rival === me || by === me)) this.news.push({ kind: 'contested', task: id, winner });
  }

  /** A change is announced only if it has a `cause`. */
  refreshRoster(cause?: Pick<TeamEntry, 'id' | 'by' | 'at' | 'event'>): void {
    const { state, me } = this;
    const before = state.roster;
    const after = rosterOf(state.founder, state.base, this.shelf.about('roster'), state.noteDate);
    state.roster = after;
    const gone = before.members.filter(({ did }) => !memberOf(after, did));
    const removals = ({ former }: Roster) =>
      former.flatMap(({ removal }) => (removal?.hasLeft === false ? removal : []));
    if (gone.length > 0) state.removalSeenAt = this.localTime;
    if (after.owner !== me) voidCodesMadeBefore(state, Infinity);
    if (cause?.event?.type === 'revoke' && cause.by === me) voidCodesMadeBefore(state, cause.at);
    // Whoever was removed may have kept a spare code, and used it already.
    const known = removals(before).map(({ id }) => id);
    for (const { id, at } of removals(after)) if (!known.includes(id)) voidCodesMadeBefore(state, at);
    state.applicants = state.applicants.filter(
      ({ did }) => !memberOf(after, did) && !gone.some((member) => member.did === did),
    );
    // Claims and assignments last only as long as their members.
    const board = state.tasks;
    for (const { id } of board) this.refreshTask(id);

    if (cause) this.#announce(before, gone, cause);
    if (cause && gone.length > 0 && memberOf(after, me)) this.news.push(...newlyReady(board, state.tasks, me, cause));
  }

  #announce(before: Roster, gone: Member[], { by, at }: Pick<TeamEntry, 'by' | 'at'>): void {
    const { state, me } = this;
    const { roster } = state;
    const [was, is] = [memberOf(before, me), memberOf(roster, me)];
    // A newcomer is not told of what happened before its time.
    if (!was && is) state.newsFrom = Math.max(state.newsFrom, at);
    const isOurEnd = was && !is;
    if ((at < state.newsFrom && !isOurEnd) || isBeforeJoining(state, at)) return;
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

// How a receipt says what a home holds: as runs of each author's consecutive entries.

import { fingerprintOf } from '../../../protocol/did.js';
import type { TeamEntry } from './entry.js';
import type { HeldRun } from './formats.js';

/** So that a receipt fits a line for a full team. Entries beyond them look lacking, and are at worst posted again. */
const MAX_RUNS = 150;

type Counted = Pick<TeamEntry, 'id' | 'by' | 'stream' | 'n'>;

/** It shows a number that was used twice, as by a home that was restored from a backup. */
const digestOf = (entries: Counted[]) =>
  entries.reduce((sum, { id }) => (sum + Number.parseInt(id.slice(0, 8), 16)) % 2 ** 32, 0);

const usesNumberTwice = (entries: Counted[]) => entries.some(({ n }, index) => n === entries[index - 1]?.n);

/** A home's entries by author and stream, each list in order. */
export class Holdings<T extends Counted> {
  readonly #lists = new Map<string, T[]>();

  constructor(entries: T[]) {
    const byAuthor = new Map<string, T[]>();
    for (const entry of entries) {
      const key = `${entry.by} ${entry.stream}`;
      if (!byAuthor.get(key)?.push(entry)) byAuthor.set(key, [entry]);
    }
    for (const list of byAuthor.values()) {
      const [first] = list.sort((a, b) => a.n - b.n);
      if (first) this.#lists.set(`${fingerprintOf(first.by)} ${first.stream}`, list);
    }
  }

  within([author, stream, from, to]: HeldRun): T[] {
    return (this.#lists.get(`${author} ${stream}`) ?? []).filter(({ n }) => n >= from && n <= to);
  }

  /** The roster's come first. */
  runs(isUnread: (entry: T) => boolean = () => false): HeldRun[] {
    const stretches: T[][] = [];
    for (const list of this.#lists.values())
      for (const [index, entry] of list.entries())
        if (entry.n > (list[index - 1]?.n ?? -Infinity) + 1) stretches.push([entry]);
        else stretches.at(-1)?.push(entry);
    const rank = (stretch: T[]) => (stretch[0]?.stream === 'roster' ? 2 ** 40 : 0) + stretch.length;
    return stretches
      .sort((a, b) => rank(b) - rank(a))
      .slice(0, MAX_RUNS)
      .flatMap((stretch): HeldRun[] => {
        const [first, last] = [stretch[0], stretch.at(-1)];
        if (!first || !last) return [];
        const readTo = Math.max(0, (stretch.find(isUnread)?.n ?? last.n + 1) - 1);
        return [[fingerprintOf(first.by), first.stream, first.n, last.n, stretch.length, digestOf(stretch), readTo]];
      });
  }

  /** Whether the run has an entry that we lack. */
  lacks(run: HeldRun): boolean {
    const [ours, [, , from, to, count, digest]] = [this.within(run), run];
    const hasEachNumber = new Set(ours.map(({ n }) => n)).size > to - from;
    return !hasEachNumber || (count >= ours.length && digest !== digestOf(ours));
  }

  /**
   * What a receipt says of each entry that it does not lack. `unsure`: it has more there than we do, so its digest
   * cannot be checked until we have those. With a number used twice we do not wait for that, since it may be holding
   * what the entry that it lacks has replaced. `couldHold` leaves out what was not meant for its sender.
   */
  compare(runs: HeldRun[], couldHold: (entry: T) => boolean): Map<string, 'held' | 'read' | 'unsure'> {
    const found = new Map<string, 'held' | 'read' | 'unsure'>();
    for (const run of runs) {
      const [all, [, , , , count, digest, readTo]] = [this.within(run), run];
      const meant = digestOf(all) === digest ? all : all.filter(couldHold);
      if (digestOf(meant) === digest) for (const { id, n } of meant) found.set(id, n <= readTo ? 'read' : 'held');
      else if (meant.length < count && !usesNumberTwice(meant)) for (const { id } of all) found.set(id, 'unsure');
    }
    return found;
  }
}

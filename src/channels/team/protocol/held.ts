import { HOUR_MS } from '../../../protocol/time.js';
import { Holdings } from './runs.js';
import type { Held } from './shelf.js';

/**
 * The entries that are owed, with those that were until lately, since a peer's receipt may still count them. Files make
 * them thousands, so they are loaded only when needed, and one replica can hand them on to the next.
 */
export class HeldEntries {
  /** Whether any has been added or changed since this was last set to false. */
  isChanged = false;
  #source: Map<string, Held> | (() => Held[]);
  #holdings?: Holdings<Held>;

  constructor(
    load: () => Held[],
    private readonly madeAt: number,
  ) {
    this.#source = load;
  }

  /** After a while they are loaded afresh, which drops those that nobody counts any more. */
  canBeHandedOn(localTime: number): boolean {
    return !this.isChanged && Math.abs(localTime - this.madeAt) < HOUR_MS;
  }

  get #all(): Map<string, Held> {
    if (typeof this.#source === 'function') this.#source = new Map(this.#source().map((held) => [held.id, held]));
    return this.#source;
  }

  list(): Held[] {
    return [...this.#all.values()];
  }

  find(id: string): Held | undefined {
    return this.#all.get(id);
  }

  get holdings(): Holdings<Held> {
    this.#holdings ??= new Holdings(this.list());
    return this.#holdings;
  }

  add(held: Held): void {
    this.isChanged = true;
    this.#all.set(held.id, held);
    this.#holdings = undefined;
  }
}

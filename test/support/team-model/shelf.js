/** A shelf in memory. `hidden` has the subjects that the agent has yet to be shown. */
export class MemoryShelf {
  #entries = new Map();
  #held = [];
  #subjects = new Map();
  #highest = new Map();
  hidden = new Set();

  constructor(owedUntil) {
    this.owedUntil = owedUntil;
  }

  has(id) {
    return this.#entries.has(id);
  }

  add(entry, held) {
    this.#entries.set(entry.id, entry);
    this.#held.push(held);
    this.#subjects.set(held.subject, [...this.about(held.subject), entry]);
    this.#highest.set(entry.by + entry.stream, Math.max(entry.n, this.highest(entry.by, entry.stream)));
  }

  /** The replica changes the very objects that are kept here. */
  update() {}

  owedAfter(time) {
    return this.#held.filter((held) => this.owedUntil(held) > time);
  }

  heldAbout(subject) {
    return this.#held.filter((held) => held.subject === subject);
  }

  open(id) {
    return this.#entries.get(id);
  }

  about(subject) {
    return this.#subjects.get(subject) ?? [];
  }

  highest(by, stream) {
    return this.#highest.get(by + stream) ?? 0;
  }

  unread() {
    return this.hidden;
  }

  copy() {
    const copy = new MemoryShelf(this.owedUntil);
    for (const held of this.#held) copy.add(this.open(held.id), { ...held });
    return copy;
  }
}

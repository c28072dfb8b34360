// Sees all that happens, and reports what must never: a leak, a message shown twice, a task that reopens by itself,
// or a liar who rules.

/** A removal means nothing to a home that has missed a handover on the way to its author. */
const knows = ({ shelf }, { id, handovers }) => [id, ...handovers].every((each) => shelf.has(each));

export class Witness {
  /** Each has `lifted` once an admission has named it. */
  #removals = [];
  /** By entry id, the removals that were made before it, each with the sender's excuse for not heeding it. */
  #written = new Map();
  #leaks = new Set();

  constructor(world) {
    this.world = world;
  }

  #hiddenBy(home) {
    const unknown = this.#removals.filter((removal) => !removal.lifted && !knows(home, removal));
    return unknown.map((removal) => [removal.id, this.#excuse(home, removal)]);
  }

  /** Why this home may not know of a removal and still not be in doubt. */
  #excuse(home, removal) {
    if (knows(home, removal)) return undefined;
    if (home === removal.home) return 'a removal that was killed before it reported';
    const { owner } = home.state.roster;
    // A copy that has missed a removal may even hand the team over to the one removed.
    if (owner === home.did ? home.isCopy || removal.home.isCopy : owner === removal.did && removal.home.isCopy)
      return "an owner's backup or second computer";
    return home.misled.get(removal.id) ?? (removal.wasRolledBack ? 'a rollback' : undefined);
  }

  wrote(home, { id, event, stream }, replica) {
    if (home.person.lies) return;
    if (event?.type === 'admit')
      for (const removal of this.#removals) removal.lifted ||= event.after.includes(removal.id);
    if (event?.type === 'remove') {
      const handovers = home.shelf
        .about('roster')
        .filter((each) => each.event?.type === 'handover' && !this.world.personOf(each.by).lies);
      this.#removals.push({ id, home, did: event.did, handovers: handovers.map((each) => each.id) });
      this.world.count('removals');
    }
    if (event?.type === 'handover') this.reassured(home, { misleads: this.#hiddenBy(home) });
    if (stream === 'roster') return;
    const isApproved = home.state.approved !== undefined && home.core.causeOfDoubt(replica) !== undefined;
    const excuseFor = (removal) => (isApproved && !knows(home, removal) ? 'an approval' : this.#excuse(home, removal));
    this.#written.set(id, new Map(this.#removals.map((removal) => [removal, excuseFor(removal)])));
  }

  /** Returns the removals that the line's receipt hides, each with its excuse. */
  posted(home, line, keys) {
    const { world } = this;
    if (home.person.lies) return [];
    for (const { id, to, by } of line.entries)
      for (const [removal, excuse] of this.#written.get(id) ?? []) {
        const reader = world.personOf(removal.did);
        if (removal.lifted || [home.did, by].includes(reader.did) || !keys.includes(reader.x25519)) continue;
        // A former owner's stale home may have removed the one who owns the team now.
        if (home.shelf.has(removal.id) && home.state.roster.owner === removal.did) continue;
        const wasNamed = to.includes(home.core.memberOf(home.state.roster, removal.did)?.tag);
        const why = (wasNamed && !knows(home, removal) && excuse) || this.#excuse(home, removal);
        if (!why) world.problem('leak', `${home.person.name} posts ${id} to ${reader.name}, removed by ${removal.id}`);
        else if (!this.#leaks.has(id)) world.count(`entries read by a removed member after ${why}`);
        this.#leaks.add(id);
      }
    return this.#hiddenBy(home);
  }

  /** An owner who is misled misleads those whose doubt it lifts. */
  reassured(home, { misleads }) {
    for (const [id, excuse] of misleads) if (excuse) home.misled.set(id, excuse);
  }

  rolledBack(records) {
    const ids = records.flatMap(({ line }) => line?.entries ?? []).map(({ id }) => id);
    for (const removal of this.#removals) removal.wasRolledBack ||= ids.includes(removal.id);
  }

  saved(home, news) {
    if (home.person.lies) return;
    for (const { kind, entries } of news) {
      if (kind === 'break') this.world.count('breaks');
      if (kind !== 'message') continue;
      const key = messageKey(entries[0]);
      if (home.shown.has(key)) this.world.problem('shown twice', `${home.person.name}: ${key}`);
      home.shown.add(key);
      if (entries[0].by !== home.did) home.shelf.hidden.add(home.core.subjectOf(entries[0]));
    }
    const { owner, members } = home.state.roster;
    const rulers = [owner, ...members.flatMap(({ admission }) => home.shelf.open(admission)?.by ?? [])];
    if (rulers.some((did) => this.world.personOf(did).lies)) this.world.problem('usurped', home.person.name);
    for (const { id, done, round } of home.state.tasks)
      if (done) home.finished.add(`${id}${round}`);
      else if (home.finished.has(`${id}${round}`)) this.world.problem('reopened', `${home.person.name}: ${id}`);
  }
}

export const messageKey = ({ by, message, part }) => `${by.slice(-6)}:${message}:${part.digest}`;

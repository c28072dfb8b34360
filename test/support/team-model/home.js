// One computer. It drives the protocol as sync.ts, post.ts, tend.ts and speak.ts in src/channels/team do.
import { bytesOf } from './room.js';
import { MemoryShelf } from './shelf.js';

export class Killed extends Error {}

export class Home {
  cursor = { seq: 0 };
  drafts = [];
  /** The messages that it has shown, the tasks that it has seen finished, and why it may miss a removal unawares. */
  shown = new Set();
  finished = new Set();
  misled = new Map();
  awayUntil = 0;
  readOnlyUntil = 0;
  linesUntilKill = Infinity;
  #replica;
  #loadedAt;
  #farewellRecord;

  constructor(world, person, state) {
    Object.assign(this, { world, person, state, core: world.core, did: person.did });
    this.shelf = new MemoryShelf(this.core.owedUntil);
    this.skew = world.chance(0.2) ? Math.round((world.random() - 0.5) * 14_400_000) : 0;
    state.home = world.hex(8);
  }

  copy() {
    const { cursor, skew } = this;
    return Object.assign(new Home(this.world, this.person, structuredClone(this.state)), {
      cursor,
      skew,
      shelf: this.shelf.copy(),
      shown: new Set(this.shown),
      finished: new Set(this.finished),
      misled: new Map(this.misled),
    });
  }

  /** One serves for a minute, since loading it is most of the work. */
  get replica() {
    const localTime = this.world.now + this.skew;
    if (!(localTime - this.#loadedAt < 60_000)) {
      this.#replica = new this.core.Replica(this.state, this.did, this.shelf);
      this.#loadedAt = localTime;
    }
    return Object.assign(this.#replica, { localTime });
  }

  get isMember() {
    return !this.state.ended && !this.state.joining && this.core.memberOf(this.state.roster, this.did) !== undefined;
  }

  get isOwner() {
    return this.isMember && this.state.roster.owner === this.did;
  }

  get canWrite() {
    return this.world.now >= this.readOnlyUntil;
  }

  /** One transaction. */
  change(work) {
    const { replica } = this;
    work(replica);
    this.core.settle(replica, true);
    this.world.witness.saved(this, replica.news.splice(0));
  }

  /** `before` and `after` run in the same transaction, which saves the model time. */
  sync(before, after) {
    const { core, state, world } = this;
    const { start, startedOver, records, isCut, isLost } = world.room.feed(this.cursor);
    if (records.length === 0 && !isLost) return;
    this.change((replica) => {
      before?.(replica);
      if (isLost) core.noteRoomLost(replica);
      if (startedOver) core.noteBreak(replica);
      if (records[0]?.seq > start + 1) {
        core.noteBreak(replica);
        state.room.lines = 0;
      }
      for (const record of records) {
        const line = record.keys.includes(this.person.x25519) ? record.line : undefined;
        const wasInDoubt = line?.receipt && record.misleads.length > 0 && core.causeOfDoubt(replica);
        core.takeRecord(replica, { ...record, followsCut: isCut && record.seq === start + 1 }, line);
        if (wasInDoubt && line.from === state.roster.owner) world.witness.reassured(this, record);
      }
      after?.(replica);
    });
    this.cursor = records.at(-1) ?? (startedOver ? { seq: 0 } : this.cursor);
  }

  post(posting, onLanded) {
    const { core, world, person } = this;
    const line = { ...posting.line, from: this.did, key: person.x25519 };
    const keys = [...new Set([person.x25519, ...posting.keys])];
    const record = world.append({
      line,
      keys,
      remover: core.removesSomeone(line) ? this.did : undefined,
      bytes: bytesOf(line, keys),
      misleads: world.witness.posted(this, line, keys),
    });
    if (--this.linesUntilKill <= 0) throw new Killed();
    this.sync(
      (replica) => {
        core.noteClock(this.state, record.time, world.now + this.skew, world.now + this.skew);
        core.afterPosting(replica, { line });
      },
      (replica) => {
        if (!line.entries.every(({ id }) => this.shelf.has(id))) core.takeEntries(replica, line);
        onLanded?.(replica, record.seq);
      },
    );
  }

  sign(replica, fields, part) {
    const entry = this.core.parseEntry({ by: this.did, json: this.core.composeEntry(replica, fields, part), sig: '' });
    this.world.witness.wrote(this, entry, replica);
    return entry;
  }

  admit() {
    const { core, world } = this;
    this.change((replica) => {
      const keep = (event) => {
        const [part] = core.splitContent({ text: '', event });
        replica.keep(this.sign(replica, { stream: 'roster', message: world.hex(12) }, part));
        world.count(event.type === 'admit' ? 'admissions' : 'rosters written anew');
      };
      core.admitMembers(replica, keep, () => world.hex(8));
    });
  }

  tend() {
    const { core, world } = this;
    if (core.areAdmissionsDue(this.replica)) this.admit();
    const visit = new core.TeamVisit();
    for (;;) {
      const posting = visit.next(this.replica);
      if (!posting) return;
      if (posting.serves.length > 0) world.count('lines posted again');
      this.post(posting, (replica, seq) =>
        visit.after(replica, posting, seq, core.oldestIn(world.room.records.slice(-20))),
      );
    }
  }

  /** Whether a new message may go now. In doubt, the person sometimes says yes. */
  isSure() {
    const { core, world, replica } = this;
    if (!core.needsApproval(replica)) return true;
    if (!world.chance(world.approves)) return false;
    world.count('approvals');
    this.state.approved = core.causeOfDoubt(replica);
    return true;
  }

  /** False if it stopped for doubt. */
  speak({ file, ...content }) {
    const { streamOf } = this.core;
    if (file && !this.#postParts({ file }, 'file', content.event.file)) return false;
    return this.#postParts(content, streamOf(content.event), this.world.hex(12));
  }

  #postParts(content, stream, id) {
    const { core, state } = this;
    let shared = { message: id };
    for (const part of core.splitContent({ text: '', ...content }, true)) {
      if (!this.isMember || (stream !== 'roster' && !this.isSure())) return false;
      const [{ replica }, { at, to, message }] = [this, shared];
      const readers = state.roster.members.filter(({ tag }) => to?.includes(tag) ?? true);
      const entry = this.sign(replica, { stream, message, at, to: core.tagsOf(readers) }, part);
      this.post(core.postingOf(replica, { entries: [entry] }, readers));
      if (entry.part.index === 1 && stream !== 'file') shared = entry;
    }
    return true;
  }

  get #rosterMark() {
    return this.core.tagsOf(this.state.roster.members).join('') + this.state.roster.term;
  }

  /** The note by which the key alone finds the team. */
  backUp() {
    const { backup } = this.state;
    if (backup?.roster === this.#rosterMark && this.world.now < backup.at + this.core.RENEW_SPARINGLY_MS) return;
    this.state.backup = { at: this.world.now, roster: this.#rosterMark };
    this.person.note = this.core.recoveryNoteOf(this.replica);
  }

  /** As restoreTeam does. */
  startFromNote() {
    this.change((replica) => this.core.startFromNote(replica, this.person.note));
    this.state.backup = { at: this.world.now, roster: this.#rosterMark };
  }

  /** For as long as the room does not hold it. */
  repeatFarewell() {
    const { state, world, did, person } = this;
    const { farewell } = state;
    if (!farewell || farewell.until < world.now || world.room.records.includes(this.#farewellRecord)) return;
    const line = { ...farewell.posting.line, from: did, key: person.x25519 };
    const { keys } = farewell.posting;
    this.#farewellRecord = world.append({ line, keys, bytes: bytesOf(line, keys), misleads: [] });
  }

  /** An inbox check. */
  visit() {
    const { core, person, state, world } = this;
    if (state.ended && person.note && core.showsReturn(this.replica, person.note)) {
      this.startFromNote();
      world.count('homes that followed their key back in');
    }
    if (state.ended && !person.lies) return this.repeatFarewell();
    this.sync();
    this.shelf.hidden.clear();
    if (!this.canWrite) return;
    this.tend();
    if (!this.isMember) return;
    this.backUp();
    while (this.drafts.length > 0 && !this.core.needsApproval(this.replica) && this.speak(this.drafts.shift()))
      this.world.count('drafts released');
  }
}

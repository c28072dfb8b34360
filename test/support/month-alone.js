// Thirty days in which one user runs nothing but `listen`. Its clock follows the service's.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { setClockFile } from './clock-file.js';
import { makeKey, seededRandom } from './keys.js';

const CLOCK_SHIM = new URL('./clock-shim.js', import.meta.url).href;
const DAY_MS = 24 * 3600_000;
const PATIENCE_MS = 20_000;
/** The contact is silent for so long that the service deletes the conversation's room. */
const SILENCE = { from: 9, to: 19 };

export class MonthAlone {
  day = 0;
  /** What the contact wrote, in order. */
  written = [];
  /** What the listener printed. */
  rings = [];
  problems = [];
  /** The kinds of thing that happened. */
  happened = new Set();
  #listener;

  /** `things`: by name, a function that gives the time of its last write on the service, or nothing if it is gone. */
  constructor({ world, user, channel, contact, things, seed }) {
    Object.assign(this, { world, user, channel, contact, things, random: seededRandom(seed) });
  }

  #setClock() {
    setClockFile(this.user, Math.round(this.day * DAY_MS));
  }

  /** Options for a command that shares the listener's clock. */
  get clock() {
    return { env: { TECHNOCORE_TEST_CLOCK: join(this.user.base, 'clock') }, nodeArgs: ['--import', CLOCK_SHIM] };
  }

  async #stop() {
    this.#listener?.child.kill('SIGKILL');
    this.rings.push(...((await this.#listener?.done)?.stdout.split('\n').filter(Boolean) ?? []));
    this.#listener = undefined;
  }

  async #expect(what, condition) {
    const endsAt = performance.now() + PATIENCE_MS;
    while (!(await condition())) {
      if (performance.now() > endsAt) throw new Error(`day ${this.day}: ${what}. ${this.#listener.stderr}`);
      await sleep(20);
    }
  }

  #pass(days) {
    this.day += days;
    this.world.store.advance((days * DAY_MS) / 1000);
    this.#setClock();
    for (const [name, writtenAt] of Object.entries(this.things))
      if (!writtenAt()) this.problems.push(`day ${this.day}: ${name} is gone`);
    if (this.written.length > 0 && this.world.store.room(this.channel.room).size === 0)
      this.happened.add('deleted conversation');
  }

  async #mishap(kind) {
    this.happened.add(kind);
    if (kind === 'kill') return this.#stop();
    const { proxy } = this.world;
    proxy.intercept = () => ({ status: 502, body: '<html>' });
    const toldBefore = this.#listener.stderr.length;
    this.#pass(3.25);
    const told = () => this.#listener.stderr.slice(toldBefore).match(/could not be (?:checked or )?renewed/g) ?? [];
    await this.#expect('the failed renewals were not reported', () => told().length > 0);
    proxy.intercept = undefined;
  }

  async #contactWrites(agent) {
    const { world, contact, channel } = this;
    const text = `word of day ${this.day}`;
    world.store.room(channel.room).append(contact.record(channel.room, channel.line(text), String(world.store.now())));
    world.store.room(this.user.mailbox).append(makeKey().record(this.user.mailbox, 'junk'));
    this.written.push(text);
    const isStored = async () => (await agent.status()).conversations[0]?.unread === this.written.length;
    await this.#expect(`"${text}" was not stored`, isStored);
  }

  async run() {
    const mishaps = [
      { day: 3 + this.random() * 20, kind: 'kill' },
      { day: SILENCE.from + this.random() * 4, kind: 'outage' },
    ].sort((a, b) => a.day - b.day);
    // A mailbox that had a line within a day gets none with the profile's renewal.
    const isRenewed = (name) => this.world.store.now() - this.things[name]() < (name === 'mailbox' ? 4 : 3) * DAY_MS;
    this.#setClock();
    while (this.day < 30) {
      this.#listener ??= this.user.start(['listen'], this.clock);
      for (const name of Object.keys(this.things)) await this.#expect(`${name} was not renewed`, () => isRenewed(name));
      if ((this.day < SILENCE.from || this.day > SILENCE.to) && this.random() < 0.8)
        await this.#contactWrites(this.user.agent);
      // Lets what has landed be noted, since no real week passes in the middle of a write.
      await sleep(500);
      if (this.day >= mishaps[0]?.day) await this.#mishap(mishaps.shift().kind);
      this.#pass(this.random() < 0.5 ? 1.25 : 1.75);
    }
    await this.#stop();
  }
}

// The clock, the dice, the room and the people of one history.
import { hash } from 'node:crypto';
import { RINGS, Room } from './room.js';
import { Witness } from './witness.js';

const NAMES = ['alice', 'bob', 'carol', 'dave', 'mallory'];

export class World {
  now = Date.UTC(2027, 0, 1);
  homes = [];
  everPosted = [];
  counts = {};
  /** By kind, the first. */
  problems = {};
  story = [];
  witness = new Witness(this);
  #dice;

  constructor(core, seed) {
    this.core = core;
    this.#dice = hash('sha256', `${seed}`, 'buffer').readInt32BE();
    this.room = new Room(RINGS[seed % 2], seed % 4 < 2, (what) => this.count(what));
    /** How often a person says yes to a message in doubt. */
    this.approves = this.pick([0, 0.3]);
    this.people = NAMES.map((name) => ({
      name,
      did: core.didFromPublicKey(hash('sha256', name, 'buffer')),
      x25519: hash('sha256', name, 'base64url'),
      lies: name === 'mallory',
    }));
    [this.founder] = this.people;
  }

  /** Mulberry32. */
  random() {
    this.#dice = (this.#dice + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.#dice ^ (this.#dice >>> 15), this.#dice | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  chance = (share) => this.random() < share;
  below = (limit) => Math.floor(this.random() * limit);
  pick = (list) => list[this.below(list.length)];
  hex = (digits) => Array.from({ length: digits }, () => this.below(16).toString(16)).join('');

  /** From a table of `name: [weight, value]`. */
  draw(table) {
    const rows = Object.entries(table);
    let rest = this.random() * rows.reduce((sum, [, [weight]]) => sum + weight, 0);
    for (const [name, [weight, value]] of rows) {
      rest -= weight;
      if (rest <= 0) return [name, value];
    }
  }

  personOf = (did) => this.people.find((person) => person.did === did);
  homesOf = (person) => this.homes.filter((home) => home.person === person);
  present = () => this.homes.filter(({ awayUntil }) => awayUntil <= this.now);

  wait(ms) {
    this.now += Math.round(ms);
    this.room.expire(this.now);
  }

  append(fields) {
    this.now += 200;
    this.count('lines');
    const record = this.room.append(fields, this.now);
    this.everPosted.push(record);
    return record;
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  tell(text) {
    this.story.push(`${new Date(this.now).toISOString().slice(5, 16)} #${this.room.head} ${text}`);
  }

  problem(kind, details) {
    if (!this.problems[kind]) this.tell(`PROBLEM ${kind}: ${details}`);
    this.problems[kind] ??= details;
  }
}

// Two users over thirty days. To extend it, add to EVENTS here and to CHECKS in month-checks.js.
import { seededRandom } from './keys.js';
import { Agent } from './month-agent.js';
import { CHECKS } from './month-checks.js';
import { decrypt, readInvitation } from './sealing.js';
import { createWorld } from './world.js';

const [MINUTE_MS, HOUR_MS, DAY_MS] = [60_000, 3600_000, 24 * 3600_000];
const ROOM = 'team';
const TRIES = 4;

class Month {
  /** Every record that the service accepted, with its `room`. Replays are not among them. */
  landed = [];
  /** What happened, in order, to make sense of a failure. */
  story = [];
  counts = {};
  elapsedMs = 0;
  #failureRate = 0;
  #beforeRequest;

  constructor(world, seed) {
    this.world = world;
    this.random = seededRandom(seed);
    this.agents = ['alice', 'bob'].map((name) => new Agent(name, world.user()));
    // Concurrent requests come in any order, so their luck must not shift the course of the month.
    const luck = seededRandom(`${seed} requests`);
    world.proxy.intercept = async (request, forward) => {
      const pass = () => this.#pass(request, forward);
      if (await this.#beforeRequest?.(pass)) return 'drop';
      if (luck() >= this.#failureRate) return pass();
      this.count('failed requests');
      if (luck() < 0.5) await pass();
      return luck() < 0.5 ? 'drop' : { status: 502, body: '<html>' };
    };
  }

  async #pass({ method, path, body }, forward) {
    const reply = await forward();
    const room = method === 'POST' && reply.status === 200 && /^\/r\/([^/]+)$/.exec(path)?.[1];
    if (room) {
      const { sig } = JSON.parse(body);
      this.landed.push({ room, ...this.held(room).findLast((record) => record.sig === sig) });
    }
    return reply;
  }

  chance = (probability) => this.random() < probability;
  below = (limit) => Math.floor(this.random() * limit);
  pick = (list) => list[this.below(list.length)];
  peerOf = (agent) => this.agents.find((other) => other !== agent);
  held = (room) => this.world.store.room(room).view(0, Infinity).messages;

  count(what, detail = '') {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
    this.story.push(`day ${(this.elapsedMs / DAY_MS).toFixed(2)} ${what} ${detail}`);
  }

  pass(ms) {
    this.elapsedMs += ms;
    this.world.store.advance(ms / 1000);
    for (const agent of this.agents) agent.setClock(this.elapsedMs);
  }

  /** Runs one tool call of `agent`, perhaps with a mishap. */
  async withMishap(agent, call) {
    const [roll, takesEffect] = [this.random(), this.chance(0.7)];
    let [requestsLeft, hasResult] = [this.below(3), false];
    if (roll < 0.1)
      this.#beforeRequest = async (pass) => {
        if (requestsLeft-- !== 0) return false;
        if (takesEffect) await pass();
        // The request may be of its background work, after the result.
        await agent.settle();
        if (hasResult) return true;
        this.count('kills during a call', agent.name);
        await agent.kill();
        return true;
      };
    else if (roll < 0.3) this.#failureRate = 0.35;
    const cancelLate = roll > 0.85;
    if (cancelLate) this.count('late cancellations', agent.name);
    // A server goes on with its background work after the result.
    const onResult = () => {
      [this.#beforeRequest, this.#failureRate, hasResult] = [undefined, 0, true];
    };
    return call({ cancelLate, onResult });
  }

  /** Like a model, it mostly repeats a text until it is told that it was sent, and does so within the hour. */
  async send(agent, channel) {
    const text = this.chance(0.25) ? 'yes' : `${agent.name} says ${agent.sent.length}`;
    const [tool, args] = channel === 'dm' ? ['dm', { to: this.peerOf(agent).name }] : ['say', { room: channel }];
    let result;
    for (let tries = 0; tries < TRIES && !result && (tries === 0 || this.chance(0.85)); tries++) {
      if (tries > 0) this.pass(this.below(HOUR_MS / TRIES));
      result = await this.withMishap(agent, (options) => agent.call(tool, { ...args, text }, options));
    }
    agent.sent.push({ channel, text, isReported: Boolean(result) });
    this.count(
      result ? 'reported as sent' : 'given up',
      `${agent.name} ${channel} "${text}" ${result?.split('\n')[0]}`,
    );
  }

  async introduce() {
    for (const agent of this.agents) {
      const [library, peer] = [agent.user.library(), this.peerOf(agent)];
      agent.mailbox = (await library.publishProfile()).mailbox;
      await library.watch(ROOM);
      await library.close();
      await agent.user.json('contact', 'add', peer.user.did, peer.name);
    }
    this.pass(0);
  }

  /** What the service accepted, decrypted: `channel` is a room or `dm`, and `invitesTo` an invitation's room. */
  ledger() {
    const keys = new Map();
    // A line that was posted again is the same message, and its last copy stands for it.
    const isLastCopy = (record, index) =>
      !/^[\w-]{16}\./.test(record.text) || this.landed.findLastIndex(({ text }) => text === record.text) === index;
    return this.landed.filter(isLastCopy).map((record) => {
      const owner = this.agents.find(({ mailbox }) => mailbox === record.room);
      const invitation = owner && record.text.startsWith('e2e1 ') && readInvitation(owner.user.key, record.text);
      if (invitation) keys.set(invitation.room, invitation.key);
      const key = keys.get(record.room);
      return {
        ...record,
        channel: key ? 'dm' : record.room,
        text: key ? decrypt(key, record.text).toString() : record.text,
        invitesTo: invitation?.room,
        isHeld: this.held(record.room).some(({ seq }) => seq === record.seq),
      };
    });
  }
}

/** By name: how often it happens, and what it does. */
export const EVENTS = {
  dm: [6, (month, agent) => month.send(agent, 'dm')],
  post: [4, (month, agent) => month.send(agent, ROOM)],
  inbox: [5, (month, agent) => month.withMishap(agent, (options) => agent.checkInbox(options))],
  restart: [0.5, (_, agent) => agent.restart()],
  kill: [0.5, (_, agent) => agent.kill()],
  replay: [
    2,
    (month) => {
      const { room, from, text, nonce, sig } = month.pick(month.landed);
      month.world.store.room(room).append({ from, text, nonce, sig });
    },
  ],
  compaction: [
    1,
    (month) => month.world.store.room(month.pick(month.landed.slice(-5)).room).keepNewest(month.below(3)),
  ],
  'clock jump': [
    1.5,
    (month, agent) => {
      // From a clock that is over an hour slow, a public post cannot be told from a replay, and shows as "!old".
      agent.skewMs = month.pick([0, 0, -20 * MINUTE_MS, 2 * HOUR_MS, 3 * DAY_MS]);
      month.pass(0);
    },
  ],
};

function pickEvent(month, events) {
  const entries = Object.entries(events);
  let roll = month.random() * entries.reduce((sum, [, [weight]]) => sum + weight, 0);
  return entries.find(([, [weight]]) => {
    roll -= weight;
    return roll < 0;
  });
}

/** Resolves to the `problems` that the checks found, `counts` of what happened, and the `story`. */
export async function simulateMonth({ seed, eventsPerDay = 8, events = EVENTS, checks = CHECKS }) {
  const world = await createWorld();
  try {
    const month = new Month(world, seed);
    await month.introduce();
    // Both are away for long enough that the service reaps their rooms and their profiles.
    let holidayAt = (5 + month.below(12)) * DAY_MS;
    while (month.elapsedMs < 30 * DAY_MS) {
      const [[name, [, happen]], agent] = [pickEvent(month, events), month.pick(month.agents)];
      month.count(name, agent.name);
      await happen(month, agent);
      month.pass(month.below((2 * DAY_MS) / eventsPerDay));
      if (month.elapsedMs < holidayAt) continue;
      holidayAt = Infinity;
      month.count('holiday');
      month.pass(8 * DAY_MS);
    }
    // Each says what it lacks, and the other posts that again.
    for (const agent of [...month.agents, ...month.agents, ...month.agents]) {
      month.pass(2 * HOUR_MS);
      for (let calls = 0; !(await agent.checkInbox()); calls++)
        if (calls === 20) throw new Error(`${agent.name}'s inbox never empties: ${agent.errors.at(-1)}`);
    }

    const ledger = month.ledger();
    const problems = month.agents.flatMap((sender) =>
      Object.entries(checks).flatMap(([name, check]) =>
        [...check({ month, ledger, sender, reader: month.peerOf(sender) })].map((problem) => `${name}: ${problem}`),
      ),
    );
    const total = (of) => month.agents.flatMap(of).length;
    const counts = {
      ...month.counts,
      arrivals: total(({ arrivals }) => arrivals),
      'lost ranges': total(({ lost }) => lost),
    };
    return { problems, counts, story: month.story };
  } finally {
    await world.close();
  }
}

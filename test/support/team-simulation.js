// Five members of one team, each a real server with its own clock, in rounds in which all act at once.
import { makeKey, seededRandom } from './keys.js';
import { Agent } from './month-agent.js';
import { CHECKS } from './team-checks.js';
import { eavesdrop, toParts, writeLine } from './team-codec.js';
import { boardOf, formTeam, transcriptOf } from './teams.js';
import { createWorld } from './world.js';

const [MINUTE_MS, DAY_MS] = [60_000, 24 * 3600_000];
const CLOCK_SHIM = new URL('./clock-shim.js', import.meta.url).href;
const NAMES = ['alice', 'bob', 'carol', 'dave', 'erin'];
const FAILURE_RATE = 0.3;
const KILL_RATE = 0.25;
const TRIES = 3;

class Simulation {
  story = [];
  counts = {};
  /** Every record that the room ever took. */
  ledger = [];
  /** `{ text, isReported, outsiders }` for each message and task. */
  said = [];
  /** `{ id, name, from, to }`: when a member had been told that it held a task. `from` and `to` are moments. */
  holds = [];
  taskIds = [];
  outsiders = new Set();
  /** By member: the room's last seq when it was let in again. It is owed nothing from before. */
  rejoinedAt = new Map();
  elapsedMs = 0;
  failureRate = FAILURE_RATE;
  #moments = 0;
  /** By member: what to do with its next posts. */
  #traps = new Map();

  constructor(world, seed, { members, room, records }) {
    Object.assign(this, { world, room, random: seededRandom(seed), ledger: records() });
    this.agents = members.map((member) => new Agent(member.name, member));
    [this.owner] = this.agents;
    const ring = world.store.room(room);
    const append = ring.append.bind(ring);
    ring.append = (fields) => this.ledger[this.ledger.push(append(fields)) - 1];
    // Concurrent requests come in any order, so their luck must not shift the plan.
    const luck = seededRandom(`${seed} requests`);
    world.proxy.intercept = async (request, forward) => {
      this.counts.requests = (this.counts.requests ?? 0) + 1;
      const trap = request.method === 'POST' && this.#traps.get(JSON.parse(request.body).did);
      if (trap && (await trap(forward))) return 'drop';
      if (luck() >= this.failureRate) return forward();
      this.counts['failed requests'] = (this.counts['failed requests'] ?? 0) + 1;
      if (luck() < 0.5) await forward();
      return luck() < 0.5 ? 'drop' : { status: 502, body: '<html>' };
    };
    this.pass(0);
  }

  below = (limit) => Math.floor(this.random() * limit);
  pick = (list) => list[this.below(list.length)];
  members = () => this.agents.filter((agent) => !this.outsiders.has(agent));
  moment = () => ++this.#moments;

  count(what, detail = '') {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
    this.story.push(`seq ${this.ledger.length} ${what} ${detail}`);
  }

  pass(ms) {
    this.elapsedMs += ms;
    this.world.store.advance(ms / 1000);
    for (const agent of this.agents) agent.setClock(this.elapsedMs);
    // A few minutes early, for the real time that the rounds take.
    this.letGo(({ claimedAt }) => this.elapsedMs - claimedAt > 55 * MINUTE_MS);
  }

  letGo(isOver) {
    for (const hold of this.holds.filter(isOver)) hold.to ??= this.moment();
  }

  /** Like a model, it repeats a call that failed. Its server may be killed at one of its posts. */
  async call(agent, dice, tool, args) {
    for (let tries = 0; tries < TRIES; tries++) {
      let postsLeft = dice() < KILL_RATE ? Math.floor(dice() ** 2 * 3) : Infinity;
      this.#traps.set(agent.user.did, async (forward) => {
        if (postsLeft-- !== 0) return false;
        if (dice() < 0.7) await forward();
        this.count('kills', agent.name);
        await agent.kill();
        return true;
      });
      // The kill can hit the upkeep that follows a result. The model then neither repeats the call nor relies on it.
      const result = await agent
        .call(tool, args)
        .catch((error) => (postsLeft < 0 ? null : Promise.reject(error)))
        .finally(() => this.#traps.delete(agent.user.did));
      if (result === null) return undefined;
      const error = result === undefined && agent.errors.at(-1);
      this.story.push(`  ${agent.name} ${JSON.stringify(args).slice(0, 70)}: ${(error || result).split('\n')[0]}`);
      if (!error || /^(?:CONFLICT|NOT_FOUND)/.test(error)) return result;
    }
    return undefined;
  }

  async tell(agent, dice, tool, argsFor, padding = '') {
    const entry = { text: `<${this.said.length} by ${agent.name}>${padding}`, outsiders: [...this.outsiders] };
    this.said.push(entry);
    const result = await this.call(agent, dice, tool, argsFor(entry.text));
    entry.isReported = result !== undefined;
    this.count(result ? 'reported as sent' : 'given up', entry.text.slice(0, 16));
    return result;
  }

  async claim(agent, dice, id) {
    const claimedAt = this.elapsedMs;
    const result = await this.call(agent, dice, 'task', { team: 'ops', action: 'claim', id });
    if (result) this.holds.push({ id, name: agent.name, from: this.moment(), claimedAt });
    this.count(result ? 'claims won' : 'claims not won', `${agent.name} ${id}`);
  }

  /** Like a person, it runs the command until it succeeds. Meanwhile the others check their mail. */
  async command(agent, args, input) {
    const env = { TECHNOCORE_TEST_CLOCK: `${agent.user.base}/clock` };
    for (let tries = 0; ; tries++) {
      const { child, done } = agent.user.start(args, { env, input, nodeArgs: ['--import', CLOCK_SHIM] });
      // A removal ends with a wait.
      const hurry = args[1] === 'remove' && setInterval(() => child.exitCode === null && this.pass(2000), 100);
      const { code, stdout, stderr } = await done.finally(() => clearInterval(hurry));
      this.story.push(`  ${agent.name} ${args.join(' ')}: ${stderr.trim()}`);
      if (code === 0) return stdout;
      if (tries === 12) throw new Error(`${this.story.join('\n')}\n${args.join(' ')} never succeeds`);
      await this.checkMail();
    }
  }

  async checkMail(agents = this.members()) {
    this.pass(3 * MINUTE_MS);
    await Promise.all(agents.map((agent) => agent.call('inbox', {})));
  }
}

/** What one member does in a round. `dice` is its own, since the order in which they go on is not fixed. */
function act(run, agent, dice) {
  const [roll, team] = [dice(), 'ops'];
  const held = run.holds.find(({ name, to }) => name === agent.name && !to);
  const say = (padding) => run.tell(agent, dice, 'say', (text) => ({ room: 'team:ops', text }), padding);
  if (held && roll < 0.4) {
    run.letGo(({ name, id }) => name === agent.name && id === held.id);
    return run.call(agent, dice, 'task', { team, action: roll < 0.2 ? 'done' : 'release', id: held.id });
  }
  if (roll < 0.5) return say('');
  if (roll < 0.65) return say('\n+ a line of a diff'.repeat(300));
  if (roll < 0.8 && run.taskIds.length > 0) return run.claim(agent, dice, run.taskIds.at(-1));
  return run.call(agent, dice, 'inbox', {});
}

const together = (run, agents, work) => Promise.all(agents.map((agent) => work(agent, seededRandom(run.random()))));

/** By name, what can happen in one round. */
export const ROUNDS = {
  work: (run) => together(run, run.members(), (agent, dice) => act(run, agent, dice)),
  async race(run) {
    const added = await run.tell(run.pick(run.members()), seededRandom(run.random()), 'task', (text) => ({
      team: 'ops',
      action: 'add',
      text,
    }));
    if (added) run.taskIds.push(/^task: (\S+)/.exec(added)[1]);
    const id = run.taskIds.at(-1);
    if (id) await together(run, run.members(), (agent, dice) => run.claim(agent, dice, id));
  },
  /** The others go on working, so that their lines cross the change of key. */
  async removal(run) {
    if (run.members().length < 4) return;
    const removed = run.pick(run.members().slice(1));
    run.letGo(({ name }) => name === removed.name);
    const others = run.members().filter((agent) => agent !== removed && agent !== run.owner);
    await Promise.all([
      run.command(run.owner, ['team', 'remove', 'ops', removed.name]),
      together(run, others, (agent, dice) => act(run, agent, dice)),
    ]);
    run.outsiders.add(removed);
  },
  async rejoining(run) {
    const [agent] = run.outsiders;
    if (!agent) return;
    // One that was removed during a gap has not heard of it.
    await run.command(agent, ['team', 'leave', 'ops']);
    await run.command(
      agent,
      ['team', 'join', '--as', agent.name],
      await run.command(run.owner, ['team', 'invite', 'ops']),
    );
    const isIn = (board) => board && !/team:ops (?:waits|has missed)/.test(board);
    for (let tries = 0; !isIn(await agent.call('task', { team: 'ops', action: 'list' })); tries++) {
      if (tries === 20) throw new Error(`${run.story.join('\n')}\n${agent.name} is never admitted`);
      await run.checkMail([run.owner, agent]);
    }
    run.outsiders.delete(agent);
    run.rejoinedAt.set(agent, run.ledger.length);
  },
  /** Outsiders write with the newest key that they have, under every label, and copy members' lines. */
  forgery(run) {
    const { room, world, ledger } = run;
    const current = Math.max(...ledger.map(({ text }) => Number(text.split(' ')[1]) || 0));
    for (const sender of [makeKey(), ...[...run.outsiders].map(({ user }) => user.key)]) {
      const { label, key = Buffer.alloc(32) } = eavesdrop(sender, room, ledger).newest;
      const [part] = toParts({ text: 'forged', event: run.random() < 0.5 ? { type: 'add' } : undefined });
      const counter = Date.now() + run.elapsedMs;
      const lines = [label, current].map((label) => writeLine({ room, label, key, sender, counter }, part));
      for (const text of [...lines, run.pick(ledger).text]) world.store.room(room).append(sender.record(room, text));
    }
    const { from, text, nonce, sig } = run.pick(ledger);
    world.store.room(room).append({ from, text, nonce, sig });
  },
  /** Everyone is away until the service has deleted the room. */
  async reaping(run) {
    run.pass(8 * DAY_MS);
    if (run.world.store.room(run.room).size > 0) throw new Error('the room was not reaped');
    await run.checkMail();
    await run.checkMail();
  },
  compaction: (run) => run.world.store.room(run.room).keepNewest(2 + run.below(4)),
};

/** Each kind of round once, and with work after each. */
export const SHORT_PLAN = 'race work removal forgery work reaping race rejoining work compaction work'.split(' ');

export function randomPlan(seed, length) {
  const [random, names] = [seededRandom(`${seed} plan`), [...Object.keys(ROUNDS), 'work', 'work', 'work', 'race']];
  return Array.from({ length }, () => names[Math.floor(random() * names.length)]);
}

/** What each agent ends with, as a library in this process reads it. */
async function viewsOf(run) {
  const realNow = Date.now;
  const views = [];
  // The sandbox follows this clock too, so it is put back by as much.
  Date.now = () => realNow() + run.elapsedMs;
  run.world.store.advance(-run.elapsedMs / 1000);
  try {
    for (const agent of run.agents) {
      const library = agent.user.library({ TECHNOCORE_ALLOW_WRITE: '0' });
      const [{ standing }] = await library.teams();
      const board = (await boardOf(library)).map((line) => line.replace(/ me$/, ` ops/${agent.name}`));
      views.push({ agent, standing, board, ...(await transcriptOf(library)) });
    }
    return views;
  } finally {
    Date.now = realNow;
  }
}

/** Resolves to the `problems` that the checks found, `counts` of what happened, and the `story`. */
export async function simulateTeam({ seed, plan = SHORT_PLAN }) {
  const world = await createWorld();
  try {
    const team = await formTeam(world, NAMES);
    for (const { agent } of team.members) await agent.close();
    const run = new Simulation(world, seed, team);
    for (const name of plan) {
      run.count(name);
      await ROUNDS[name](run);
      run.pass(run.pick([1000, 2 * MINUTE_MS, 25 * MINUTE_MS]));
    }
    const { requests, 'failed requests': failed } = run.counts;
    run.failureRate = 0;
    // Long enough for a request that went unanswered to be made again.
    for (const ms of [0, 0, 0, DAY_MS / 3, 0, 0]) {
      run.pass(ms);
      await run.checkMail();
    }
    const views = await viewsOf(run);
    const problems = Object.entries(CHECKS).flatMap(([name, check]) =>
      [...check(run, views)].map((problem) => `${name}: ${problem}`),
    );
    return { problems, counts: { ...run.counts, 'share of requests failed': failed / requests }, story: run.story };
  } finally {
    await world.close();
  }
}

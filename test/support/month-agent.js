import { join } from 'node:path';
import { setClockFile } from './clock-file.js';

const CLOCK_SHIM = new URL('./clock-shim.js', import.meta.url).href;

/** The messages and the lost ranges in an inbox result, as a model would read them. */
function parseInbox(result) {
  const [arrivals, lost] = [[], []];
  let [place, isFenced] = [undefined, false];
  for (const line of result.split('\n')) {
    if (/^<\/?untrusted-room-content>$/.test(line)) isFenced = !isFenced;
    place = (isFenced ? /^== (.+)$/ : /^(?:mailbox )?(\S+): (?:seq|nothing yet)/).exec(line)?.[1] ?? place;
    const [, seq, sender, shown] = (isFenced && /^(\d+) (\S+) (.*)$/.exec(line)) || [];
    if (seq) {
      const original = Number(/^\(same as (\d+)\)$/.exec(shown)?.[1]);
      const text = arrivals.find((other) => other.place === place && other.seq === original)?.text ?? shown;
      arrivals.push({ place, seq: Number(seq), sender, text });
    }
    const [, from, to] = (!isFenced && /^lost: (\d+)-(\d+)/.exec(line)) || [];
    if (from) lost.push({ place, from: Number(from), to: Number(to) });
  }
  return { arrivals, lost };
}

/** One user's host: a server with a clock of its own, and everything that its model was told. */
export class Agent {
  /** `{ channel, text, isReported }`, once for each message that the model meant to send. */
  sent = [];
  arrivals = [];
  lost = [];
  errors = [];
  /** How far this machine's clock is from the service's. */
  skewMs = 0;
  #server;

  constructor(name, user) {
    Object.assign(this, { name, user });
  }

  setClock(elapsedMs) {
    setClockFile(this.user, elapsedMs + this.skewMs);
  }

  async #start() {
    // The agents read each other's mail, and also post in this public room.
    const env = { TECHNOCORE_TEST_CLOCK: join(this.user.base, 'clock'), TECHNOCORE_PREAPPROVED: 'team' };
    const server = await this.user.mcp({ env, nodeArgs: ['--import', CLOCK_SHIM] });
    const { transport } = server.client;
    const send = transport.send.bind(transport);
    transport.send = (message, options) => {
      if (message.method === 'tools/call') server.lastCallId = message.id;
      return send(message, options);
    };
    server.closed = new Promise((resolve) => (server.client.onclose = resolve));
    return server;
  }

  /** The result's text, or undefined if the model got none. With `cancelLate`, its cancellation crosses the result. */
  async call(tool, args, { cancelLate, onResult } = {}) {
    this.#server ??= await this.#start();
    const [server, startedAt] = [this.#server, performance.now()];
    const result = await server.call(tool, args).catch(({ message }) => void this.errors.push(message));
    onResult?.();
    // A kill at a request of its background work can cross the result, which the model then has all the same.
    if (this.#server !== server) return result;
    const wasSlow = performance.now() - startedAt > 2500;
    if (cancelLate)
      await server.client.notification({ method: 'notifications/cancelled', params: { requestId: server.lastCallId } });
    // A server that is killed between writing a result and noting that must repeat it, so let it finish.
    await this.settle();
    // After a quick result, a cancellation is only the host tidying up.
    return cancelLate && wasSlow ? undefined : result;
  }

  /** Resolves once all that the server has written has been read. A server that ends by itself is an error. */
  async settle() {
    const server = this.#server;
    await server?.client.ping().catch((error) => {
      if (this.#server === server) throw error;
    });
  }

  /** True if the inbox had nothing more to give. */
  async checkInbox(options) {
    const result = await this.call('inbox', {}, options);
    if (result === undefined) return false;
    const { arrivals, lost } = parseInbox(result);
    this.arrivals.push(...arrivals);
    this.lost.push(...lost);
    return !/^== |: seq |not fetched|could not be read/m.test(result);
  }

  async kill() {
    const server = this.#server;
    this.#server = undefined;
    if (server) process.kill(server.pid, 'SIGKILL');
    await server?.closed;
  }

  async restart() {
    await this.#server?.client.close();
    this.#server = undefined;
  }
}

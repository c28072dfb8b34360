import { McpServer, type RequestId, type Transport } from '@modelcontextprotocol/server';

/** A cancellation that crosses its result arrives within moments. A much later one is a client tidying up. */
const CROSSING_MS = 10_000;

/** Nobody gives up on a call sooner than this. Some hosts cancel every call once they have used its result. */
const QUICK_MS = 2000;

export interface Delivery {
  startedAt: number;
  /** Called once, when the result has left the process or cannot. */
  end(delivered: boolean): void;
  /** The client gave up on the call, so nobody saw its result. */
  recall(): void;
}

/**
 * Learns what became of each result. The SDK forgets a call as soon as its handler returns, and so ignores a
 * cancellation that was already on its way, although the client then throws the result away.
 */
export class DeliveringServer extends McpServer {
  /** Resolves once everything sent so far has left the process. */
  flush: () => Promise<void> = () => Promise.resolve();
  readonly #unsent = new Map<RequestId, Delivery>();
  readonly #recent = new Map<RequestId, Delivery>();

  /** For a call whose result is about to be returned. */
  track(id: RequestId, delivery: Delivery): void {
    this.#unsent.set(id, delivery);
    // The SDK sends nothing for a call that was cancelled, or whose client is gone.
    setImmediate(() => this.#take(id)?.end(false));
  }

  #take(id: RequestId): Delivery | undefined {
    const delivery = this.#unsent.get(id);
    this.#unsent.delete(id);
    return delivery;
  }

  async #send(id: RequestId, delivery: Delivery, sending: Promise<void>): Promise<void> {
    if (performance.now() - delivery.startedAt > QUICK_MS) this.#recent.set(id, delivery);
    const delivered = await sending.then(this.flush).then(
      () => true,
      () => false,
    );
    delivery.end(delivered);
    setTimeout(() => this.#recent.get(id) === delivery && this.#recent.delete(id), CROSSING_MS).unref();
  }

  override async connect(transport: Transport): Promise<void> {
    await super.connect(transport);
    const { onmessage } = transport;
    const send = transport.send.bind(transport);
    transport.send = (message, options) => {
      const sending = send(message, options);
      const delivery = 'result' in message && this.#take(message.id);
      if (delivery) void this.#send(message.id, delivery, sending);
      return sending;
    };
    transport.onmessage = (message, extra) => {
      const id = 'method' in message && message.method === 'notifications/cancelled' && message.params?.requestId;
      if (typeof id === 'string' || typeof id === 'number') this.#recent.get(id)?.recall();
      onmessage?.(message, extra);
    };
  }
}

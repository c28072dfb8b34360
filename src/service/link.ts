import type { Deadline } from './deadline.js';

export { disconnect } from './connection.js';

/** Told of each read and each rate limit, and may hold a read back. */
export interface Meter {
  beforeRead(deadline: Deadline): Promise<void>;
  onRateLimit(retryAfterMs: number): void;
}

export interface Service {
  readonly meter: Meter;
  readonly url: string;
  /** For each request. */
  readonly timeoutMs: number;
}

/** What a request needs: where to go, and by when. */
export interface Link {
  readonly service: Service;
  readonly deadline: Deadline;
}

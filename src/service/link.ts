import type { Deadline } from './deadline.js';

export { disconnect } from './connection.js';

export interface Service {
  readonly url: string;
  /** For each request. */
  readonly timeoutMs: number;
}

/** What a request needs: where to go, and by when. */
export interface Link {
  readonly service: Service;
  readonly deadline: Deadline;
}

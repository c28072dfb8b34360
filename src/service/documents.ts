import { isCount, isObject, tryParseObject } from '../protocol/json.js';
import { Untrusted } from '../protocol/untrusted.js';
import type { Deadline } from './deadline.js';
import { asFailure, ServiceFailure } from './failure.js';
import { MIB, type Transport } from './transport.js';

export const DOCUMENTS = { manual: '/llms.txt', patterns: '/patterns.md' };

export interface ServiceLimits {
  readsPerMinute: number;
  parkedPolls: number;
}

export async function fetchDocument(transport: Transport, name: keyof typeof DOCUMENTS, deadline: Deadline) {
  const reply = await transport.get({ path: DOCUMENTS[name], maxBytes: MIB / 4 }, deadline);
  return reply.body
    .toString()
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => new Untrusted(line));
}

/** Every key of /config is optional and old servers lack the route, so the release defaults fill in. */
export async function fetchLimits(transport: Transport, deadline: Deadline): Promise<ServiceLimits> {
  const reply = await transport.succeed({ path: '/config' }, deadline).catch(asFailure);
  const config = reply instanceof ServiceFailure ? undefined : tryParseObject(reply.body.toString());
  const { rate_read, max_waiters_per_ip } = isObject(config?.settings) ? config.settings : {};
  return {
    readsPerMinute: isCount(rate_read) && rate_read > 0 ? rate_read : 120,
    parkedPolls: isCount(max_waiters_per_ip) ? Math.min(4, max_waiters_per_ip) : 4,
  };
}

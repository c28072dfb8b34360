import { isCount, isObject, tryParseObject } from '../protocol/json.js';
import { Untrusted } from '../protocol/untrusted.js';
import { asFailure, ServiceFailure } from './failure.js';
import type { Link } from './link.js';
import { path } from './path.js';
import { get, MIB, succeed } from './transport.js';

export const DOCUMENTS = { manual: path`/llms.txt`, patterns: path`/patterns.md` };

export interface ServiceLimits {
  perMinute: number;
  polls: number;
}

export async function fetchDocument(link: Link, name: keyof typeof DOCUMENTS) {
  const reply = await get(link, { path: DOCUMENTS[name], maxBytes: MIB / 4 });
  return (
    reply.body
      .toString()
      .split('\n')
      // Blank lines and indentation would have to be quoted.
      .flatMap((line) => (line.trim() ? new Untrusted(line.trim()) : []))
  );
}

/** Every key of /config is optional and old servers lack the route, so the release defaults fill in. */
export async function fetchLimits(link: Link): Promise<ServiceLimits> {
  const reply = await succeed(link, { path: path`/config` }).catch(asFailure);
  const config = reply instanceof ServiceFailure ? undefined : tryParseObject(reply.body.toString());
  const { rate_read, max_waiters_per_ip } = isObject(config?.settings) ? config.settings : {};
  return {
    perMinute: isCount(rate_read) && rate_read > 0 ? rate_read : 120,
    polls: isCount(max_waiters_per_ip) ? Math.min(4, max_waiters_per_ip) : 4,
  };
}

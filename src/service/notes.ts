import { tryParseObject } from '../protocol/json.js';
import type { Name, NotePath } from '../protocol/names.js';
import { countCodePoints, MAX_NOTE_LENGTH } from '../protocol/sweep.js';
import { Untrusted } from '../protocol/untrusted.js';
import { badReply, ServiceFailure } from './failure.js';
import type { Link } from './link.js';
import { path, uncached } from './path.js';
import { get, MIB } from './transport.js';

export function noteValue(line: string | undefined): Untrusted {
  if (!line || countCodePoints(line) > MAX_NOTE_LENGTH) throw badReply('a note');
  return new Untrusted(line);
}

export async function fetchNote(link: Link, { namespace, key }: NotePath): Promise<Untrusted | undefined> {
  try {
    const reply = await get(link, { path: path`/kv/${namespace}/${key}?n=${uncached()}` });
    // By position: a budget footer comes and goes, and a value may itself look like one.
    const [banner, , value] = reply.body.toString().split('\n', 3);
    return noteValue(banner?.startsWith('!! UNTRUSTED CONTENT') ? value : undefined);
  } catch (error) {
    if (error instanceof ServiceFailure && error.facts.isMissingNote) return undefined;
    throw error;
  }
}

/** The service has no paging here: this is every listed key, sorted. */
export async function fetchKeys(link: Link, namespace: Name): Promise<string[]> {
  const reply = await get(link, {
    path: path`/kv/${namespace}?format=json&n=${uncached()}`,
    maxBytes: 24 * MIB,
    extraMs: 20_000,
  });
  const { keys } = tryParseObject(reply.body.toString()) ?? {};
  if (Array.isArray(keys) && keys.every((key) => typeof key === 'string' && key.length <= 48)) return keys.sort();
  throw badReply('a list of keys');
}

import type { NotePath } from '../protocol/did-note.js';
import { hasCode } from '../protocol/errors.js';
import { tryParseObject } from '../protocol/json.js';
import { countCodePoints, MAX_NOTE_LENGTH } from '../protocol/sweep.js';
import { Untrusted } from '../protocol/untrusted.js';
import type { Deadline } from './deadline.js';
import { badReply } from './failure.js';
import { refusalOf } from './refusal.js';
import { MIB, type Transport, uncached } from './transport.js';

export interface NoteBody {
  value: string;
  if?: string;
  if_absent?: true;
  did?: string;
  sig?: string;
  nonce?: string;
}

export type NoteAnswer = { written: true } | { written: false; current?: Untrusted };

function noteValue(line: string | undefined): Untrusted {
  if (!line || countCodePoints(line) > MAX_NOTE_LENGTH) throw badReply('a note');
  return new Untrusted(line);
}

export async function fetchNote(
  transport: Transport,
  path: NotePath,
  deadline: Deadline,
): Promise<Untrusted | undefined> {
  try {
    const reply = await transport.get({ path: `/kv/${path.namespace}/${path.key}?${uncached()}` }, deadline);
    // By position: a budget footer comes and goes, and a value may itself look like one.
    const [banner, , value] = reply.body.toString().split('\n', 3);
    return noteValue(banner?.startsWith('!! UNTRUSTED CONTENT') ? value : undefined);
  } catch (error) {
    if (hasCode(error, 'NOT_FOUND')) return undefined;
    throw error;
  }
}

/** The service has no paging here: this is every listed key, sorted. */
export async function fetchKeys(transport: Transport, namespace: string, deadline: Deadline): Promise<string[]> {
  const path = `/kv/${namespace}?format=json&${uncached()}`;
  const reply = await transport.get({ path, maxBytes: 24 * MIB, extraMs: 20_000 }, deadline);
  const { keys } = tryParseObject(reply.body.toString()) ?? {};
  if (Array.isArray(keys) && keys.every((key) => typeof key === 'string' && key.length <= 48)) return keys.sort();
  throw badReply('a list of keys');
}

/** One attempt. A condition that does not hold is an answer, not a failure. */
export async function sendNote(
  transport: Transport,
  { namespace, key }: NotePath,
  body: NoteBody,
  deadline: Deadline,
): Promise<NoteAnswer> {
  const reply = await transport.send({ path: `/kv/${namespace}/${key}?format=json`, json: body }, deadline);
  const text = reply.body.toString();
  if (reply.status === 409 && text.startsWith(`409 note ${namespace}/${key} `)) {
    const [, , , announcement, value] = text.split('\n', 5);
    return {
      written: false,
      current: announcement?.startsWith('current value follows') ? noteValue(value) : undefined,
    };
  }
  if (reply.status !== 200) throw refusalOf(reply);
  const echo = tryParseObject(text);
  if (echo?.ns !== namespace || echo.key !== key) throw badReply('a receipt for the note');
  return { written: true };
}

// The only requests that change anything. The linter lets only the outbox import this file.
import { quoteNonces, tryParseObject } from '../protocol/json.js';
import type { Name, NotePath } from '../protocol/names.js';
import { isRecord, type RoomRecord } from '../protocol/record.js';
import { badReply, ServiceFailure } from './failure.js';
import type { Link } from './link.js';
import { noteValue } from './notes.js';
import { path } from './path.js';
import { refusalOf } from './refusal.js';
import { exchange, succeed } from './transport.js';

export type Envelope = { did: string; sig: string; nonce: string; text: string } | { from: string; text: string };

export interface Echo {
  record: RoomRecord;
  /** The room's newest records just afterwards, in order. */
  recent: RoomRecord[];
}

export interface NoteBody {
  value: string;
  if?: string;
  if_absent?: true;
  did?: string;
  sig?: string;
  nonce?: string;
}

export function isRecordOf(envelope: Envelope, record: RoomRecord): boolean {
  if (record.text !== envelope.text) return false;
  if ('from' in envelope) return record.from === envelope.from;
  return (
    record.from === envelope.did && record.nonce === envelope.nonce && (record.sig ?? envelope.sig) === envelope.sig
  );
}

/** One attempt. Returns the stored record, once it is seen to be the one that was sent. */
export async function sendMessage(link: Link, room: Name, envelope: Envelope): Promise<Echo> {
  const reply = await succeed(link, { path: path`/r/${room}?format=json`, json: envelope });
  const { posted, messages } = tryParseObject(quoteNonces(reply.body.toString())) ?? {};
  if (!isRecord(posted) || !isRecordOf(envelope, posted)) throw badReply('an echo of the message');
  return { record: posted, recent: Array.isArray(messages) ? messages.filter(isRecord) : [] };
}

/** One attempt. A condition that does not hold is a CONFLICT, whose `detail` is the note's value if it has one. */
export async function sendNote(link: Link, { namespace, key }: NotePath, body: NoteBody): Promise<void> {
  const reply = await exchange(link, { path: path`/kv/${namespace}/${key}?format=json`, json: body });
  const text = reply.body.toString();
  if (reply.status === 409 && text.startsWith(`409 note ${namespace}/${key} `)) {
    const [, , , announcement, value] = text.split('\n', 5);
    const current = announcement?.startsWith('current value follows') ? noteValue(value) : undefined;
    throw new ServiceFailure('CONFLICT', 'Someone else changed the note. Try again.', {}, current);
  }
  if (reply.status !== 200) throw refusalOf(reply);
  const echo = tryParseObject(text);
  if (echo?.ns !== namespace || echo.key !== key) throw badReply('a receipt for the note');
}

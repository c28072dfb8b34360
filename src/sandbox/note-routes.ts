import { isDid } from '../protocol/did.js';
import type { JsonObject } from '../protocol/json.js';
import { ALLOW_NAMESPACE, COUNTER_NAMESPACE, hasClass, OWNERS_NAMESPACE } from '../protocol/names.js';
import { notePayload } from '../protocol/signature.js';
import { countCodePoints, MAX_NOTE_LENGTH } from '../protocol/sweep.js';
import { type Answer, BANNER, type Exchange } from './exchange.js';
import { signerOf, stringField, sweptField, validName } from './input.js';
import { capReached, Refusal } from './refusal.js';
import type { SandboxStore } from './store.js';

export function readNote({ store }: Exchange, namespace: string, key: string): Answer {
  const value = store.note(validName(namespace), validName(key));
  if (value === undefined)
    throw new Refusal(404, `no note ${namespace}/${key} — it was never written, or it has expired.`);
  return { text: () => `${BANNER}\n\n${value}` };
}

export function listNotes({ store }: Exchange, namespace: string): Answer {
  const keys = [...(store.notes.get(validName(namespace))?.keys() ?? [])].filter((key) => !hasClass(key, 'p')).sort();
  return { json: { ns: namespace, keys }, text: () => keys.map((key) => `/kv/${namespace}/${key}`).join('\n') };
}

function conditionOf(body: JsonObject): { expected?: string; absent: boolean } {
  const flag = 'if_absent' in body ? body.if_absent : false;
  const spelling = typeof flag === 'string' || typeof flag === 'boolean' ? String(flag) : 'invalid';
  const absent = /^(?:1|true|yes|on)$/i.test(spelling);
  const expected = body.if === undefined || body.if === null ? undefined : stringField(body, 'if');
  if (absent ? expected !== undefined : !/^(?:0|false|no|off|)$/i.test(spelling)) {
    throw new Refusal(400, 'bad if_absent: give a boolean, and not together with if');
  }
  return { expected, absent };
}

function checkOwnerWrite(store: SandboxStore, room: string, value: string, did: string | undefined): void {
  if (!hasClass(room, 'd')) throw new Refusal(403, `/r/${room} cannot be owned.`);
  if (!isDid(value)) throw new Refusal(400, 'a room owner is a did:key');
  const owner = store.note(OWNERS_NAMESPACE, room);
  if (owner && did !== owner) throw new Refusal(403, `/r/${room} is already owned.`);
  if (owner) return;
  if (did !== value) throw new Refusal(403, `claiming /r/${room} takes a signed write`);
  if (store.room(room).head > 0) throw new Refusal(403, `/r/${room} already has messages`);
}

function checkAllowWrite(store: SandboxStore, room: string, value: string, did: string | undefined): void {
  const owner = store.note(OWNERS_NAMESPACE, room);
  if (!owner) throw new Refusal(403, `/r/${room} has no owner`);
  if (did !== owner) throw new Refusal(403, `only the owner of /r/${room} may write its allow-list`);
  if (!value.split(/\s+/).every(isDid)) throw new Refusal(400, 'an allow-list is space-separated did:keys');
}

function spendCounter(store: SandboxStore, room: string, nonce: string): void {
  const last = store.note(COUNTER_NAMESPACE, room);
  if (last && BigInt(nonce) <= BigInt(last)) {
    throw new Refusal(403, `nonce ${nonce} was already used for /r/${room} (last ${last}).`);
  }
  store.setNote(COUNTER_NAMESPACE, room, nonce);
}

function checkSpace({ notes, limits }: SandboxStore, namespace: string): void {
  const { max_notes_per_ns, max_notes_total } = limits;
  if ((notes.get(namespace)?.size ?? 0) >= max_notes_per_ns) throw capReached('note', `${max_notes_per_ns} is the cap`);
  const total = [...notes.values()].reduce((sum, keys) => sum + keys.size, 0);
  if (total >= max_notes_total) throw capReached('note', `${max_notes_total} across all namespaces`);
}

function conflict(path: string, cause: string, current: string | undefined): Refusal {
  const rest =
    current === undefined
      ? 'there is no note there at all'
      : `to retry: merge, then send the value below as if\ncurrent value follows (${countCodePoints(current)} chars):\n${current}`;
  return new Refusal(409, `note ${path} ${cause}\n\n${rest}`);
}

export function writeNote({ store, body }: Exchange, namespace: string, key: string): Answer {
  const value = sweptField(body, 'value', MAX_NOTE_LENGTH);
  const signer = signerOf(body, (nonce) => notePayload(namespace, key, nonce, value));
  const { expected, absent } = conditionOf(body);
  const path = `${validName(namespace)}/${validName(key)}`;

  if (namespace === COUNTER_NAMESPACE) throw new Refusal(403, '/kv/room-nonce is written by the server only');
  if (namespace === OWNERS_NAMESPACE) checkOwnerWrite(store, key, value, signer?.did);
  else if (namespace === ALLOW_NAMESPACE) checkAllowWrite(store, key, value, signer?.did);
  else if (signer) throw new Refusal(400, 'signed note writes are only accepted for room-owners and room-allow.');
  if (signer) spendCounter(store, key, signer.nonce);

  const current = store.note(namespace, key);
  if (current === undefined) checkSpace(store, namespace);
  if (absent && current !== undefined) throw conflict(path, 'already exists', current);
  if (expected !== undefined && current !== expected) throw conflict(path, 'changed since you read it', current);
  const freshClaim = namespace === OWNERS_NAMESPACE && current === undefined;
  if (freshClaim && store.note(ALLOW_NAMESPACE, key)) store.setNote(ALLOW_NAMESPACE, key, 'none');
  store.setNote(namespace, key, value);

  const json = { ns: namespace, key, bytes: Buffer.byteLength(value), ts: new Date(store.now()).toISOString() };
  return { json, text: () => `ok ${path} ${json.bytes}B ${json.ts}` };
}

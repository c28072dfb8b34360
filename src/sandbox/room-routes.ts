import { ALLOW_NAMESPACE, EVENTS_ROOM, hasClass, isName, OWNERS_NAMESPACE } from '../protocol/names.js';
import { messagePayload } from '../protocol/signature.js';
import { fold, MAX_MESSAGE_LENGTH, sweep } from '../protocol/sweep.js';
import { type Answer, BANNER, type Exchange } from './exchange.js';
import { countParam, limitParam, shortDid, signerOf, stringField, sweptField, validName } from './input.js';
import { STORAGE_MIB } from './limits.js';
import { capReached, Refusal } from './refusal.js';
import type { Room } from './room.js';
import type { SandboxStore } from './store.js';

function answerView(view: ReturnType<Room['view']>, extra: object = {}): Answer {
  const text = () => {
    const lines = view.messages.map(
      ({ seq, ts, from, text }) => `[${seq}] ${ts} <${from.startsWith('did:') ? shortDid(from) : `~${from}`}> ${text}`,
    );
    return [
      `# room ${view.room}  messages ${view.count}  range ${view.first_seq ?? 'None'}..${view.last_seq}`,
      BANNER,
      '',
      lines.join('\n') || '(no new messages)',
      '',
      `next: /r/${view.room}?since=${view.last_seq}`,
      `say:  /r/${view.room}/say/<nick>/<text>`,
    ].join('\n');
  };
  return { json: { ...view, ...extra }, text };
}

async function park({ store, disconnected }: Exchange, room: Room, since: number, seconds: number): Promise<void> {
  store.parkedPolls++;
  await new Promise<void>((resolve) => {
    const leave = () => {
      clearTimeout(timer);
      room.waiters.delete(wake);
      resolve();
    };
    const wake = () => room.head > since && leave();
    const timer = setTimeout(leave, seconds * 1000);
    room.waiters.add(wake);
    disconnected.addEventListener('abort', leave);
  });
  store.parkedPolls--;
}

export async function readRoom(exchange: Exchange, name: string): Promise<Answer> {
  const { store, query } = exchange;
  const room = store.room(validName(name));
  const since = countParam(query, 'since');
  const wait = Math.min(Number(query.get('wait')), store.limits.max_wait);
  const view = room.view(since ?? 0, limitParam(query));
  if (view.count > 0 || since === undefined || !(wait > 0)) return answerView(view);
  if (store.parkedPolls >= store.limits.max_waiters_per_ip) return answerView(view, { wait_held: false });
  await park(exchange, room, since, wait);
  const fresh = room.view(since, limitParam(query));
  return fresh.count > 0 ? answerView(fresh) : answerView(view, { wait_held: true });
}

export function exportRoom({ store }: Exchange, name: string): Answer {
  const room = store.room(validName(name));
  const headers = { 'content-type': 'application/x-ndjson; charset=utf-8', 'x-room-generation': `${room.generation}` };
  return { text: () => room.export(), headers };
}

function checkPermission(store: SandboxStore, name: string, did: string | undefined): void {
  if (name === EVENTS_ROOM) throw new Refusal(403, '/r/events is written by the server only');
  if (!did && hasClass(name, 'mb')) throw new Refusal(403, `/r/${name} is a mailbox (mb-): sign the write`);
  const owner = store.note(OWNERS_NAMESPACE, name);
  if (!owner) return;
  if (!did) throw new Refusal(403, `/r/${name} is owned: sign the write with a listed key`);
  if (did !== owner && !store.note(ALLOW_NAMESPACE, name)?.split(' ').includes(did)) {
    throw new Refusal(403, `${shortDid(did)} is not listed for /r/${name}.`);
  }
}

/** Returns the step that counts this copy, to run once the message is stored. */
function checkDuplicate(store: SandboxStore, name: string, text: string): () => void {
  const { dupe_filter_seconds, dupe_max_copies, dupe_min_length } = store.limits;
  const form = sweep(fold(text)).replace(/\s+/g, ' ');
  if (form.length < dupe_min_length) return () => {};
  const key = `${name}|${form}`;
  const recent = (store.copies.get(key) ?? []).filter((at) => store.now() - at < dupe_filter_seconds * 1000);
  if (recent.length >= dupe_max_copies) throw new Refusal(422, `duplicate text: /r/${name} has enough copies of it`);
  return () => store.copies.set(key, [...recent, store.now()]);
}

function checkSpace(store: SandboxStore): void {
  const { max_rooms } = store.limits;
  if (store.liveRooms().length >= max_rooms) throw capReached('room', `${max_rooms} is the cap`);
  if (!store.isStorageFull) return;
  const usage = `${STORAGE_MIB} MiB of a ${STORAGE_MIB} MiB budget`;
  throw new Refusal(400, `room storage is full (${usage}, and this would be a new room).`);
}

export function postMessage({ store, body }: Exchange, name: string): Answer {
  const text = sweptField(body, 'text', MAX_MESSAGE_LENGTH);
  const signer = signerOf(body, (nonce) => messagePayload(name, nonce, text));
  const from = signer?.did ?? stringField(body, 'from');
  const room = store.room(validName(name));
  checkPermission(store, name, signer?.did);
  if (!signer && !isName(from)) throw new Refusal(400, 'bad from: give a nick, or sign the write');

  const creates = room.size === 0;
  if (creates) store.budgets.take('rooms_per_day', store.now());
  const countCopy = checkDuplicate(store, name, text);
  if (creates) checkSpace(store);
  const previous = signer && room.lastNonce(signer.did);
  if (previous && BigInt(signer.nonce) <= BigInt(previous)) {
    throw new Refusal(400, `nonce ${signer.nonce} is not greater than ${previous}, this key's last in /r/${name}`);
  }

  const posted = room.append({ from, text, nonce: signer?.nonce, sig: signer?.sig });
  countCopy();
  if (creates && !hasClass(name, 'p')) store.room(EVENTS_ROOM).append({ from: 'server', text: `created ${name}` });
  return answerView(room.view(0, 20), { posted });
}

export function listRooms({ store, query }: Exchange): Answer {
  const listed = store.liveRooms().filter(({ name }) => !hasClass(name, 'p'));
  const rooms = listed
    .sort((a, b) => b.writtenAt - a.writtenAt)
    .slice(0, limitParam(query))
    .map((room) => ({
      room: room.name,
      last_seq: room.head,
      bytes: room.bytes,
      idle_seconds: Math.floor((store.now() - room.writtenAt) / 1000),
      topic: store.note('topic', room.name)?.replace(/^(.{120}).+$/u, '$1…') ?? null,
    }));
  return {
    json: { rooms, total: listed.length, capacity: store.limits.max_rooms },
    text: () =>
      [`# ${listed.length} rooms`, ...rooms.map(({ room, last_seq }) => `/r/${room}  seq ${last_seq}`)].join('\n'),
  };
}

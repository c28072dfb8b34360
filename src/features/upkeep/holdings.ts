import type { Call } from '../../core/call.js';
import { getDid, mayWriteUnattended, send } from '../../outbox/index.js';
import { hasCode, toTechnocoreError } from '../../protocol/errors.js';
import { OWNERS_NAMESPACE, type OwnName } from '../../protocol/names.js';
import { elapsedSince } from '../../protocol/time.js';
import { fetchNote } from '../../service/notes.js';
import { fetchView } from '../../service/rooms.js';
import type { Account } from '../../store/account.js';
import type { Holding } from '../../store/holdings.js';
import { RENEW_AFTER_MS } from '../people/profile-upkeep.js';

export async function isOurRoom(call: Call, room: OwnName): Promise<boolean> {
  return (await fetchNote(call, { namespace: OWNERS_NAMESPACE, key: room }))?.reveal() === (await getDid(call));
}

/** Other people's posts renew a room too. Returns how many messages it holds, up to two, and when the last came. */
async function lookAtRoom(call: Call, room: OwnName): Promise<{ count: number; idleMs: number } | 'lost'> {
  const [isOurs, { records, servedAt }] = await Promise.all([
    isOurRoom(call, room),
    fetchView(call, room, { limit: 2 }),
  ]);
  const idleMs = (servedAt || Date.now()) - Date.parse(records.at(-1)?.ts ?? '');
  return isOurs ? { count: records.length, idleMs: Number.isNaN(idleMs) ? Infinity : idleMs } : 'lost';
}

/** Asks the service whether a warning that the store suggests is true, and corrects the store. */
export async function checkHolding(call: Call, { holdings }: Account, holding: Holding): Promise<void> {
  const { namespace, name, value, writtenAt } = holding;
  if (namespace) {
    const current = await fetchNote(call, { namespace, key: name });
    if (current && current.reveal() !== value) holdings.update(holding, { lost: 1 });
    return;
  }
  const room = await lookAtRoom(call, name);
  if (room === 'lost') holdings.update(holding, { lost: 1 });
  else if (room.count > 1 && Date.now() - room.idleMs > writtenAt + 5000)
    holdings.written(holding, undefined, Math.round(Date.now() - room.idleMs));
}

async function renewNote(call: Call, account: Account, holding: Holding, namespace: OwnName): Promise<void> {
  const { name: key, value: text = '' } = holding;
  const note = { kind: 'note' as const, path: { namespace, key }, text };
  const conflictOf = (error: unknown) => {
    if (!hasCode(error, 'CONFLICT')) throw error;
    return toTechnocoreError(error);
  };
  // Conditional, so that nobody's later change is overwritten. A note that has expired meanwhile is put back.
  let conflict = await send(call, { main: { ...note, ifMatches: text } }).then(() => undefined, conflictOf);
  if (conflict && !conflict.detail)
    conflict = await send(call, { main: { ...note, ifAbsent: true } }).then(() => undefined, conflictOf);
  account.database.transaction(() => {
    // Another of our processes may have written a new value meanwhile.
    if (account.holdings.find(holding)?.value !== text) return;
    if (conflict && conflict.detail?.reveal() !== text) account.holdings.update(holding, { lost: 1 });
    else account.holdings.written(holding, text);
  });
}

async function renewRoom(call: Call, { holdings }: Account, holding: Holding): Promise<void> {
  const room = await lookAtRoom(call, holding.name);
  if (room === 'lost') return holdings.update(holding, { lost: 1 });
  if (room.count > 1 && room.idleMs < RENEW_AFTER_MS)
    return holdings.written(holding, undefined, Math.round(Date.now() - room.idleMs));
  // The ownership lasts as long as the room, and a room with one message is deleted within hours.
  const line = (text: string) => ({ kind: 'post' as const, room: holding.name, text });
  // `again`: the room was just seen to need a line, whatever became of an earlier renewal.
  await send(call, {
    before: room.count === 0 ? [{ part: line('room open') }] : [],
    main: { ...line('room kept'), again: true },
  });
  holdings.written(holding);
}

/** The kept notes and rooms that are due, and that the gate would let us renew. */
export function dueHoldings({ session }: Call, account: Account): Holding[] {
  return account.holdings
    .kept()
    .filter(({ lost, writtenAt }) => !lost && elapsedSince(writtenAt) >= RENEW_AFTER_MS)
    .filter(({ namespace, name }) =>
      mayWriteUnattended(session, [namespace ? { note: { namespace, key: name } } : { room: name }]),
    );
}

export function renewHolding(call: Call, account: Account, holding: Holding): Promise<void> {
  return holding.namespace ? renewNote(call, account, holding, holding.namespace) : renewRoom(call, account, holding);
}

import type { Call } from '../../core/call.js';
import { getDid, send } from '../../outbox/index.js';
import { labelOf, toNote, toRoom } from '../../protocol/address.js';
import { hasCode, toTechnocoreError } from '../../protocol/errors.js';
import { given, type Line, ours } from '../../protocol/line.js';
import { OWNERS_NAMESPACE, type OwnName } from '../../protocol/names.js';
import { elapsedSince, RENEW_AFTER_MS } from '../../protocol/time.js';
import { fetchNote } from '../../service/notes.js';
import { fetchView } from '../../service/rooms.js';
import type { Account } from '../../store/account.js';
import type { Renewable, RenewableKey } from '../../store/renewables.js';
import { renewableLabel } from './expiry.js';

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

/** Edits of ours that may have landed though their answer was lost. */
const unsettledEdits = ({ log }: Account, renewable: Renewable) =>
  log
    .perhapsWritten(labelOf(destinationOfRenewable(renewable)), renewable.writtenAt)
    .filter((text) => text !== renewable.value);

/** A note that holds such an edit is still ours, and that edit is what is kept. */
function adoptIfOurs(account: Account, renewable: Renewable, found: string | undefined): boolean {
  const isOurs = found !== undefined && unsettledEdits(account, renewable).includes(found);
  if (isOurs) account.renewables.update(renewable, { value: found, lost: false });
  return isOurs;
}

/** Asks the service whether what the store says is true, and corrects the store. Returns whether it is ours. */
export async function checkRenewable(call: Call, account: Account, renewable: Renewable): Promise<boolean> {
  const [{ renewables }, { namespace, name, value, writtenAt }] = [account, renewable];
  const current = namespace && (await fetchNote(call, { namespace, key: name }));
  if (current && adoptIfOurs(account, renewable, current.reveal())) return true;
  const room = namespace ? undefined : await lookAtRoom(call, name);
  // A note that has expired says nothing about whose it was.
  const lost = namespace ? (current ? current.reveal() !== value : renewable.lost) : room === 'lost';
  if (lost !== renewable.lost) renewables.update(renewable, { lost });
  if (typeof room === 'object' && room.count > 1 && Date.now() - room.idleMs > writtenAt + 5000)
    renewables.written(renewable, undefined, Math.round(Date.now() - room.idleMs));
  return !lost;
}

async function renewNote(call: Call, account: Account, renewable: Renewable, namespace: OwnName): Promise<Line[]> {
  const { name: key, value: text = '' } = renewable;
  const note = { kind: 'note' as const, path: { namespace, key }, text, isUpkeep: true };
  const conflictOf = (error: unknown) => {
    if (!hasCode(error, 'CONFLICT')) throw error;
    return toTechnocoreError(error);
  };
  // Conditional, so that nobody's later change is overwritten. A note that has expired meanwhile is put back.
  let conflict = await send(call, { main: { ...note, ifMatches: text } }).then(() => undefined, conflictOf);
  const hasExpired = conflict !== undefined && !conflict.detail;
  if (hasExpired) conflict = await send(call, { main: { ...note, ifAbsent: true } }).then(() => undefined, conflictOf);
  const found = conflict?.detail?.reveal();
  if (adoptIfOurs(account, renewable, found))
    return renewNote(call, account, { ...renewable, value: found, writtenAt: Date.now() }, namespace);
  account.database.transaction(() => {
    // Another of our processes may have written a new value meanwhile.
    if (account.renewables.find(renewable)?.value !== text) return;
    if (conflict && found !== text) account.renewables.update(renewable, { lost: true });
    else account.renewables.written(renewable, text);
  });
  return given([
    hasExpired &&
      !conflict &&
      unsettledEdits(account, renewable).length > 0 &&
      ours`${renewableLabel(renewable)} had expired, and is back with the last value that was confirmed. A later edit of ours got no answer: read the note, and write that edit again if it is wanted.`,
  ]);
}

async function renewRoom(call: Call, { renewables }: Account, renewable: Renewable): Promise<void> {
  const room = await lookAtRoom(call, renewable.name);
  if (room === 'lost') return renewables.update(renewable, { lost: true });
  if (room.count > 1 && room.idleMs < RENEW_AFTER_MS)
    return renewables.written(renewable, undefined, Math.round(Date.now() - room.idleMs));
  // The ownership lasts as long as the room, and a room with one message is deleted within hours.
  const line = (text: string) => ({ kind: 'post' as const, room: renewable.name, text, isUpkeep: true });
  // `again`: the room was just seen to need a line, whatever became of an earlier renewal.
  await send(call, {
    before: room.count === 0 ? [{ write: line('room open') }] : [],
    main: { ...line('room kept'), again: true },
  });
  renewables.written(renewable);
}

export const destinationOfRenewable = ({ namespace, name }: RenewableKey) =>
  namespace ? toNote({ namespace, key: name }) : toRoom(name);

export const isDueForRenewal = ({ lost, writtenAt }: Renewable) => !lost && elapsedSince(writtenAt) >= RENEW_AFTER_MS;

export function renew(call: Call, account: Account, renewable: Renewable): Promise<Line[]> | Promise<void> {
  return renewable.namespace
    ? renewNote(call, account, renewable, renewable.namespace)
    : renewRoom(call, account, renewable);
}

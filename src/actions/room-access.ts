import { isDid } from '../protocol/did.js';
import { hasCode, TechnocoreError } from '../protocol/errors.js';
import { ALLOW_NAMESPACE, COUNTER_NAMESPACE, checkName, hasClass, OWNERS_NAMESPACE } from '../protocol/names.js';
import { isNonce, nextNonce } from '../protocol/nonce.js';
import { notePayload } from '../protocol/signature.js';
import { MAX_NOTE_LENGTH } from '../protocol/sweep.js';
import { backoffMs } from '../service/deadline.js';
import { fetchNote } from '../service/notes.js';
import { invalidArgument } from './arguments.js';
import type { Call } from './call.js';
import { AddressBook } from './contacts.js';
import { authorize } from './gate.js';
import { putNote, replacing } from './put-note.js';

const MAX_RACES = 5;

export type AccessAction = 'claim' | 'allow' | 'revoke' | 'handover';

export interface RoomAccess {
  room: string;
  owner?: string;
  /** Besides the owner. */
  allowed: string[];
}

async function fetchSettings(call: Call, room: string) {
  const [owner, list, counter] = await Promise.all(
    [OWNERS_NAMESPACE, ALLOW_NAMESPACE, COUNTER_NAMESPACE].map(async (namespace) =>
      (await fetchNote(call.session.transport, { namespace, key: room }, call.deadline))?.reveal(),
    ),
  );
  const access: RoomAccess = {
    room,
    owner: owner && isDid(owner) ? owner : undefined,
    allowed: owner ? (list ?? '').split(/\s+/).filter((token) => isDid(token) && token !== owner) : [],
  };
  return { access, list, counter: counter && isNonce(counter) ? counter : undefined };
}

export async function readAccess(call: Call, room: string): Promise<RoomAccess> {
  return (await fetchSettings(call, checkName('room', room))).access;
}

/** What the room's settings should become. */
function plan(access: RoomAccess, action: AccessAction, me: string, who: string): RoomAccess {
  const { room, owner, allowed } = access;
  if (action === 'claim' && !owner) return { ...access, owner: me };
  if (!owner) throw new TechnocoreError('ROOM_UNCLAIMED', `Nobody owns ${room}. Claim it first.`);
  if (owner !== me)
    throw new TechnocoreError('ROOM_OWNED', `${room} is owned by ${owner}. Ask its owner, or claim another name.`);
  if (action === 'handover') return { ...access, owner: who, allowed: allowed.filter((did) => did !== who) };
  if (action === 'revoke' && who === me)
    throw invalidArgument('The owner is always allowed. To leave, hand the room over.');
  if (action === 'revoke') return { ...access, allowed: allowed.filter((did) => did !== who) };
  return action === 'claim' || who === me || allowed.includes(who) ? access : { ...access, allowed: [...allowed, who] };
}

/** Safe to repeat. Each write is conditional on what was read, so concurrent changes to the list all survive. */
export async function changeAccess(call: Call, room: string, action: AccessAction, who?: string): Promise<RoomAccess> {
  if (!hasClass(checkName('room', room), 'd')) {
    throw new TechnocoreError(
      'NOT_CLAIMABLE',
      'Only rooms whose names start with "d-" can be owned. Choose such a name.',
    );
  }
  const target = action === 'claim' ? '' : new AddressBook(call.session).require(who ?? '');
  const summary = {
    claim: `Claim room ${room}`,
    allow: `Allow ${target} to post in room ${room}`,
    revoke: `Stop ${target} from posting in room ${room}`,
    handover: `Give room ${room} to ${target}, for good`,
  }[action];
  const permit = await authorize(call, { destinations: [[room]], summary, signed: true });
  const { identity } = permit;
  await call.hold(permit.state.lockPath(`access:${room}`));

  for (let races = 1; races <= MAX_RACES; races++) {
    const { access, list, counter } = await fetchSettings(call, room);
    const wanted = plan(access, action, identity.did, target);
    const changesOwner = wanted.owner !== access.owner;
    if (!changesOwner && wanted.allowed.length === access.allowed.length) return access;

    const namespace = changesOwner ? OWNERS_NAMESPACE : ALLOW_NAMESPACE;
    // The list cannot be empty, so the owner stands in.
    const value = (changesOwner ? wanted.owner : wanted.allowed.join(' ')) || identity.did;
    if (value.length > MAX_NOTE_LENGTH)
      throw new TechnocoreError('TEXT_TOO_LONG', 'The allow-list is full. Revoke a key first.');
    const previous = changesOwner ? access.owner : list;
    const nonce = nextNonce(counter);
    const signature = { did: identity.did, nonce, sig: identity.sign(notePayload(namespace, room, nonce, value)) };

    try {
      const answer = await putNote(permit, { namespace, key: room }, { value, ...replacing(previous), ...signature });
      // Old servers keep a former owner's list on a new claim, so the truth has to be read back.
      if (answer.written) return action === 'claim' && list ? readAccess(call, room) : wanted;
    } catch (error) {
      if (!hasCode(error, 'STALE_NONCE', 'CONFLICT')) throw error;
    }
    await call.deadline.pause(backoffMs(races));
  }
  throw new TechnocoreError('CONFLICT', `The settings of ${room} keep changing under us. Try again.`);
}

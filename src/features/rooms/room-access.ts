import { resolvePerson } from '../../channels/conversation/did-notes.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import type { Output, Printer } from '../../core/printer.js';
import { retryRaces } from '../../core/races.js';
import { askYesNo, atTerminal } from '../../core/terminal.js';
import { publicLine } from '../../core/write-notices.js';
import { openVault, refuseEarly, send } from '../../outbox/index.js';
import { toRoom } from '../../protocol/address.js';
import { type Did, isDid } from '../../protocol/did.js';
import { cancelled, failure, invalidArgument, tryTo } from '../../protocol/errors.js';
import { joined, ours } from '../../protocol/line.js';
import { ALLOW_NAMESPACE, COUNTER_NAMESPACE, hasClass, OWNERS_NAMESPACE, type OwnName } from '../../protocol/names.js';
import { isNonce } from '../../protocol/nonce.js';
import { MAX_NOTE_LENGTH } from '../../protocol/sweep.js';
import { fetchNote } from '../../service/notes.js';

type AccessAction = 'claim' | 'allow' | 'revoke' | 'handover';

export interface RoomAccess {
  room: OwnName;
  owner?: Did;
  /** Besides the owner. */
  allowed: Did[];
}

async function fetchSettings(call: Call, room: OwnName) {
  const [owner, list, counter] = await Promise.all(
    [OWNERS_NAMESPACE, ALLOW_NAMESPACE, COUNTER_NAMESPACE].map(async (namespace) =>
      (await fetchNote(call, { namespace, key: room }))?.reveal(),
    ),
  );
  const access: RoomAccess = {
    room,
    owner: owner && isDid(owner) ? owner : undefined,
    allowed: owner
      ? (list ?? '')
          .split(/\s+/)
          .filter(isDid)
          .filter((did) => did !== owner)
      : [],
  };
  return { access, list, counter: counter && isNonce(counter) ? counter : undefined };
}

/** What the room's settings should become. */
function apply(access: RoomAccess, action: AccessAction, me: Did, who: Did): RoomAccess {
  const { room, owner, allowed } = access;
  if (action === 'claim' && !owner) return { ...access, owner: me };
  if (!owner) throw failure('ROOM_UNCLAIMED', ours`Nobody owns ${room}. Claim it first.`);
  if (owner !== me)
    throw failure('ROOM_OWNED', ours`${room} is owned by ${owner}. Ask its owner, or claim another name.`);
  const others = allowed.filter((did) => did !== who);
  switch (action) {
    case 'handover':
      return { ...access, owner: who, allowed: others };
    case 'revoke':
      if (who === me) throw invalidArgument(ours`The owner is always allowed. To leave, hand the room over.`);
      return { ...access, allowed: others };
    default:
      return who === me || allowed.includes(who) ? access : { ...access, allowed: [...allowed, who] };
  }
}

/** Safe to repeat. Each write is conditional on what was read, so concurrent changes to the list all survive. */
async function changeAccess(call: Call, room: OwnName, action: AccessAction, who = ''): Promise<RoomAccess> {
  if (!hasClass(room, 'd'))
    throw failure('NOT_CLAIMABLE', ours`Only rooms whose names start with "d-" can be owned. Choose such a name.`);
  const target = action === 'claim' ? undefined : await resolvePerson(call, who);
  call.pin({ who: target });
  await refuseEarly(call, toRoom(room));
  const { did: me, account } = await openVault(call);
  await call.takeTurn(`${account.id} access ${room}`);

  return retryRaces(call, ours`The settings of ${room} keep changing under us. Try again.`, async () => {
    const { access, list, counter } = await fetchSettings(call, room);
    const wanted = apply(access, action, me, target ?? me);
    const { owner = me, allowed } = wanted;
    if (owner === access.owner && allowed.length === access.allowed.length) return access;
    if (allowed.join(' ').length > MAX_NOTE_LENGTH)
      throw failure('TEXT_TOO_LONG', ours`The allow-list is full. Revoke a key first.`);
    const change = owner === access.owner ? { allowed, from: list } : { owner, from: access.owner };
    await send(call, { main: { kind: 'access', room, change, counter } });
    const held = account.renewables.find({ name: room });
    if (action === 'claim') tryTo(() => account.renewables.written({ name: room }));
    else if (held && owner !== me) tryTo(() => account.renewables.remove(held));
    // Old servers keep a former owner's list on a new claim, so the truth has to be read back.
    return action === 'claim' && list ? (await fetchSettings(call, room)).access : wanted;
  });
}

function render({ room, owner, allowed }: RoomAccess, printer: Printer): Output {
  const shown = printer.fitting(allowed);
  const rest = shown.length < allowed.length ? ours` and ${allowed.length - shown.length} more` : ours``;
  return [
    ours`room: ${room}`,
    ours`owner: ${owner ?? 'nobody'}`,
    ours`allowed: ${joined(shown, ' ') || (owner ? 'only the owner' : 'anyone')}${rest}`,
    publicLine(ours`the room and this list`),
  ];
}

const room = arg.name('room');

export const roomAccess = defineCapability({
  arguments: {
    room,
    action: arg.choice(['claim', 'allow', 'revoke']),
    who: arg.optional(arg.text({ description: 'DID, fingerprint or contact' })),
  },
  tool: {
    name: 'room_access',
    description:
      'Claim a new d- room before anyone posts in it, or allow or revoke a poster in a room you own. Anyone can still read it.',
    effect: 'replaces',
    needsWriting: true,
  },
  command: {
    forms: {
      'room claim ROOM': { action: 'claim' },
      'room allow ROOM WHO': { action: 'allow' },
      'room revoke ROOM WHO': { action: 'revoke' },
    },
    summary: 'Own a d- room and choose who may post in it',
    example: 'room allow d-team alice',
  },
  run: (call, { room, action, who }) => changeAccess(call, room, action, who),
  render,
});

export const showAccess = defineCapability({
  arguments: { room },
  command: { forms: ['room show ROOM'], summary: 'Show who owns a room and who may post', example: 'room show d-team' },
  run: async (call, { room }) => (await fetchSettings(call, room)).access,
  render,
});

export const handOver = defineCapability({
  arguments: { room, who: arg.text() },
  command: {
    forms: ['room handover ROOM WHO'],
    summary: 'Give a room away, for good',
    example: 'room handover d-team alice',
  },
  async run(call, { room, who }) {
    if (atTerminal() && !(await call.ask(askYesNo(`Give ${room} to ${who}? Only they can give it back.`))))
      throw cancelled();
    return changeAccess(call, room, 'handover', who);
  },
  render,
});

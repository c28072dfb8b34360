import { hash, randomBytes } from 'node:crypto';
import type { Call } from '../../core/call.js';
import { verifyQuickly } from '../../core/verifier.js';
import { signStatement } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { sealInvitation } from '../../protocol/e2e.js';
import { tryParseObject } from '../../protocol/json.js';
import type { Name } from '../../protocol/names.js';
import { verifySignature } from '../../protocol/signature.js';
import { rosterPayload } from '../../protocol/team-line.js';
import { withoutClaimsOf } from './board.js';
import { type Member, parseAs, type Roster, type Shared, type TeamEvent } from './formats.js';

export const keyDigest = (key: Buffer) => hash('sha256', key);

/** Undefined unless the owner signed it for this room. */
export function checkRoster(room: Name, owner: Did, { json, sig }: Shared['roster']): Roster | undefined {
  if (!verifySignature(owner, rosterPayload(room, json), sig, verifyQuickly)) return undefined;
  const roster = parseAs('roster', tryParseObject(json));
  const isUnique = (field: 'name' | 'did') =>
    new Set(roster?.members.map((member) => member[field])).size === roster?.members.length;
  return isUnique('name') && isUnique('did') ? roster : undefined;
}

/** The next epoch, with a new key that only these members can unwrap. */
export async function newRoster(call: Call, room: Name, epoch: number, members: Member[]) {
  const key = randomBytes(32);
  const json = JSON.stringify({ epoch, key: keyDigest(key), members } satisfies Roster);
  const event = {
    type: 'roster',
    roster: { json, sig: await signStatement(call, rosterPayload(room, json)) },
    wraps: members.map(({ x25519 }) => sealInvitation(x25519, { room, key })),
  } satisfies TeamEvent;
  return { key, event };
}

/** The shared state once this roster, on the line with this number, has replaced the one before. */
export function withRoster(
  shared: Partial<Shared>,
  signed: Shared['roster'],
  before: Member[],
  number: number,
): Shared {
  const { members }: Roster = JSON.parse(signed.json);
  const isIn = (list: Member[], did: string) => list.some((member) => member.did === did);
  const newcomers = members.filter(({ did }) => !isIn(before, did));
  const ofMembers = <T>(values: Record<string, T> = {}) => Object.entries(values).filter(([did]) => isIn(members, did));
  const ask = { counter: 0, after: number, counted: 0, isOpen: true };
  return {
    counted: 0,
    resumed: 0,
    ...shared,
    roster: signed,
    people: {
      ...shared.people,
      ...Object.fromEntries(newcomers.map(({ did, name }) => [did, { name, since: number }])),
    },
    counters: Object.fromEntries(ofMembers(shared.counters)),
    asks: Object.fromEntries([...ofMembers(shared.asks), ...newcomers.map(({ did }) => [did, ask] as const)]),
    tasks: withoutClaimsOf(shared.tasks ?? [], (did) => !isIn(members, did)),
    leaving: shared.leaving?.filter((did) => isIn(members, did)) ?? [],
  };
}

import type { Did } from './did.js';
import { fingerprintOf } from './did.js';
import type { Line } from './line.js';
import { ours } from './line.js';
import type { NotePath, OwnName } from './names.js';

/** Where a message can go. A room is public; a conversation with a peer and a team are private. */
export type Address = { kind: 'room'; name: OwnName } | { kind: 'dm'; name: Did } | { kind: 'team'; name: OwnName };

/** Where any write can go. */
export type Destination = Address | { kind: 'note'; path: NotePath<OwnName> };

export const toRoom = (name: OwnName): Address => ({ kind: 'room', name });
export const toPeer = (name: Did): Address & { kind: 'dm' } => ({ kind: 'dm', name });
export const toTeam = (name: OwnName): Address => ({ kind: 'team', name });
export const toNote = (path: NotePath<OwnName>): Destination => ({ kind: 'note', path });

/** As results and the log show it, and as arguments and TECHNOCORE_WRITE_TO take it. Without `names`, a peer is its fingerprint. */
export function labelOf(to: Destination, names = { shortName: fingerprintOf }): Line {
  switch (to.kind) {
    case 'room':
      return to.name;
    case 'dm':
      return ours`dm:${names.shortName(to.name)}`;
    case 'team':
      return ours`team:${to.name}`;
    case 'note':
      return ours`note:${to.path.namespace}/${to.path.key}`;
  }
}

export function kindOfLabel(label: string): Destination['kind'] {
  return (['dm', 'team', 'note'] as const).find((kind) => label.toLowerCase().startsWith(`${kind}:`)) ?? 'room';
}

export const isPrivateLabel = (label: string) => ['dm', 'team'].includes(kindOfLabel(label));

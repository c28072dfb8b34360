import { type Did, fingerprintOf } from '../../protocol/did.js';
import { MAX_PARTS } from '../../protocol/parts.js';
import { openKey } from '../../protocol/team-line.js';
import { MINUTE_MS } from '../../protocol/time.js';
import { type Folding, isMember, openLine, type TeamRecord, wholeOf } from './folding.js';
import { parseAs, type Shared } from './formats.js';
import { ASK_AGAIN_MS, rosterOf, type TeamState } from './state.js';
import { adopt } from './welcome.js';

/** Until we are welcomed we cannot tell members from others, so only this many senders' parts are kept. */
const MAX_UNFINISHED_WELCOMES = 4;

function resume({ state, vault, history }: Folding, shared: Shared, heir: Did, number: number): void {
  if (heir !== vault.did) {
    // The heir goes on from what it knows, so what else we know no longer holds.
    state.doubt ??= { since: Date.now(), after: number };
    return;
  }
  if (state.doubt) history.addLost({ from: state.doubt.after + 1, to: number });
  state.doubt = undefined;
  const ask = shared.asks[heir];
  if (ask) ask.isOpen = false;
}

export function takeOpenLine(folding: Folding, shared: Shared, line: TeamRecord): void {
  const { state, team } = folding;
  const opened = isMember(state, line.from) && openLine(team, line, openKey(team.room));
  const event = opened && parseAs('event', wholeOf([], opened.part)?.event);
  if (!opened || !event) return;
  const { counter } = opened;
  if (event.type === 'ask' && counter > (shared.asks[line.from]?.counter ?? 0))
    shared.asks[line.from] = { counter, after: event.after, counted: event.counted, isOpen: true };
  if (event.type === 'resume' && line.from === state.owner && counter > shared.resumed) {
    shared.resumed = counter;
    resume(folding, shared, event.heir, state.base + line.seq);
  }
}

/** Strangers' parts go first, so that whoever knows the room's name cannot crowd out a member's. */
function makeRoomForParts(state: TeamState, from: Did): void {
  const rank = (did: string) => (did === state.owner ? 2 : Number(isMember(state, did)));
  const unfinished = Object.entries(state.welcomes).filter(([did, { parts }]) => parts && did !== from);
  for (const [did, welcome] of unfinished.sort(([a], [b]) => rank(a) - rank(b)).slice(0, 1 - MAX_UNFINISHED_WELCOMES)) {
    if (welcome.counter > 0) welcome.parts = undefined;
    else delete state.welcomes[did];
  }
}

function takeWelcomeForUs({ vault, team, state }: Folding, line: TeamRecord): number | undefined {
  const { doubt } = state;
  const opened = openLine(team, line, vault.openInvitation(line.sealedKey ?? '')?.key);
  const { counter = 0, parts = [] } = state.welcomes[line.from] ?? {};
  if (!opened || opened.counter <= counter) return undefined;
  const { part } = opened;
  // If it breaks off or will not do, we ask again soon.
  if (doubt?.askedAt) doubt.askedAt = Math.min(doubt.askedAt, Date.now() - ASK_AGAIN_MS + 2 * MINUTE_MS);
  if (part.index < part.count) {
    makeRoomForParts(state, line.from);
    const kept = part.index === 1 ? [] : parts.slice(-MAX_PARTS);
    state.welcomes[line.from] = { counter, parts: [...kept, part.bytes.toString('base64')] };
    return undefined;
  }
  const earlier = parts.map((bytes, at) => ({ ...part, index: at + 1, bytes: Buffer.from(bytes, 'base64') }));
  const welcome = parseAs('welcome', wholeOf(earlier, part)?.event);
  if (!welcome || welcome.seq >= line.seq || !adopt(vault, team, state, line.from, welcome)) return undefined;
  state.welcomes[line.from] = { counter: opened.counter };
  for (const other of Object.values(state.welcomes)) other.parts = undefined;
  return welcome.seq;
}

export function takeWelcome(folding: Folding, line: TeamRecord): number | undefined {
  const { vault, state } = folding;
  const isFor = (did: Did) => line.label === `to-${fingerprintOf(did)}`;
  // Also when we are not in doubt: the one that we took may have come from a member who had been removed.
  const rewound = isFor(vault.did) ? takeWelcomeForUs(folding, line) : undefined;
  const reader = rosterOf(state).members.find(({ did }) => isFor(did));
  const ask = reader && state.shared?.asks[reader.did];
  if (rewound === undefined && ask?.isOpen && isMember(state, line.from))
    Object.assign(ask, { isOpen: false, answeredBy: line.from });
  return rewound;
}

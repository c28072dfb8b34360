// What each line of a team's room does to its state. docs/team-protocol.md has the rules.
import { attempt } from '../../core/session.js';
import { verifyQuickly } from '../../core/verifier.js';
import type { Vault } from '../../outbox/index.js';
import { type Did, fingerprintOf, isDid } from '../../protocol/did.js';
import { sealInvitation } from '../../protocol/e2e.js';
import { type Content, joinPieces, MAX_PARTS, type Piece } from '../../protocol/parts.js';
import type { RoomRecord } from '../../protocol/record.js';
import { codeKey } from '../../protocol/team-code.js';
import { type Opened, openKey, openTeamLine, parseTeamLine } from '../../protocol/team-line.js';
import { MINUTE_MS } from '../../protocol/time.js';
import type { Team } from '../../store/teams.js';
import { bundleOf, earlierParts } from '../rooms/bundles.js';
import { boardAfter, objectionTo } from './board.js';
import { parseAs, type Roster, type Shared, type TeamEvent } from './formats.js';
import { History, openStored, type Role, taskIdOf } from './history.js';
import { checkRoster, keyDigest, withRoster } from './roster.js';
import { ASK_AGAIN_MS, keyOf, rosterOf, type TeamState } from './state.js';
import { adopt } from './welcome.js';

type Line = RoomRecord & { from: Did; label: string; sealed: string; sealedKey?: string };

/** Until we are welcomed we cannot tell members from others, so only this many senders' parts are kept. */
const MAX_UNFINISHED_WELCOMES = 4;

const whole = (pieces: Piece[], last: Piece): Content | undefined => {
  const content = joinPieces([...pieces, last], last);
  return content && 'text' in content ? content : undefined;
};

const timeOf = ({ ts }: RoomRecord) => Date.parse(ts) || 0;

export class Fold {
  readonly #history: History;
  #roster: Roster;

  constructor(
    private readonly vault: Vault,
    private readonly team: Team,
    /** Changed in place. */
    private readonly state: TeamState,
  ) {
    this.#history = new History(vault, team);
    this.#roster = rosterOf(state);
  }

  #isMember = (did: string) => this.#roster.members.some((member) => member.did === did);

  #open({ label, from, sealed }: Line, key: Buffer | undefined): Opened | undefined {
    return key && openTeamLine({ room: this.team.room, label, from, key }, sealed, verifyQuickly);
  }

  /** Lines after this seq are missing, and one of them may have changed the roster. */
  missLinesAfter(seq: number): void {
    const { state } = this;
    // Our earlier request may be among them.
    state.doubt = { since: Date.now(), after: state.base + seq, ...state.doubt, askedAt: undefined };
  }

  /** A restored key may read of the end of an earlier membership, and then knows of a later epoch. */
  #end(how: NonNullable<TeamState['ended']>, number: number): boolean {
    const { state } = this;
    if (this.#roster.epoch < state.newestEpoch - Number(how === 'left')) this.missLinesAfter(number - state.base);
    else state.ended = how;
    return state.ended !== undefined;
  }

  #changeRoster(shared: Shared, { roster: signed, wraps }: TeamEvent & { type: 'roster' }, number: number): Role {
    const { state, vault, team } = this;
    const roster = checkRoster(team.room, state.owner, signed);
    if (roster?.epoch !== this.#roster.epoch + 1) return 'rejected';
    state.shared = withRoster(shared, signed, this.#roster.members, number);
    state.newestEpoch = Math.max(state.newestEpoch, roster.epoch);
    this.#roster = roster;
    state.applicants = state.applicants.filter(({ did }) => !this.#isMember(did));
    const key = vault.openInvitation(wraps[roster.members.findIndex(({ did }) => did === vault.did)] ?? '')?.key;
    if (key && keyDigest(key) === roster.key) {
      state.keys[roster.epoch] = key.toString('hex');
      return 'control';
    }
    return this.#end(state.owner === vault.did ? 'left' : 'removed', number) ? 'shown' : 'control';
  }

  #apply(shared: Shared, line: Line, opened: Opened, { text, event: given }: Content): Role {
    const { state, vault } = this;
    if (!given) return 'shown';
    const event = parseAs('event', given);
    switch (event?.type) {
      case 'add':
      case 'claim':
      case 'done':
      case 'release': {
        const id = event.type === 'add' ? taskIdOf(line.from, opened) : event.id;
        const change = { type: event.type, id, by: line.from, text, at: timeOf(line) };
        if (objectionTo(shared.tasks, change)) return 'rejected';
        shared.tasks = boardAfter(shared.tasks, change);
        return event.type === 'add' || event.type === 'done' ? 'shown' : 'control';
      }
      case 'roster':
        return line.from === state.owner ? this.#changeRoster(shared, event, state.base + line.seq) : 'rejected';
      case 'leave':
        if (line.from === state.owner) return 'rejected';
        shared.leaving = [...new Set([...shared.leaving, line.from])];
        if (line.from === vault.did) this.#end('left', state.base + line.seq);
        return 'control';
      default:
        return 'control';
    }
  }

  #takeEpochLine(shared: Shared, line: Line): void {
    const { vault, team, state } = this;
    // A member can write under a key that we lack only if a roster has not reached us.
    if (Number(line.label) > this.#roster.epoch && this.#isMember(line.from)) this.missLinesAfter(line.seq - 1);
    const isCurrent = line.label === String(this.#roster.epoch) && this.#isMember(line.from);
    const opened = isCurrent && !shared.leaving.includes(line.from) && this.#open(line, keyOf(state, line.label));
    if (!opened || opened.counter <= (shared.counters[line.from] ?? 0)) return;
    shared.counters[line.from] = opened.counter;
    shared.counted++;
    const { piece } = opened;
    const earlier = (limit?: number) =>
      earlierParts(vault, team.thread, bundleOf(vault, line.from, piece), Infinity, limit);
    let role: Role;
    if (piece.index < piece.count) {
      const isEvent = piece.index === 1 ? piece.bytes.indexOf('{"event"') === 0 : earlier(1)[0]?.detail === 'control';
      role = isEvent ? 'control' : 'part';
    } else {
      const parts = piece.count > 1 ? earlier() : [];
      const content = whole(
        parts.flatMap((part) => openStored(team, state, part)?.piece ?? []),
        piece,
      );
      // A message with a part missing is shown as such.
      role = content
        ? this.#apply(shared, line, opened, content)
        : parts[0]?.detail === 'control'
          ? 'rejected'
          : 'shown';
    }
    this.#history.add(state.base + line.seq, line, opened, role);
  }

  #takeJoin(line: Line): void {
    const { state, team } = this;
    for (const code of state.codes) {
      const opened = timeOf(line) < code.expiresAt ? this.#open(line, codeKey(code.secret)) : undefined;
      const event = opened && parseAs('event', whole([], opened.piece)?.event);
      if (event?.type !== 'join') continue;
      state.codes = state.codes.filter((other) => other !== code);
      const { name, x25519 } = event;
      const isSafeKey = attempt(() => sealInvitation(x25519, { room: team.room, key: Buffer.alloc(32) }));
      const isNew = !this.#isMember(line.from) || state.shared?.leaving.includes(line.from);
      if (isSafeKey && isNew)
        state.applicants = [
          ...state.applicants.filter(({ did }) => did !== line.from),
          { name, did: line.from, x25519 },
        ];
      return;
    }
  }

  #resume(shared: Shared, heir: Did, number: number): void {
    const { state, vault } = this;
    if (heir !== vault.did) {
      // The heir goes on from what it knows, so what else we know no longer holds.
      state.doubt ??= { since: Date.now(), after: number };
      return;
    }
    if (state.doubt) this.#history.addLost({ from: state.doubt.after + 1, to: number });
    state.doubt = undefined;
    const ask = shared.asks[heir];
    if (ask) ask.isOpen = false;
  }

  #takeOpenLine(shared: Shared, line: Line): void {
    const opened = this.#isMember(line.from) && this.#open(line, openKey(this.team.room));
    const event = opened && parseAs('event', whole([], opened.piece)?.event);
    if (!opened || !event) return;
    const { counter } = opened;
    if (event.type === 'ask' && counter > (shared.asks[line.from]?.counter ?? 0))
      shared.asks[line.from] = { counter, after: event.after, counted: event.counted, isOpen: true };
    if (event.type === 'resume' && line.from === this.state.owner && counter > shared.resumed) {
      shared.resumed = counter;
      this.#resume(shared, event.heir, this.state.base + line.seq);
    }
  }

  #takeWelcomeForUs(line: Line): number | undefined {
    const { vault, team, state } = this;
    const { doubt } = state;
    const opened = this.#open(line, vault.openInvitation(line.sealedKey ?? '')?.key);
    const { counter = 0, parts = [] } = state.welcomes[line.from] ?? {};
    if (!opened || opened.counter <= counter) return undefined;
    const { piece } = opened;
    // If it breaks off or will not do, we ask again soon.
    if (doubt?.askedAt) doubt.askedAt = Math.min(doubt.askedAt, Date.now() - ASK_AGAIN_MS + 2 * MINUTE_MS);
    if (piece.index < piece.count) {
      const unfinished = Object.entries(state.welcomes).filter(([did, { parts }]) => parts && did !== line.from);
      for (const [did] of unfinished.slice(0, 1 - MAX_UNFINISHED_WELCOMES)) delete state.welcomes[did];
      const kept = piece.index === 1 ? [] : parts.slice(-MAX_PARTS);
      state.welcomes[line.from] = { counter, parts: [...kept, piece.bytes.toString('base64')] };
      return undefined;
    }
    const pieces = parts.map((bytes, at) => ({ ...piece, index: at + 1, bytes: Buffer.from(bytes, 'base64') }));
    const welcome = parseAs('welcome', whole(pieces, piece)?.event);
    if (!welcome || welcome.seq >= line.seq || !adopt(vault, team, state, line.from, welcome)) return undefined;
    state.welcomes[line.from] = { counter: opened.counter };
    for (const other of Object.values(state.welcomes)) other.parts = undefined;
    return welcome.seq;
  }

  #takeWelcome(line: Line): number | undefined {
    // Also when we are not in doubt: the one that we took may have come from a member who had been removed.
    const rewound = line.label === `to-${fingerprintOf(this.vault.did)}` ? this.#takeWelcomeForUs(line) : undefined;
    const reader = this.#roster.members.find(({ did }) => line.label === `to-${fingerprintOf(did)}`);
    const ask = reader && this.state.shared?.asks[reader.did];
    if (rewound === undefined && ask?.isOpen && this.#isMember(line.from))
      Object.assign(ask, { isOpen: false, answeredBy: line.from });
    return rewound;
  }

  /** Returns a seq if the state has been replaced by one as of that seq, from which the room must be folded again. */
  take(record: RoomRecord): number | undefined {
    const { state } = this;
    const { from, text } = record;
    state.lines++;
    state.activeAt = Math.min(Date.now(), timeOf(record));
    const parsed = !state.ended && parseTeamLine(text);
    if (!parsed || !isDid(from)) return undefined;
    const line = { ...record, ...parsed, from };
    if (line.label.startsWith('to-')) return this.#takeWelcome(line);
    if (line.label === 'join') this.#takeJoin(line);
    else if (state.shared && line.label === 'open') this.#takeOpenLine(state.shared, line);
    else if (state.shared && !state.doubt) this.#takeEpochLine(state.shared, line);
    return undefined;
  }
}

// What a home makes of its room, record by record.

import { afterServing, NO_COPY, servedFrom } from '../../../mail/resending.js';
import type { Did } from '../../../protocol/did.js';
import { HOUR_MS, MINUTE_MS } from '../../../protocol/time.js';
import { holderOf } from './board.js';
import { mayHideRestart, mendBreak, noteBreak, noteRead } from './doubt.js';
import type { TeamEntry } from './entry.js';
import type { Format, Receipt } from './formats.js';
import type { Replica } from './replica.js';
import { everOwners, formerMemberOf, memberOf } from './roster.js';
import type { Applicant, TeamState } from './state.js';

/** A line that we could open, whose signatures are good. */
export interface TeamLine extends Omit<Format<'line'>, 'entries'> {
  from: Did;
  entries: TeamEntry[];
}

export interface Arrived {
  seq: number;
  time: number;
  /** Tells this record from every other, also from a later copy of its line. */
  mark: string;
  /** It comes right after our cursor, whose own record is gone. */
  followsCut?: boolean;
  /** Its sender, if it says in the clear that it ends a membership. */
  remover?: string;
}

/** Whether the line has its sender's own word that someone is out. */
export const removesSomeone = ({ from, entries }: Pick<TeamLine, 'from' | 'entries'>) =>
  entries.some(({ by, event }) => by === from && ['remove', 'census', 'handover', 'close'].includes(event?.type ?? ''));

const BID_MS = MINUTE_MS;

/** The room has lost all its lines, by expiry, a reset or a rollback. */
export function noteRoomLost(replica: Replica): void {
  const { state } = replica;
  // The recovery note may have gone with it.
  if (state.backup && state.room.lines > 0) state.backup.roster = '';
  state.room.lines = 0;
  for (const held of replica.owed) if (held.copy !== NO_COPY) replica.update(held, { copy: NO_COPY });
  for (const peer of Object.values(state.peers))
    Object.assign(peer, { toldIn: undefined, receipt: peer.receipt && { ...peer.receipt, seq: 0 } });
  if (state.cramped) state.cramped.seq = 0;
}

const openCode = ({ codes, offset }: TeamState, secret: string | undefined, time: number) =>
  codes.find((code) => code.secret === secret && time < code.expiresAt + offset);

export function takeJoin({ state, me }: Replica, secret: string, applicant: Applicant, time: number): void {
  const code = openCode(state, secret, time);
  if (!code || state.roster.owner !== me || memberOf(state.roster, applicant.did)) return;
  state.codes = state.codes.filter((other) => other !== code);
  state.applicants = [
    ...state.applicants.filter(({ did }) => did !== applicant.did),
    { ...applicant, expiresAt: code.expiresAt },
  ];
}

function mayTake(
  { state, shelf }: Replica,
  { from, join }: Pick<TeamLine, 'from' | 'join'>,
  { id, by, stream, event }: TeamEntry,
): boolean {
  const { roster, founder, room } = state;
  if (stream === 'roster' && openCode(state, join?.secret, room.time)) return true;
  // The author's admission may be lost, which only an owner can tell us.
  const isVouchedFor =
    by === founder || from === roster.owner || !!(memberOf(roster, by) ?? formerMemberOf(roster, by));
  // It may show that whoever closed the team no longer owned it.
  if (roster.members.length === 0 && event?.type === 'handover' && by === roster.owner) return true;
  if (memberOf(roster, from)) return isVouchedFor || roster.hasCensus === true || shelf.has(id);
  // We may have missed the sender's admission, or its new one. Roster entries vouch for themselves, unless their author is out
  // and no handover names them.
  const isKept = () =>
    shelf.about('roster').some((each) => each.event?.type === 'handover' && each.event.keeps.includes(id));
  return stream === 'roster' && isVouchedFor && (!formerMemberOf(roster, by) || isKept());
}

/** Returns whether any entry was new. */
export function takeEntries(replica: Replica, line: TeamLine, seq = NO_COPY): boolean {
  const { state } = replica;
  let hasNew = false;
  for (const entry of line.entries) {
    if (!mayTake(replica, line, entry)) {
      if (!formerMemberOf(state.roster, line.from)) replica.wantReceipt('asked');
      continue;
    }
    const isNew = replica.keep(entry);
    hasNew ||= isNew;
    if (isNew && entry.stream !== 'claim' && line.home !== state.home) replica.wantReceipt('news');
    const held = replica.find(entry.id);
    if (held && seq !== NO_COPY) replica.update(held, { copy: seq, copyTo: line.to });
    const told =
      entry.stream === 'roster' &&
      state.roster.former.find(({ removal, tag }) => removal?.id === entry.id && line.to.includes(tag));
    if (told && seq !== NO_COPY) replica.peer(told.did).toldIn = seq;
  }
  return hasNew;
}

function takeReceipt(replica: Replica, { from, home, join }: TeamLine, receipt: Receipt, { seq, time }: Arrived): void {
  const { state, me } = replica;
  if (from === me && home === state.home) return;
  const peer = replica.peer(from);
  if (receipt.time < (peer.receipt?.time ?? 0)) return;
  // It was written before its own place in the room, whatever it says.
  Object.assign(peer, {
    receipt: { ...receipt, seq: Math.min(receipt.seq, seq - 1), time: Math.min(receipt.time, time) },
    heardAt: time,
    isJoining: join && true,
  });
  if (!memberOf(state.roster, from)) return;
  mendBreak(replica, from, receipt);
  // Another home with our key has taken the place of our receipt, and holds more.
  if (from === me && receipt.runs.some((run) => replica.holdings.lacks(run))) replica.wantReceipt('asked');
  if (receipt.broke && from !== me && state.roster.owner === me && servedFrom(peer.serving, true) <= replica.now) {
    peer.serving = afterServing(peer.serving, replica.now, false);
    replica.wantReceipt('urgent');
  }
}

/** Known members get an hour in which to tell us of it. */
function noteStranger({ state }: Replica, { from, key }: TeamLine, time: number): void {
  state.stranger = { did: from, x25519: key, askAt: state.stranger?.askAt ?? time + HOUR_MS };
}

/** Whoever takes us for a stranger, or for one who is out, sends us no receipt, so its last one may show more than it has. */
function doesNotKnowUs({ state, me }: Replica, { to, join, entries, receipt }: TeamLine): boolean {
  if (receipt || join || !memberOf(state.roster, me)) return false;
  const endsOurs = ({ by, event }: TeamEntry) =>
    event?.type === 'remove' ? event.did === me : event?.type === 'leave' && by === me;
  return to.length === 0 || entries.some(endsOurs);
}

function forgetRosterOf(replica: Replica, did: Did, { seq, time }: Arrived): void {
  const peer = replica.peer(did);
  const { receipt = { runs: [], time, mark: '', broke: false, doubt: false } } = peer;
  peer.receipt = { ...receipt, runs: receipt.runs.filter(([, stream]) => stream !== 'roster'), seq: seq - 1 };
}

export function firstBidder({ bids }: TeamState, task: string, now: number): Did | undefined {
  const bid = bids[task];
  return bid && now - bid.time < BID_MS ? bid.by : undefined;
}

function takeBid({ state }: Replica, id: string, by: Did, time: number): void {
  const task = state.tasks.find((each) => each.id === id);
  for (const other of Object.keys(state.bids)) if (!firstBidder(state, other, time)) delete state.bids[other];
  if (task && !task.done && !holderOf(task, time)) state.bids[id] ??= { by, time };
}

/** An owner's backup that lacks our admission cannot write to us, and its removal counts all the same. */
function hidesRemoval({ state: { roster, founder }, me, shelf }: Replica, { remover = '', time }: Arrived): boolean {
  const [sender, since] = [memberOf(roster, remover), memberOf(roster, me)?.since ?? Infinity];
  return sender !== undefined && since <= time && everOwners(founder, shelf.about('roster')).has(sender.did);
}

/** `line` is absent for a record that is not for us, or is junk. */
export function takeRecord(replica: Replica, record: Arrived, line?: TeamLine): void {
  const { state, me } = replica;
  const { seq, time, mark } = record;
  if (record.followsCut && line?.home !== state.home && mayHideRestart(state, line?.receipt)) noteBreak(replica);
  if (!line && hidesRemoval(replica, record)) noteBreak(replica);
  noteRead(state, record);
  state.room = { lines: Math.min(2, state.room.lines + 1), seq, time, mark };
  if (!line) return;
  const { from, join, key, receipt, bid } = line;
  // First, since a removal that comes with a request to join may void its code.
  const hasNew = takeEntries(replica, line, seq);
  if (join) takeJoin(replica, join.secret, { name: join.name, did: from, x25519: key }, time);
  if (from === me && state.joining && join?.secret === state.joining.secret) state.joining.askedAt ??= time;
  const { roster } = state;

  const isKnown =
    memberOf(roster, from) ?? formerMemberOf(roster, from) ?? state.applicants.find(({ did }) => did === from);
  if (receipt && isKnown) takeReceipt(replica, line, receipt, record);
  if (receipt && !isKnown && !join) noteStranger(replica, line, time);
  // It takes us for a member, so a backup has lost our admission.
  if (receipt && !join && state.joining && from !== me) replica.wantReceipt('asked');
  if (!memberOf(roster, from)) return;
  // It waits to hear that it is still a member.
  if (join && from !== me) replica.wantReceipt('asked');
  if (doesNotKnowUs(replica, line)) forgetRosterOf(replica, from, record);
  if (bid) takeBid(replica, bid, from, time);
  const isForUs = line.home !== state.home && line.for?.includes(memberOf(roster, me)?.tag ?? '');
  if (isForUs) replica.wantReceipt(hasNew ? 'urgent' : 'asked');
}

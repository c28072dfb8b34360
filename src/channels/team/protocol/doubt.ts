// Whether a home can be sure that it knows of every removal.

import { TALK_LIFE_MS } from '../../../mail/resending.js';
import type { Did } from '../../../protocol/did.js';
import type { HeldRun, Receipt } from './formats.js';
import type { Replica } from './replica.js';
import type { TeamState } from './state.js';

export const lacksRoster = ({ holdings }: Replica, runs: HeldRun[] = []) =>
  runs.filter((run) => run[1] === 'roster' && holdings.lacks(run));

/** Those whose newest receipt shows a roster entry that we lack. Our own key is among them if another home's does. */
export const membersAhead = (replica: Replica) =>
  replica.state.roster.members.filter(
    ({ did }) => lacksRoster(replica, replica.state.peers[did]?.receipt?.runs).length > 0,
  );

/** Undefined if there is no doubt. Otherwise a text that stays the same for as long as its cause does. */
export function causeOfDoubt(replica: Replica): string | undefined {
  const { broke, roster, peers, noted } = replica.state;
  const shown = [noted, ...roster.members.map(({ did }) => peers[did]?.receipt?.runs)];
  const lacking = new Set(
    shown.flatMap((runs) => lacksRoster(replica, runs)).map(([author, , , to]) => `${author}:${to}`),
  );
  const causes = [...(broke && roster.owner !== replica.me ? [`break:${broke.count}`] : []), ...[...lacking].sort()];
  return causes.length > 0 ? causes.join(' ') : undefined;
}

/** Whether a new message needs the person. Their yes holds until the doubt has a new cause. */
export function needsApproval(replica: Replica): boolean {
  const approved = replica.state.approved?.split(' ') ?? [];
  return (
    causeOfDoubt(replica)
      ?.split(' ')
      .some((cause) => !approved.includes(cause)) ?? false
  );
}

/**
 * Another home with our key that has been silent this long is gone, and will never bring what its last receipt showed.
 * For an owner that may be a removal, so its person must have approved the readers.
 */
export function forgetLostHome(replica: Replica): void {
  const { state, me, now } = replica;
  const { receipt, heardAt = now } = state.peers[me] ?? {};
  if (!receipt?.runs.length) return;
  if (now - heardAt <= TALK_LIFE_MS || (state.roster.owner === me && needsApproval(replica))) return;
  // With a later time, a replay of that receipt is ignored.
  replica.peer(me).receipt = { ...receipt, runs: [], seq: 0, time: receipt.time + 1 };
  replica.wantReceipt('news');
}

const KEPT_MARKS = 40;

/** There is a stretch of the room that we never read. */
export function noteBreak(replica: Replica): void {
  const { state } = replica;
  if (state.room.time > 0 && !state.joining) replica.news.push({ kind: 'break' });
  state.broke = { count: ++state.breaks, after: state.room.time, marks: [] };
  state.lastBreakAfter = state.room.time;
  state.bids = {};
  replica.wantReceipt('urgent');
}

/** It may have withdrawn its request to join, or a break may have hidden that it is out. Then it no longer reads the room. */
export const mayBeOut = ({ peers, lastBreakAfter = 0 }: TeamState, did: Did) =>
  peers[did]?.isJoining === true || (peers[did]?.receipt?.time ?? 0) <= lastBreakAfter;

/**
 * A room that started over, and was then cut right after our cursor, looks like one that was only cut. So the next line
 * must have a receipt that names no other record at our cursor. After a mere expiry it needs none.
 */
export function mayHideRestart({ room }: TeamState, receipt: Receipt | undefined): boolean {
  if (!receipt) return room.lines > 0;
  return receipt.seq === room.seq && receipt.mark !== room.mark && receipt.mark !== '' && room.mark !== '';
}

/** After a rollback the room is read again from its start, and what we had read before proves nothing. */
export function noteRead({ broke }: TeamState, { time, mark }: { time: number; mark: string }): void {
  if (broke && time >= broke.after) broke.marks = [...broke.marks.slice(-KEPT_MARKS), mark];
}

/**
 * The owner wrote this receipt after a record that we have read since the break. So it shows every removal from before
 * then, and we will see any later one ourselves. What it shows and we lack keeps us in doubt by itself.
 */
export function mendBreak({ state }: Replica, from: Did, receipt: Receipt): void {
  if (from === state.roster.owner && !receipt.doubt && state.broke?.marks.includes(receipt.mark))
    state.broke = undefined;
}

import { randomUUID } from 'node:crypto';
import { TechnocoreError } from '../protocol/errors.js';
import { checkName, hasClass, OWNERS_NAMESPACE } from '../protocol/names.js';
import { timeOf } from '../protocol/record.js';
import { MAX_MESSAGE_LENGTH, sweepForSending } from '../protocol/sweep.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import { fetchNote } from '../service/notes.js';
import { fetchHead, sendMessage } from '../service/rooms.js';
import { retryPauseMs } from '../service/transport.js';
import type { Call } from './call.js';
import { authorize, type Permit, rehearse, type WriteRequest } from './gate.js';
import { postOnce } from './post-once.js';
import type { Posted } from './types.js';

export interface SayOptions {
  /** Post unsigned under this name. */
  nick?: string;
  /** Post to an empty, unowned `d-` room, which can then never be claimed. */
  allowUnclaimed?: boolean;
  /** Post even though an earlier attempt at this text can no longer be settled. */
  again?: boolean;
}

export interface DryRun extends Pick<Posted, 'room' | 'text' | 'swept'> {
  url: string;
  from?: string;
  /** Why the real post would be refused. */
  refusal?: string;
}

function requestFor(room: string, rawText: string, nick: string | undefined): WriteRequest & { text: string } {
  checkName('room', room);
  const as = nick === undefined ? '' : `, unsigned, as ~${checkName('nick', nick)}`;
  const text = sweepForSending(rawText, MAX_MESSAGE_LENGTH);
  return { destinations: [[room]], summary: `Post to room ${room}${as}`, text, signed: nick === undefined };
}

async function checkNotClaimable(permit: Permit, room: string): Promise<void> {
  const { call } = permit;
  const { transport, positions } = call.session;
  if (!hasClass(room, 'd') || positions.get(room)?.seq) return;
  const [head, owner] = await Promise.all([
    fetchHead(transport, room, call.deadline),
    fetchNote(transport, { namespace: OWNERS_NAMESPACE, key: room }, call.deadline),
  ]);
  if (head > 0 || owner) return;
  permit.logOutcome({ id: randomUUID(), outcome: 'refused', code: 'ROOM_UNCLAIMED' });
  throw new TechnocoreError(
    'ROOM_UNCLAIMED',
    `Nobody owns ${room} yet, and one post would make it unclaimable for ever. Claim it first, with technocore_room_access or "technocore-mcp room claim ${room}".`,
  );
}

/** With no nonce to make a resend safe, this retries only what is known not to have landed. */
async function postUnsigned(permit: Permit, room: string, from: string, text: string) {
  const { session, deadline } = permit.call;
  const entry = { id: randomUUID(), room, from, text };
  await permit.begin(entry);
  for (let failures = 1; ; failures++) {
    const outcome = await sendMessage(session.transport, room, { from, text }, deadline).catch(asFailure);
    if (!(outcome instanceof ServiceFailure)) {
      const { seq } = outcome.record;
      return { seq, notices: permit.logOutcome({ ...entry, outcome: 'done', seq, ts: timeOf(outcome.record) ?? '' }) };
    }
    const { mayHaveLanded } = outcome.facts;
    const pauseMs = mayHaveLanded || failures > 3 ? undefined : retryPauseMs(outcome, failures, deadline);
    if (pauseMs === undefined) {
      permit.logOutcome({ ...entry, outcome: mayHaveLanded ? 'unknown' : 'refused', code: outcome.code });
      if (!mayHaveLanded) throw outcome;
      throw new TechnocoreError(
        'OUTCOME_UNKNOWN',
        `It is not known whether the message was posted (${outcome.code}). An unsigned post cannot be settled: read the room before sending it again.`,
      );
    }
    await deadline.pause(pauseMs);
  }
}

export async function say(call: Call, room: string, rawText: string, options: SayOptions = {}): Promise<Posted> {
  const { nick, again } = options;
  const request = requestFor(room, rawText, nick);
  const { text } = request;
  const permit = await authorize(call, request);
  if (!options.allowUnclaimed) await checkNotClaimable(permit, room);

  const posted = { room, text, swept: text !== rawText };
  if (nick !== undefined)
    return { ...posted, from: nick, resumed: false, ...(await postUnsigned(permit, room, nick, text)) };
  const { seq, nonce, resumed, notices } = await postOnce(permit, { room, text, again });
  return { ...posted, seq, from: permit.identity.did, nonce, resumed, notices };
}

/** Signs nothing: whoever saw a signature could post it, past the gate. */
export async function dryRun(call: Call, room: string, rawText: string, { nick }: SayOptions = {}): Promise<DryRun> {
  const request = requestFor(room, rawText, nick);
  const refusal = (await rehearse(call, request))?.message;
  const { text } = request;
  const from = nick ?? call.session.didIfKnown();
  return { url: `${call.session.settings.url}/r/${room}`, room, from, text, swept: text !== rawText, refusal };
}

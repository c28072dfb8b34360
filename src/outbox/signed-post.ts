import { randomUUID } from 'node:crypto';
import type { Call } from '../core/call.js';
import { hasCode, type TechnocoreError } from '../protocol/errors.js';
import type { Identity } from '../protocol/keys.js';
import { ours } from '../protocol/line.js';
import type { Name } from '../protocol/names.js';
import { nextNonce } from '../protocol/nonce.js';
import { type RoomRecord, timeOf } from '../protocol/record.js';
import { messagePayload, shortSignature } from '../protocol/signature.js';
import { elapsedSince, MINUTE_MS } from '../protocol/time.js';
import type { ServiceFailure } from '../service/failure.js';
import { type Echo, sendMessage } from '../service/writes.js';
import type { Account } from '../store/account.js';
import type { Attempt } from '../store/attempts.js';
import type { LogMark, NewEntry } from '../store/log.js';
import { outcomeUnknown, type Submission } from './courier.js';
import { findAttempt } from './find-attempt.js';

/** How long a request may linger in a gateway and still land. */
const IN_FLIGHT_MS = 5 * MINUTE_MS;
/** For this long our last nonce in a room is taken to be one that the service still wants beaten. */
const NONCE_MEMORY_MS = 10 * MINUTE_MS;

export interface SignedLine {
  room: Name;
  text: string;
  /** How the log names where it goes. */
  destination: string;
  mark?: LogMark;
  /** By which a repeat of this request finds the attempt. Without it, nothing is kept for a repeat. */
  request?: string;
  /** Of its entry in the log, if that is not to be random. */
  id?: string;
  /** A conversation's reader may take a nonce that falls for a replay, however long ago the last one was. */
  noncesOnlyRise?: boolean;
}

/** Notes a post that has landed, so that a copy of it is known as one. Returns the fields of its receipt. */
export function receiptFor(
  { session }: Call,
  { room, text, nonce, sig }: Attempt,
  record: RoomRecord,
): Partial<NewEntry> {
  session.store.people.saveSighting(shortSignature(sig), record);
  return { room, seq: record.seq, ts: timeOf(record) ?? '', from: record.from, text, nonce, sig };
}

/** A signed message. Its nonce lets us prove it present or absent, so it lands once. */
export class SignedPost implements Submission<Echo> {
  readonly entry: Submission<Echo>['entry'];
  readonly startsInDoubt: boolean;
  readonly advice =
    ours`Ask again within an hour with exactly the same text: that finds out, and cannot post a second copy.`;
  attempt: Attempt;
  /** Of the current signature. */
  #sends: number;
  #nonceIsTaken = false;
  #isForgotten = false;

  constructor(
    private readonly call: Call,
    private readonly account: Account,
    private readonly identity: Identity,
    private readonly line: SignedLine,
    earlier?: Attempt,
  ) {
    this.attempt = earlier ?? this.#sign({ id: line.id ?? randomUUID(), room: line.room, text: line.text });
    const { id, room, text } = this.attempt;
    this.entry = { id, room, text, destination: line.destination, mark: line.mark };
    this.startsInDoubt = earlier?.inDoubt === true;
    this.#sends = earlier ? 1 : 0;
  }

  #sign({ id, room, text }: Pick<Attempt, 'id' | 'room' | 'text'>, refusedBelow = '0'): Attempt {
    const last = this.account.attempts.lastNonce(room);
    const own = last && (this.line.noncesOnlyRise || elapsedSince(last.usedAt) < NONCE_MEMORY_MS) ? last.nonce : '0';
    const nonce = nextNonce(BigInt(own) > BigInt(refusedBelow) ? own : refusedBelow);
    const sig = this.identity.sign(messagePayload(room, nonce, text));
    const [now, floor] = [Date.now(), this.call.session.heads.get(room) ?? 0];
    return {
      id,
      request: this.line.request,
      triedAt: now,
      inDoubt: true,
      room,
      text,
      nonce,
      sig,
      signedAt: now,
      floor,
    };
  }

  begin(): void {
    const { attempts } = this.account;
    if (this.#sends === 0) attempts.saveNonce(this.attempt.room, this.attempt.nonce);
    if (this.line.request) attempts.save({ ...this.attempt, inDoubt: true, triedAt: Date.now() });
  }

  #signAgain(refusedBelow?: string): void {
    this.attempt = this.#sign(this.attempt, refusedBelow);
    this.#sends = 0;
    this.account.database.transaction(() => {
      this.call.checkTurns();
      this.begin();
    });
  }

  async send(): Promise<Echo> {
    // No earlier copy can still be on its way, and a reader would take so old a signature for a replay.
    if (elapsedSince(this.attempt.signedAt) > 6 * IN_FLIGHT_MS) this.#signAgain(this.attempt.nonce);
    const { room, text, nonce, sig } = this.attempt;
    this.#sends++;
    return sendMessage(this.call, room, { did: this.identity.did, sig, nonce, text });
  }

  /** Needed before any resend: once the room has buried our record, the service would accept it a second time. */
  async look(): Promise<Echo | undefined> {
    const finding = await findAttempt(this.call, this.identity.did, this.attempt);
    if (typeof finding === 'object') return finding;
    this.#nonceIsTaken = finding === 'taken';
    this.#isForgotten = finding === 'forgotten';
    if (!this.#isForgotten) return undefined;
    throw outcomeUnknown(
      ours`the room no longer reaches back to the attempt`,
      ours`For an hour this text is not sent there again. To risk a second copy, change the text or use --again at the command line.`,
    );
  }

  isSuspect({ code, facts }: ServiceFailure): boolean {
    return code === 'STALE_NONCE' && (facts.lastNonce === this.attempt.nonce || this.#sends > 1);
  }

  judgeRefusal(refusal: ServiceFailure, inDoubt: boolean): 'resend' | 'look' | 'refused' | TechnocoreError {
    if (refusal.code !== 'STALE_NONCE') {
      // An earlier send may still be on its way, and only a stale nonce is sure to refuse that one too.
      return inDoubt && elapsedSince(this.attempt.signedAt) < IN_FLIGHT_MS ? refusal : 'refused';
    }
    // The service has seen this very nonce, so unless it was on another message, this one landed.
    if (refusal.facts.lastNonce === this.attempt.nonce && !this.#nonceIsTaken) return 'look';
    this.#signAgain(refusal.facts.lastNonce);
    return 'resend';
  }

  finish({ record }: Echo): Partial<NewEntry> {
    return receiptFor(this.call, this.attempt, record);
  }

  abandon(error: unknown, inDoubt: boolean): void {
    if (!this.line.request) return;
    const { attempts } = this.account;
    // A signature that was turned away is kept too: sending the same one again is safe even if that answer was wrong.
    if (!inDoubt && !hasCode(error, 'SERVICE_UNAVAILABLE', 'CANCELLED') && this.#sends <= 1)
      attempts.remove(this.attempt);
    else attempts.save({ ...this.attempt, inDoubt, ...(!this.#isForgotten && { triedAt: Date.now() }) });
  }
}

import type { Attempt, IdentityState } from '../home/state.js';
import { TechnocoreError } from '../protocol/errors.js';
import { nextNonce } from '../protocol/nonce.js';
import type { RoomRecord } from '../protocol/record.js';
import { messagePayload } from '../protocol/signature.js';
import { backoffMs } from '../service/deadline.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import { sendMessage } from '../service/rooms.js';
import { retryPauseMs } from '../service/transport.js';
import { findAttempt } from './find-attempt.js';
import type { Permit } from './gate.js';

const MAX_FAILURES = 8;
const IN_FLIGHT_MS = 5 * 60_000;

function outcomeUnknown(cause: string, next: string): TechnocoreError {
  return new TechnocoreError('OUTCOME_UNKNOWN', `It is not known whether the message was posted: ${cause}. ${next}`);
}

/** One signed message, from the first send until it is known to have landed or not. */
export class Delivery {
  /** Some send of the current signature may have landed. */
  #inDoubt: boolean;
  #failures = 0;

  constructor(
    private readonly permit: Permit,
    private readonly file: ReturnType<IdentityState['attempt']>,
    public attempt: Attempt,
    resumed: boolean,
  ) {
    this.#inDoubt = resumed;
  }

  /** Counts a failure, then waits for the next try or gives up. */
  async #endure(failure: ServiceFailure): Promise<void> {
    const { deadline } = this.permit.call;
    // Quick, passing faults get twice the tries while a message is in doubt, since giving up then leaves the caller unsure.
    const isPassing = failure.code !== 'TIMEOUT' && failure.facts.retryAfterMs !== undefined;
    this.#failures += this.#inDoubt && isPassing ? 1 : 2;
    const worthALook = this.#inDoubt && failure.facts.retryAfterMs === undefined && deadline.allows(0);
    const pauseMs = worthALook ? backoffMs(1) : retryPauseMs(failure, this.#failures, deadline);
    if (pauseMs !== undefined && this.#failures < MAX_FAILURES) return deadline.pause(pauseMs);
    if (!this.#inDoubt) return this.#abandon(failure);
    throw outcomeUnknown(
      `the service failed (${failure.code})`,
      'Ask again later with exactly the same text: that settles this attempt and cannot post a second copy.',
    );
  }

  #abandon(refusal: ServiceFailure): never {
    this.file.remove();
    throw refusal;
  }

  /** Only for a signature that is known not to have landed and that the service has refused. */
  async #overcome(refusal: ServiceFailure): Promise<void> {
    // An earlier send may still be on its way, and only a stale nonce is sure to refuse that one too.
    const mayBeInFlight = this.#inDoubt && Date.now() - this.attempt.signedAt < IN_FLIGHT_MS;
    if (mayBeInFlight && refusal.code !== 'STALE_NONCE') throw refusal;
    this.#inDoubt = false;
    if (refusal.code !== 'STALE_NONCE' || ++this.#failures >= MAX_FAILURES) this.#abandon(refusal);
    this.file.remove();
    this.attempt = signAttempt(this.permit, this.attempt, refusal.facts.lastNonce);
    await this.file.write(this.attempt);
  }

  async settle(): Promise<{ record: RoomRecord; alone: boolean }> {
    const { call, identity } = this.permit;
    let refusal: ServiceFailure | undefined;
    for (;;) {
      let nonceIsTaken = false;
      // Look before any resend: once the room has buried our record, the service would accept it a second time.
      if (this.#inDoubt) {
        const finding = await findAttempt(call, identity.did, this.attempt).catch(asFailure);
        if (finding instanceof ServiceFailure) {
          await this.#endure(finding);
          continue;
        }
        if (typeof finding === 'object') return { record: finding, alone: finding.seq === 1 };
        if (finding === 'forgotten') {
          throw outcomeUnknown(
            'the room no longer reaches back to the attempt',
            'This text will not be sent there again. To risk a second copy, change the text or use --again at the command line.',
          );
        }
        nonceIsTaken = finding === 'taken';
      }
      if (refusal) {
        // The service has seen this very nonce, so unless it was on another message, this one landed.
        if (refusal.facts.lastNonce === this.attempt.nonce && !nonceIsTaken) {
          await this.#endure(refusal);
          continue;
        }
        await this.#overcome(refusal);
        refusal = undefined;
      }

      const { room, text, nonce, sig } = this.attempt;
      const envelope = { did: identity.did, sig, nonce, text };
      const outcome = await sendMessage(call.session.transport, room, envelope, call.deadline).catch(asFailure);
      if (!(outcome instanceof ServiceFailure)) return outcome;
      const { mayHaveLanded, retryAfterMs, lastNonce } = outcome.facts;
      if (mayHaveLanded || lastNonce === nonce) this.#inDoubt = true;
      if (mayHaveLanded || retryAfterMs !== undefined) await this.#endure(outcome);
      else refusal = outcome;
    }
  }
}

export function signAttempt(
  permit: Permit,
  { id, room, text }: Pick<Attempt, 'id' | 'room' | 'text'>,
  above?: string,
): Attempt {
  const { nonces, positions } = permit.call.session;
  const nonce = nextNonce(above ?? nonces.get(room));
  nonces.set(room, nonce);
  const sig = permit.identity.sign(messagePayload(room, nonce, text));
  return { id, room, text, nonce, sig, signedAt: Date.now(), floor: positions.get(room)?.seq ?? 0 };
}

import { AddressBook } from '../core/address-book.js';
import type { Call } from '../core/call.js';
import { attempt as tryTo } from '../core/session.js';
import type { Identity } from '../protocol/keys.js';
import { type Line, ours } from '../protocol/line.js';
import type { Name } from '../protocol/names.js';
import { isNonce, type Nonce } from '../protocol/nonce.js';
import type { RoomRecord } from '../protocol/record.js';
import type { Account } from '../store/account.js';
import type { Attempt } from '../store/attempts.js';
import { Courier, type Errand } from './courier.js';
import { refuse } from './gate.js';
import { privateDigest } from './keys.js';
import { isOverdue, settle } from './overdue.js';
import { plaintextsOf } from './plaintexts.js';
import { destinationOf, type Part } from './plan.js';
import { type SignedLine, SignedPost } from './signed-post.js';
import { checkBudgetFor, spendWrite } from './write-policy.js';

export interface Landed {
  room: Name;
  seq: number;
  nonce?: Nonce;
  sig?: string;
  /** An earlier call had left this message unsettled, and no second copy was made. */
  resumed: boolean;
  /** The room's newest records, if they came with the answer. */
  recent: RoomRecord[];
  /** As the service stores it. */
  text: string;
  /** This call began the attempt. */
  isNew: boolean;
}

/** One action counts against the hourly budget once, however many sends it takes, and a long message once for each part. */
const charged = new WeakSet<Call>();

/** Hands the requests of one approved plan to couriers, within the budget, and so that a repeated post lands once. */
export class Poster {
  readonly notices: Line[] = [];
  readonly book: AddressBook;
  readonly #account: Account;

  constructor(
    private readonly call: Call,
    private readonly approval: { identity: Identity | undefined; perHour: number },
    readonly main: Part,
  ) {
    this.book = new AddressBook(call.session);
    this.#account = call.session.store.account(approval.identity?.did ?? this.book.me);
  }

  get identity(): Identity {
    if (!this.approval.identity) throw new Error('the gate approved this plan as unsigned');
    return this.approval.identity;
  }

  async carry<Result>(errand: Errand<Result>, isNew = true): Promise<Result> {
    const { call } = this;
    try {
      if (isNew && !charged.has(call)) spendWrite(this.#account, this.approval.perHour);
    } catch (error) {
      await refuse(call, destinationOf(this.main, this.book.me), error);
    }
    if (isNew) charged.add(call);
    const { result, notices } = await new Courier(call, this.#account, errand).deliver();
    this.notices.push(...notices);
    return result;
  }

  /** The attempt that a repeat of this request should settle, if there is one. */
  async #earlierAttempt(request: string, again: boolean | undefined): Promise<Attempt | undefined> {
    const earlier = this.#account.attempts.find(request);
    if (earlier && this.main.kind === 'team' && this.main.isVoid?.(earlier.text)) {
      await settle(this.call, this.#account, this.identity.did, earlier);
      return undefined;
    }
    if (!earlier || !(again || isOverdue(earlier))) return earlier;
    const entry = await settle(this.call, this.#account, this.identity.did, earlier);
    const fate = entry?.seq
      ? ours`had landed as seq ${entry.seq}`
      : entry?.outcome !== 'refused' && earlier.inDoubt && !again && ours`may have landed`;
    if (fate) this.notices.push(ours`An earlier attempt at this text ${fate}. This is a new message.`);
    return undefined;
  }

  #forgetOnceReported(attempt: Attempt): void {
    const { attempts, database } = this.#account;
    this.call.onDelivered(
      // The post has landed, and no failure here may make it look as if it had not.
      () => tryTo(() => database.quickly(() => attempts.remove(attempt))),
      () => attempts.save({ ...attempt, triedAt: Date.now() }),
    );
  }

  /** With `sameAs`, which says what makes two requests the same one, a repeat settles the earlier attempt. */
  async post(line: SignedLine, sameAs?: string, again?: boolean): Promise<Landed> {
    const { call } = this;
    // Nonces must rise within a room, so one call at a time writes to it.
    await call.takeTurn(`${this.#account.id} post ${line.room}`);
    const request = sameAs && privateDigest(this.identity, sameAs);
    const earlier = request ? await this.#earlierAttempt(request, again) : undefined;

    const { seq, nonce = '', sig } = (earlier && this.#account.log.find(earlier.id)) ?? {};
    if (earlier && seq && isNonce(nonce)) {
      // It is known to have landed, and only the report of that went missing.
      this.#forgetOnceReported(earlier);
      return { room: earlier.room, seq, nonce, sig, resumed: true, recent: [], text: earlier.text, isNew: false };
    }

    const post = new SignedPost(call, this.#account, this.identity, { ...line, request }, earlier);
    const { record, recent } = await this.carry(post, !earlier);
    const { attempt } = post;
    call.session.heads.set(attempt.room, record.seq);
    if (request) this.#forgetOnceReported(attempt);
    return {
      room: attempt.room,
      seq: record.seq,
      nonce: attempt.nonce,
      sig: attempt.sig,
      resumed: earlier?.inDoubt === 1,
      recent,
      text: attempt.text,
      isNew: !earlier,
    };
  }

  /** Refuses a long message before its first part, unless all that have yet to be sent fit the hour's budget. */
  async checkBudget(): Promise<void> {
    const { main, call } = this;
    const parts = main.kind === 'direct' || main.kind === 'team' ? plaintextsOf(main) : [];
    const unsent = parts.filter(({ sameAs }) => {
      const earlier = sameAs && this.#account.attempts.find(privateDigest(this.identity, sameAs));
      return sameAs && (!earlier || isOverdue(earlier));
    });
    try {
      if (parts.length > 1) checkBudgetFor(unsent.length, this.#account, this.approval.perHour);
    } catch (error) {
      await refuse(call, destinationOf(main, this.book.me), error);
    }
  }

  /** The next new request counts against the budget too. */
  chargeAgain(): void {
    charged.delete(this.call);
  }
}

import { AddressBook } from '../core/address-book.js';
import type { Call } from '../core/call.js';
import { failure, tryTo } from '../protocol/errors.js';
import type { Identity } from '../protocol/keys.js';
import { type Line, ours, timeLine } from '../protocol/line.js';
import type { Name } from '../protocol/names.js';
import { isName } from '../protocol/names.js';
import { isNonce, type Nonce } from '../protocol/nonce.js';
import type { RoomRecord } from '../protocol/record.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import type { Account } from '../store/account.js';
import type { Attempt } from '../store/attempts.js';
import { reserveForWriter } from '../store/leases.js';
import type { LogEntry } from '../store/log.js';
import { Courier, outcomeUnknown, type Submission } from './courier.js';
import type { Clearance } from './gate.js';
import { refuse } from './gate.js';
import { privateDigest } from './keys.js';
import { isOverdue, isRemembered, settle } from './overdue.js';
import { keepForRetry, takeAsSeen } from './perhaps-unseen.js';
import type { Plaintext } from './plaintexts.js';
import { plaintextsOf } from './plaintexts.js';
import { destinationOf, type Write } from './plan.js';
import { type SignedLine, SignedPost } from './signed-post.js';
import { backgroundShare, checkByteBudget, spendBytes, spendOnDelivery, spendWrite } from './write-budget.js';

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

/** One action counts against the hourly budget once, however many sends it takes. */
const charged = new WeakSet<Call>();

/** Hands the requests of one approved plan to couriers, within the budget, and so that a repeated post lands once. */
export class Poster {
  readonly notices: Line[] = [];
  readonly book: AddressBook;
  /** Those of the main write, if it is private. */
  readonly plaintexts: Plaintext[];
  /** What makes a repeat of each line of the main write the same request. */
  readonly requests: string[];
  readonly #account: Account;

  constructor(
    private readonly call: Call,
    private readonly approval: Clearance,
    readonly main: Write,
  ) {
    this.book = new AddressBook(call.session);
    this.#account = call.session.store.account(approval.identity?.did ?? this.book.me);
    this.plaintexts = main.kind === 'direct' || main.kind === 'sealed' ? plaintextsOf(main) : [];
    // Background work is never repeated: it looks at the room afresh.
    const isRepeatable = main.kind === 'post' && !main.nick && !call.caller.isBackground;
    this.requests = isRepeatable
      ? [`${main.room}|${main.text}`]
      : this.plaintexts.flatMap(({ sameAs }) => sameAs ?? []);
  }

  get identity(): Identity {
    if (!this.approval.identity) throw new Error('the gate approved this plan as unsigned');
    return this.approval.identity;
  }

  get #perHour(): number {
    const { perHour } = this.approval;
    return this.call.caller.isBackground ? backgroundShare(perHour) : perHour;
  }

  async carry<Result>(submission: Submission<Result>, isNew = true): Promise<Result> {
    const { call, main } = this;
    // A limit of no writes at all holds for these too.
    const isDelivery = main.kind === 'sealed' && main.isDelivery && this.approval.perHour > 0;
    try {
      if (isDelivery) spendOnDelivery(this.#account);
      else if (isNew && !charged.has(call)) spendWrite(this.#account, this.#perHour);
    } catch (error) {
      await refuse(call, destinationOf(this.main, this.book.me), error);
    }
    if (isNew && !isDelivery) charged.add(call);
    const { result, notices } = await new Courier(call, this.#account, submission).deliver();
    this.notices.push(...notices);
    return result;
  }

  /** A draft's requests have fixed ids in the log, which therefore knows of an earlier try however long ago it was. */
  draftEntry(sameAs: string): { id: string; earlier?: LogEntry } | undefined {
    const { draft } = this.approval;
    const id = draft && `${draft.id}-${privateDigest(this.identity, sameAs)}`;
    return id ? { id, earlier: this.#account.log.find(id) } : undefined;
  }

  /** Only the caller knows whether a late repeat is a new message. A draft's never is. */
  #isStale(attempt: Attempt): boolean {
    const { draft } = this.approval;
    return isOverdue(attempt) && !(draft && attempt.id.startsWith(draft.id));
  }

  #attemptAt(sameAs: string): Attempt | undefined {
    return this.#account.attempts.find(privateDigest(this.identity, sameAs));
  }

  /** The attempt that a repeat of this request should finish. One that is too old for that is settled and given up. */
  async #earlierAttempt(sameAs: string, again: boolean | undefined): Promise<Attempt | undefined> {
    const earlier = this.#attemptAt(sameAs);
    const isVoid = earlier && this.main.kind === 'sealed' && this.main.isVoid?.(earlier.signedAt);
    if (!earlier || !(again || isVoid || this.#isStale(earlier))) return earlier;
    const fate = await settle(this.call, this.#account, this.identity.did, earlier).catch(asFailure);
    if (isVoid && !again && !this.#isStale(earlier) && !(fate instanceof ServiceFailure) && fate?.outcome === 'done')
      return earlier;
    // If the service failed, the inbox finds out later.
    if (fate instanceof ServiceFailure) this.#account.attempts.save({ ...earlier, request: undefined });
    else this.#account.attempts.remove(earlier);
    const outcome = fate instanceof ServiceFailure ? 'unknown' : fate?.outcome;
    // Of a long message, only the last part says whether all of it had landed.
    const isWorthSaying =
      !isVoid && sameAs === this.requests.at(-1) && (outcome === 'done' || (outcome === 'unknown' && !again));
    if (isWorthSaying)
      this.notices.push(
        ours`An earlier attempt at this text ${outcome === 'done' ? 'had' : 'may have'} landed. This is a new message.`,
      );
    return undefined;
  }

  #forgetOnceReported(attempt: Attempt, wasReported = false): void {
    const [{ attempts, database }, { session }] = [this.#account, this.call];
    this.call.onDelivered(
      // The post has landed, and no failure here may make it look as if it had not.
      () => tryTo(() => database.quickly(() => attempts.remove(attempt))),
      // Only once, or a host that cancels every call could never send this text again.
      () => wasReported || keepForRetry(session, this.#account, attempt),
    );
  }

  /** With `sameAs`, which says what makes two requests the same one, a repeat settles the earlier attempt. */
  async post(line: SignedLine, sameAs?: string, again?: boolean): Promise<Landed> {
    const { call } = this;
    // Nonces must rise within a room, so one call at a time writes to it.
    await call.takeTurn(`${this.#account.id} post ${line.room}`);
    const request = sameAs && privateDigest(this.identity, sameAs);
    const earlier = sameAs ? await this.#earlierAttempt(sameAs, again) : undefined;

    const fixed = sameAs ? this.draftEntry(sameAs) : undefined;
    const ofDraft = again && fixed?.earlier ? undefined : fixed;
    const logged = earlier ? this.#account.log.find(earlier.id) : ofDraft?.earlier;
    const { seq, nonce = '', sig, room = '', text = '' } = logged ?? {};
    if (seq && isNonce(nonce) && isName(room)) {
      // It is known to have landed, and only the report of that went missing.
      if (earlier) this.#forgetOnceReported(earlier, !earlier.inDoubt);
      return { room, seq, nonce, sig, resumed: true, recent: [], text, isNew: false };
    }
    if (!earlier && logged && logged.outcome !== 'refused')
      throw outcomeUnknown(
        ours`the room no longer reaches back to an earlier try`,
        ours`To risk a second copy, the user rejects the draft and writes it anew.`,
      );

    if (!earlier && sameAs && sameAs === this.requests[0]) takeAsSeen(call.session, this.#account, line.room);
    const post = new SignedPost(call, this.#account, this.identity, { ...line, request, id: ofDraft?.id }, earlier);
    const { record, recent } = await this.carry(post, !earlier);
    const { attempt } = post;
    call.session.heads.set(attempt.room, record.seq);
    if (request) this.#forgetOnceReported(attempt);
    return {
      room: attempt.room,
      seq: record.seq,
      nonce: attempt.nonce,
      sig: attempt.sig,
      resumed: earlier?.inDoubt === true,
      recent,
      text: attempt.text,
      isNew: !earlier,
    };
  }

  /** Whether the same text, hours after one that landed unreported, is a retry or a new message, only the caller knows. */
  async #refuseLateRepeat(earlier: Attempt): Promise<void> {
    const { call } = this;
    const { seq, ts = '' } = (await settle(call, this.#account, this.identity.did, earlier)) ?? {};
    if (!seq) return;
    call.onDelivered(() => this.#account.attempts.remove(earlier));
    // A conversation or a team has numbers of its own.
    const when = ours`${timeLine(Date.parse(ts) || earlier.signedAt)}${this.main.kind === 'post' ? ours`, as seq ${seq}` : ''}`;
    call.answerWith(
      failure(
        'ALREADY_POSTED',
        ours`Nothing was sent now: an earlier call posted this text at ${when}, and may not have told you. To send it a second time, repeat this call.`,
      ),
    );
  }

  /** Before the plan's first request. A long message is refused whole, unless what has yet to be sent fits the hour's budget. */
  async checkFirst(): Promise<void> {
    const { main, call, requests } = this;
    const earlier = requests.map((sameAs) => this.#attemptAt(sameAs));
    const last = earlier.at(-1);
    if (last && !('again' in main && main.again) && this.#isStale(last) && isRemembered(last))
      await this.#refuseLateRepeat(last);
    const isUnsent = (attempt?: Attempt) => !attempt || this.#isStale(attempt);
    const unsent = this.plaintexts.filter((_, at) => isUnsent(earlier[at])).map(({ bytes }) => bytes);
    try {
      if (requests.length > 1) checkByteBudget(this.#account, unsent);
    } catch (error) {
      await refuse(call, destinationOf(main, this.book.me), error);
    }
  }

  noteWriter(): void {
    const to = destinationOf(this.main, this.book.me);
    if (!this.call.caller.sessionPid || to.kind === 'note' || this.requests.length === 0) return;
    reserveForWriter(this.#account, to);
  }

  /** For a part of a long message that has landed, which no failure here may hide. */
  chargePart(part: Buffer): void {
    tryTo(() => spendBytes(this.#account, part));
  }
}

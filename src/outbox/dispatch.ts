import { AddressBook } from '../core/address-book.js';
import type { Call } from '../core/call.js';
import { attempt as tryTo } from '../core/session.js';
import { fingerprintOf } from '../protocol/did.js';
import { composeDidNote, didNotePath } from '../protocol/did-note.js';
import { seal, sealInvitation } from '../protocol/e2e.js';
import { hasCode, toTechnocoreError } from '../protocol/errors.js';
import type { Identity } from '../protocol/keys.js';
import { type Line, ours } from '../protocol/line.js';
import { ALLOW_NAMESPACE, type Name, OWNERS_NAMESPACE } from '../protocol/names.js';
import { isNonce, type Nonce, nextNonce } from '../protocol/nonce.js';
import type { RoomRecord } from '../protocol/record.js';
import { notePayload } from '../protocol/signature.js';
import { MAX_COUNTER, sealTeamLine } from '../protocol/team-line.js';
import type { Account } from '../store/account.js';
import type { Attempt } from '../store/attempts.js';
import { sealBackup } from './backup.js';
import { Courier, type Errand } from './courier.js';
import { type NoteErrand, noteWrite, unsignedPost } from './errands.js';
import { refuse } from './gate.js';
import { privateDigest, vaultOf } from './keys.js';
import { isOverdue, settle } from './overdue.js';
import { plaintextsOf, stoppedMidway } from './plaintexts.js';
import {
  type AccessWrite,
  type Direct,
  destinationOf,
  type Invitation,
  type Part,
  type Post,
  type TeamLine,
} from './plan.js';
import { type SignedLine, SignedPost } from './signed-post.js';
import { checkBudgetFor, labelOf, spendWrite } from './write-policy.js';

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

/** The fields are those of the last part. */
export interface LandedInParts extends Landed {
  sent: Landed[];
  isWhole: boolean;
}

/** One action counts against the hourly budget once, however many sends it takes, and a long message once for each part. */
const charged = new WeakSet<Call>();

/** For a value that only we could write: replaces `previous`, or creates the note if there was none. */
const replacing = (previous: string | undefined) =>
  previous === undefined ? { if_absent: true as const } : { if: previous };

/** A room with one message is deleted within hours, and one with two lasts a week. */
const isAlone = ({ recent, seq }: Landed) => (recent.length === 0 ? seq === 1 : recent.length === 1);

/** Turns the parts of one approved plan into requests: encrypts, signs, and hands each to a courier. */
export class Dispatch {
  readonly notices: Line[] = [];
  readonly #book: AddressBook;
  readonly #account: Account;

  constructor(
    private readonly call: Call,
    private readonly approval: { identity: Identity | undefined; perHour: number },
    private readonly main: Part,
  ) {
    this.#book = new AddressBook(call.session);
    this.#account = call.session.store.account(approval.identity?.did ?? this.#book.me);
  }

  get #identity(): Identity {
    if (!this.approval.identity) throw new Error('the gate approved this plan as unsigned');
    return this.approval.identity;
  }

  async #carry<Result>(errand: Errand<Result>, isNew = true): Promise<Result> {
    const { call } = this;
    try {
      if (isNew && !charged.has(call)) spendWrite(this.#account, this.approval.perHour);
    } catch (error) {
      await refuse(call, destinationOf(this.main, this.#book.me), error);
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
      await settle(this.call, this.#account, this.#identity.did, earlier);
      return undefined;
    }
    if (!earlier || !(again || isOverdue(earlier))) return earlier;
    const entry = await settle(this.call, this.#account, this.#identity.did, earlier);
    const fate = entry?.seq
      ? ours`had landed as seq ${entry.seq}`
      : entry?.outcome !== 'refused' && earlier.inDoubt && !again && ours`may have landed`;
    if (fate) this.notices.push(ours`An earlier attempt at this text ${fate}. This is a new message.`);
    return undefined;
  }

  #forgetOnceReported(attempt: Attempt): void {
    const { attempts, database } = this.#account;
    const isOpen = 'staysOpen' in this.main ? this.main.staysOpen : undefined;
    this.call.onDelivered(
      // The post has landed, and no failure here may make it look as if it had not.
      () => isOpen?.() || tryTo(() => database.quickly(() => attempts.remove(attempt))),
      () => attempts.save({ ...attempt, triedAt: Date.now() }),
    );
  }

  /** With `sameAs`, which says what makes two requests the same one, a repeat settles the earlier attempt. */
  async #post(line: SignedLine, sameAs?: string, again?: boolean): Promise<Landed> {
    const { call } = this;
    // Nonces must rise within a room, so one call at a time writes to it.
    await call.takeTurn(`${this.#account.id} post ${line.room}`);
    const request = sameAs && privateDigest(this.#identity, sameAs);
    const earlier = request ? await this.#earlierAttempt(request, again) : undefined;

    const { seq, nonce = '', sig } = (earlier && this.#account.log.find(earlier.id)) ?? {};
    if (earlier && seq && isNonce(nonce)) {
      // It is known to have landed, and only the report of that went missing.
      this.#forgetOnceReported(earlier);
      return { room: earlier.room, seq, nonce, sig, resumed: true, recent: [], text: earlier.text, isNew: false };
    }

    const post = new SignedPost(call, this.#account, this.#identity, { ...line, request }, earlier);
    const { record, recent } = await this.#carry(post, !earlier);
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

  async #say(part: Post): Promise<Landed> {
    const { room, text, nick, again } = part;
    if (!nick)
      return this.#post({ room, text, destination: room }, part === this.main ? `${room}|${text}` : undefined, again);
    const { record, recent } = await this.#carry(unsignedPost(this.call, room, nick, text));
    return { room, seq: record.seq, resumed: false, recent, text, isNew: true };
  }

  /** Refuses a long message before its first part, unless all that have yet to be sent fit the hour's budget. */
  async checkBudget(): Promise<void> {
    const { main, call } = this;
    const parts = main.kind === 'direct' || main.kind === 'team' ? plaintextsOf(main) : [];
    const unsent = parts.filter(({ sameAs }) => {
      const earlier = sameAs && this.#account.attempts.find(privateDigest(this.#identity, sameAs));
      return sameAs && (!earlier || isOverdue(earlier));
    });
    try {
      if (parts.length > 1) checkBudgetFor(unsent.length, this.#account, this.approval.perHour);
    } catch (error) {
      await refuse(call, destinationOf(main, this.#book.me), error);
    }
  }

  /** Each part is an attempt of its own, kept until all are reported, so that a repeat sends only the rest. */
  async #inParts(part: Direct | TeamLine, lineOf: (plaintext: Buffer) => SignedLine): Promise<LandedInParts> {
    const { call } = this;
    const plaintexts = plaintextsOf(part);
    const sent: Landed[] = [];
    for (const { bytes, sameAs } of plaintexts) {
      if (sent.length > 0 && sameAs) charged.delete(call);
      // The service's limit on writes a minute makes a file take longer than one call may.
      if (part.file || call.caller.hasNoTimeLimit) call.renewDeadline();
      const sentAt = Date.now();
      const landed = await this.#post(lineOf(bytes), sameAs, part.again).catch((error: unknown) => {
        throw sent.length > 0 && sameAs ? stoppedMidway(error, sent.length, plaintexts.length) : error;
      });
      const isWhole = sent.push(landed) === plaintexts.length;
      if (isWhole || ('goesOn' in part && !(await part.goesOn?.(landed.recent, sentAt))))
        return { ...landed, sent, isWhole };
    }
    throw new Error('a message has no parts');
  }

  #toTeam(part: TeamLine): Promise<LandedInParts> {
    const { room, label, key, reader, team } = part;
    const binding = { room, label, key, from: this.#identity.did };
    const sealedKey = reader && sealInvitation(reader, { room, key });
    let counter = part.floor;
    return this.#inParts(part, (bytes) => {
      counter = Math.min(MAX_COUNTER, Math.max(counter + 1, Date.now()));
      const text = sealTeamLine(binding, { counter, part: bytes, sealedKey }, (payload) =>
        this.#identity.sign(payload),
      );
      return { room, text, destination: labelOf({ team }, this.#book) };
    });
  }

  async #direct(part: Direct): Promise<Landed> {
    const { room, key } = part.channel;
    const line = (plaintext: Buffer, destination: string) => ({
      room,
      text: seal(key, plaintext),
      destination,
      noncesOnlyRise: true,
    });
    const landed = await this.#inParts(part, (bytes) => line(bytes, labelOf(part, this.#book)));
    if (landed.room !== room || !isAlone(landed)) return landed;
    const filler = await this.#post(line(Buffer.alloc(0), room)).catch((error: unknown) => {
      if (hasCode(error, 'CANCELLED')) throw error;
      const { code } = toTechnocoreError(error);
      this.notices.push(ours`Unless a second message follows, this one expires within a day (${code}).`);
    });
    return { ...landed, recent: (filler ?? landed).recent };
  }

  /** False if it is the mailbox's only message, and will be deleted within hours. */
  async #invite({ to, channel }: Invitation): Promise<boolean> {
    const post = () =>
      this.#post({ room: to.mailbox, text: sealInvitation(to.x25519, channel), destination: to.mailbox });
    if (!isAlone(await post())) return true;
    return post().then(
      () => true,
      (error: unknown) => {
        if (hasCode(error, 'CANCELLED')) throw error;
        this.notices.push(ours`The invitation may expire within a day. The next message repeats it.`);
        return false;
      },
    );
  }

  #accessNote({ room, change, counter }: AccessWrite): NoteErrand {
    const { did } = this.#identity;
    const namespace = 'owner' in change ? OWNERS_NAMESPACE : ALLOW_NAMESPACE;
    // The list cannot be empty, so the owner stands in.
    const value = 'owner' in change ? change.owner : change.allowed.join(' ') || did;
    const nonce = nextNonce(counter);
    const sig = this.#identity.sign(notePayload(namespace, room, nonce, value));
    return {
      path: { namespace, key: room },
      body: { value, ...replacing(change.from), did, nonce, sig },
      exclusive: true,
    };
  }

  #noteFor(part: Exclude<Part, Post | Direct | TeamLine | Invitation>): NoteErrand {
    switch (part.kind) {
      case 'note':
        return {
          path: part.path,
          body: { value: part.text, if: part.ifMatches, if_absent: part.ifAbsent || undefined },
        };
      case 'team-note':
        return { path: part.path, body: { value: part.value, if: part.ifMatches }, exclusive: true };
      case 'access':
        return this.#accessNote(part);
      case 'backup': {
        const { path, value } = sealBackup(vaultOf(this.call.session, this.#identity), part);
        return { path, body: { value } };
      }
      case 'profile': {
        const value = composeDidNote(this.#identity, part.record, part.kept);
        const path = didNotePath(fingerprintOf(this.#identity.did));
        return { path, body: { value, ...replacing(part.previous) }, exclusive: true, replaced: part.replaced };
      }
    }
  }

  /** A message's place in its room. For anything else, whether it will last. */
  send(part: Part): Promise<Landed | boolean> {
    if (part.kind === 'post') return this.#say(part);
    if (part.kind === 'direct') return this.#direct(part);
    if (part.kind === 'team') return this.#toTeam(part);
    if (part.kind === 'invitation') return this.#invite(part);
    return this.#carry(noteWrite(this.call, this.#noteFor(part)));
  }
}

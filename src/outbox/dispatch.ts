import type { Call } from '../core/call.js';
import { seal, sealInvitation } from '../protocol/e2e.js';
import { hasCode, toTechnocoreError } from '../protocol/errors.js';
import { ours } from '../protocol/line.js';
import { MAX_COUNTER, sealTeamLine } from '../protocol/team-line.js';
import { noteWrite, unsignedPost } from './errands.js';
import { noteFor } from './note-bodies.js';
import { plaintextsOf, stoppedMidway } from './plaintexts.js';
import type { Direct, Invitation, Part, Post, TeamLine } from './plan.js';
import type { Landed, Poster } from './poster.js';
import type { SignedLine } from './signed-post.js';
import { labelOf } from './write-policy.js';

/** The fields are those of the last part. */
export interface LandedInParts extends Landed {
  sent: Landed[];
  isWhole: boolean;
}

/** A room with one message is deleted within hours, and one with two lasts a week. */
const isAlone = ({ recent, seq }: Landed) => (recent.length === 0 ? seq === 1 : recent.length === 1);

/** Turns the parts of one approved plan into requests: it encrypts them, and splits what is long. */
export class Dispatch {
  constructor(
    private readonly call: Call,
    private readonly poster: Poster,
  ) {}

  async #say(part: Post): Promise<Landed> {
    const { room, text, nick, again } = part;
    if (!nick)
      return this.poster.post(
        { room, text, destination: room },
        part === this.poster.main ? `${room}|${text}` : undefined,
        again,
      );
    const { record, recent } = await this.poster.carry(unsignedPost(this.call, room, nick, text));
    return { room, seq: record.seq, resumed: false, recent, text, isNew: true };
  }

  /** Each part is an attempt of its own, kept until all are reported, so that a repeat sends only the rest. */
  async #inParts(part: Direct | TeamLine, lineOf: (plaintext: Buffer) => SignedLine): Promise<LandedInParts> {
    const { call } = this;
    const plaintexts = plaintextsOf(part);
    const sent: Landed[] = [];
    for (const { bytes, sameAs } of plaintexts) {
      if (sent.length > 0 && sameAs) this.poster.chargeAgain();
      // The service's limit on writes a minute makes a file take longer than one call may.
      if (part.file || call.caller.hasNoTimeLimit) call.renewDeadline();
      const sentAt = Date.now();
      const landed = await this.poster.post(lineOf(bytes), sameAs, part.again).catch((error: unknown) => {
        throw sent.length > 0 && sameAs ? stoppedMidway(error, sent.length, plaintexts.length) : error;
      });
      const isWhole = sent.push(landed) === plaintexts.length;
      if (isWhole || ('goesOn' in part && !(await part.goesOn?.(landed, sentAt)))) return { ...landed, sent, isWhole };
    }
    throw new Error('a message has no parts');
  }

  async #toTeam(part: TeamLine): Promise<LandedInParts> {
    const { room, reader, team } = part;
    const { label, key, floor } = (await part.refresh?.()) ?? part;
    const binding = { room, label, key, from: this.poster.identity.did };
    const sealedKey = reader && sealInvitation(reader, { room, key });
    let counter = floor;
    return this.#inParts(part, (bytes) => {
      counter = Math.min(MAX_COUNTER, Math.max(counter + 1, Date.now()));
      const text = sealTeamLine(binding, { counter, part: bytes, sealedKey }, (payload) =>
        this.poster.identity.sign(payload),
      );
      return { room, text, destination: labelOf({ team }, this.poster.book) };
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
    const landed = await this.#inParts(part, (bytes) => line(bytes, labelOf(part, this.poster.book)));
    if (landed.room !== room || !isAlone(landed)) return landed;
    const filler = await this.poster.post(line(Buffer.alloc(0), room)).catch((error: unknown) => {
      if (hasCode(error, 'CANCELLED')) throw error;
      const { code } = toTechnocoreError(error);
      this.poster.notices.push(ours`Unless a second message follows, this one expires within a day (${code}).`);
    });
    return { ...landed, recent: (filler ?? landed).recent };
  }

  /** False if it is the mailbox's only message, and will be deleted within hours. */
  async #invite({ to, channel }: Invitation): Promise<boolean> {
    const post = () =>
      this.poster.post({ room: to.mailbox, text: sealInvitation(to.x25519, channel), destination: to.mailbox });
    if (!isAlone(await post())) return true;
    return post().then(
      () => true,
      (error: unknown) => {
        if (hasCode(error, 'CANCELLED')) throw error;
        this.poster.notices.push(ours`The invitation may expire within a day. The next message repeats it.`);
        return false;
      },
    );
  }

  /** A message's place in its room. For anything else, whether it will last. */
  send(part: Part): Promise<Landed | boolean> {
    if (part.kind === 'post') return this.#say(part);
    if (part.kind === 'direct') return this.#direct(part);
    if (part.kind === 'team') return this.#toTeam(part);
    if (part.kind === 'invitation') return this.#invite(part);
    return this.poster.carry(noteWrite(this.call, noteFor(this.call, this.poster, part)));
  }
}

import type { Call } from '../core/call.js';
import { toPeer } from '../protocol/address.js';
import { seal, sealInvitation } from '../protocol/e2e.js';
import { hasCode, toTechnocoreError } from '../protocol/errors.js';
import { ours } from '../protocol/line.js';
import { fetchNote } from '../service/notes.js';
import type { LogEntry } from '../store/log.js';
import { noteFor } from './note-bodies.js';
import { stoppedMidway } from './plaintexts.js';
import { type Direct, type Invitation, logMarkOf, type Post, type Sealed, type Write } from './plan.js';
import type { Landed, Poster } from './poster.js';
import type { SignedLine } from './signed-post.js';
import type { NoteSubmission } from './submissions.js';
import { noteWrite, unsignedPost } from './submissions.js';

/** A room with one message is deleted within hours, and one with two lasts a week. */
const isAlone = ({ recent, seq }: Landed) => (recent.length === 0 ? seq === 1 : recent.length === 1);

const isInDoubt = (entry?: LogEntry) => entry?.outcome === 'tried' || entry?.outcome === 'unknown';

/** Turns the writes of one approved plan into requests: it encrypts them, and splits what is long. */
export class Dispatch {
  constructor(
    private readonly call: Call,
    private readonly poster: Poster,
  ) {}

  async #say(write: Post): Promise<Landed> {
    const { room, text, nick, again } = write;
    if (!nick)
      return this.poster.post(
        { room, text, destination: room, mark: logMarkOf(write) },
        write === this.poster.main ? this.poster.requests.at(-1) : undefined,
        again,
      );
    const { id, earlier } = this.poster.draftEntry('unsigned') ?? {};
    if (earlier?.seq) return { room, seq: earlier.seq, resumed: true, recent: [], text, isNew: false };
    const post = unsignedPost(this.call, room, nick, text, id);
    const { record, recent } = await this.poster.carry({ ...post, startsInDoubt: isInDoubt(earlier) });
    return { room, seq: record.seq, resumed: false, recent, text, isNew: true };
  }

  /** Each part is an attempt of its own, kept until all are reported, so that a repeat sends only the rest. */
  async #inParts(
    write: Direct | Sealed,
    lineOf: (plaintext: Buffer) => SignedLine | Promise<SignedLine>,
  ): Promise<Landed> {
    const { call } = this;
    const { plaintexts } = this.poster;
    const sent: Landed[] = [];
    for (const { bytes, sameAs } of plaintexts) {
      // The service's limit on writes a minute makes a file take longer than one call may.
      if (write.file || call.caller.hasNoTimeLimit) call.renewDeadline();

      const landed = await this.poster.post(await lineOf(bytes), sameAs, write.again).catch((error: unknown) => {
        throw sent.length > 0 && sameAs ? stoppedMidway(error, sent.length, plaintexts.length) : error;
      });
      if (landed.isNew && plaintexts.length > 1) this.poster.chargePart(bytes);
      if ('afterPart' in write) await write.afterPart?.(landed);
      if (sent.push(landed) === plaintexts.length) return landed;
    }
    throw new Error('a message has no parts');
  }

  async #sealed(write: Sealed): Promise<Landed> {
    const { identity, book } = this.poster;
    const lineOf = await write.sealer((statement) => identity.sign(statement));
    return this.#inParts(write, async (part) => ({
      room: write.room,
      text: await lineOf(part),
      destination: book.labelOf(write.to),
      mark: logMarkOf(write),
      noncesOnlyRise: write.to.kind === 'dm',
    }));
  }

  async #direct(write: Direct): Promise<Landed> {
    const { room, key } = write.roomKey;
    const line = (plaintext: Buffer, destination: string) => ({
      room,
      text: seal(key, plaintext),
      destination,
      noncesOnlyRise: true,
    });
    const landed = await this.#inParts(write, (bytes) => line(bytes, this.poster.book.labelOf(toPeer(write.peer))));
    if (landed.room !== room || !isAlone(landed)) return landed;
    const filler = await this.poster
      .post({ ...line(Buffer.alloc(0), room), mark: 'upkeep' })
      .catch((error: unknown) => {
        if (hasCode(error, 'CANCELLED')) throw error;
        const { code } = toTechnocoreError(error);
        this.poster.notices.push(ours`Unless a second message follows, this one expires within a day (${code}).`);
      });
    return { ...landed, recent: (filler ?? landed).recent };
  }

  /** False if it is the mailbox's only message, and will be deleted within hours. */
  async #invite(write: Invitation): Promise<boolean> {
    const { to, roomKey } = write;
    const post = () =>
      this.poster.post({
        room: to.mailbox,
        text: sealInvitation(to.x25519, roomKey),
        destination: to.mailbox,
        mark: logMarkOf(write),
      });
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

  /** `isCallers`: the caller chose its text. If that is a draft's, an earlier try at sending it may have landed. */
  async #note(note: NoteSubmission, isCallers: boolean): Promise<boolean> {
    const { id, earlier } = (isCallers && this.poster.draftEntry(JSON.stringify(note.body))) || {};
    if (earlier?.outcome === 'done') return true;
    const startsInDoubt = isInDoubt(earlier);
    if (startsInDoubt && (await fetchNote(this.call, note.path))?.reveal() === note.body.value) return true;
    return this.poster.carry({ ...noteWrite(this.call, note, id), startsInDoubt });
  }

  /** A message's place in its room. For anything else, whether it will last. */
  send(write: Write): Promise<Landed | boolean> {
    if (write.kind === 'post') return this.#say(write);
    if (write.kind === 'direct') return this.#direct(write);
    if (write.kind === 'sealed') return this.#sealed(write);
    if (write.kind === 'invitation') return this.#invite(write);
    return this.#note({ ...noteFor(this.poster, write), mark: logMarkOf(write) }, write.kind === 'note');
  }
}

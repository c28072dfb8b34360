import { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { Witness } from '../../core/witness.js';
import { openVault, type Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { failure, hasCode, toTechnocoreError } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { ServiceFailure } from '../../service/failure.js';
import type { Spot } from '../rooms/await-arrival.js';
import type { Outcome, PageBuilder, Step } from '../rooms/page-builder.js';
import type { Select } from '../rooms/search.js';
import type { Source } from '../rooms/source.js';
import { type StoredRecord, stepOf } from '../rooms/stored-steps.js';
import { collectConversation, KNOWN_CAPACITY } from './intake.js';
import { presenter } from './lines.js';

const ITEMS_PER_QUERY = 200;

/** Everything exchanged with one peer, in whichever rooms, as one sequence. Reading it consumes no mail. */
class Transcript implements Source {
  readonly label: Line;
  readonly #present: (line: StoredRecord) => Outcome;
  #hasWarned = false;

  constructor(
    private readonly call: Call,
    private readonly vault: Vault,
    private readonly book: AddressBook,
    private readonly peer: Did,
    select: Select,
  ) {
    this.label = ours`dm:${book.labelOf(peer)}`;
    this.#present = presenter(vault, new Witness(call.session, book), select);
  }

  spots(): Spot[] {
    return this.vault.account.conversations.withPeer(this.peer).reverse();
  }

  /** What is stored can be shown whatever becomes of this. */
  async #catchUp(notices: Line[]): Promise<void> {
    const { call, vault, book } = this;
    const rooms = vault.account.conversations.withPeer(this.peer);
    const faults = await Promise.all(
      rooms.map((room) =>
        collectConversation(call, vault, book, room, KNOWN_CAPACITY).catch((error: unknown) => {
          if (error instanceof ServiceFailure || hasCode(error, 'FILE_ERROR')) return toTechnocoreError(error);
          throw error;
        }),
      ),
    );
    const code = faults.find(Boolean)?.code;
    if (!code || this.#hasWarned) return;
    this.#hasWarned = true;
    notices.push(ours`This is what is stored here. Newer messages could not be fetched (${code}); try again.`);
  }

  *#stepsAfter(thread: number, since: number, end: number): Generator<Step> {
    const gone = (from: number, to: number): Step => ({ lost: { from, to, reason: 'gone' } });
    for (let cursor = since; cursor < end; ) {
      const items = this.vault.account.mail.after(thread, cursor, ITEMS_PER_QUERY);
      if (items.length === 0) return yield gone(cursor + 1, end);
      for (const item of items) {
        if (item.first > cursor + 1) yield gone(cursor + 1, item.first - 1);
        yield stepOf({ ...item, first: Math.max(item.first, cursor + 1) }, this.#present);
        cursor = item.last;
      }
    }
  }

  async fill(builder: PageBuilder, since: number | undefined, want: number): Promise<void> {
    await this.#catchUp(builder.page.notices);
    const { places, mail } = this.vault.account;
    const { id = 0, lastNumber = 0 } = places.findThread('conversation', this.peer) ?? {};
    const head = lastNumber + places.behind(id);
    if (since !== undefined && since > head)
      return builder.addAll({ start: lastNumber, head, change: 'beyond-head', steps: [] });
    const start = since ?? mail.numberBefore(id, want);
    const run = { start, head, steps: this.#stepsAfter(id, start, lastNumber) };
    if (since === undefined) builder.addNewest(run);
    else builder.addAll(run);
  }
}

/** `label` is `dm:` and a contact, a fingerprint or a DID. */
export async function openTranscript(call: Call, label: string, select: Select): Promise<Source> {
  const vault = await openVault(call);
  const book = new AddressBook(call.session);
  const { conversations } = vault.account;
  const peer = book.find(label);
  if (peer && conversations.withPeer(peer).length > 0) return new Transcript(call, vault, book, peer, select);
  throw failure('NOT_FOUND', ours`There is no such conversation. Use a label that the inbox gave.`);
}

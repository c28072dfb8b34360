import type { Message } from '../../core/message.js';
import type { Witness } from '../../core/witness.js';
import type { RoomRecord } from '../../protocol/record.js';
import type { Selection } from './summary.js';

const TRIES_PER_EXAMPLE = 5;
const MAX_SELECTED = 20;
/** So that a flood of copies cannot make a digest slow. */
const MAX_CHECKS = 500;

/** A forgery or a copy is never named. A message without a signature is, under the label that says so. */
export const isNameable = ({ status }: Message) => ['verified', 'unsigned', 'uncheckable'].includes(status);
export const isVerified = ({ status }: Message) => status === 'verified';

/** Checks the signatures of the few messages that a digest names. Checking a whole room would take seconds. */
export class Examiner {
  /** How many messages a selection has left out. */
  readonly rejected = new Set<number>();
  readonly #checked = new Map<RoomRecord, Message>();
  readonly #firstUse = new Map<string | undefined, RoomRecord>();

  constructor(
    private readonly witness: Witness,
    private readonly room: string,
    /** In order, at least those that may have a copy among the ones to check. */
    records: RoomRecord[],
  ) {
    for (const record of records.toReversed()) this.#firstUse.set(record.sig, record);
  }

  check(record: RoomRecord): Message {
    const known = this.#checked.get(record);
    if (known) return known;
    const original = record.sig ? this.#firstUse.get(record.sig) : undefined;
    // The witness knows a replay only once it has seen the original.
    if (original && original !== record) this.witness.toMessage(this.room, original);
    const message = this.witness.toMessage(this.room, record);
    this.#checked.set(record, message);
    return message;
  }

  /** One that verifies, if such a one is found, and otherwise one that has no signature. */
  exampleOf(records: RoomRecord[]): Message | undefined {
    const [first] = records;
    // Nearly always the first will do, which spares a pass over a large group.
    if (first?.sig && isNameable(this.check(first))) return this.check(first);
    const signed = records.filter(({ sig }) => sig);
    const stride = Math.ceil(signed.length / TRIES_PER_EXAMPLE);
    const tries = signed.filter((_, index) => index % stride === 0);
    for (const record of [...tries, records.find(({ sig }) => !sig)]) {
      const message = record && this.check(record);
      if (message && isNameable(message)) return message;
    }
    return undefined;
  }

  /** The latest that pass. The count leaves out only those that were checked and failed. */
  select(records: RoomRecord[], passes: (message: Message) => boolean): Selection {
    const selection: Selection = { count: records.length, messages: [] };
    for (const record of records.slice(-MAX_CHECKS).reverse()) {
      const message = this.check(record);
      if (passes(message)) selection.messages.unshift(message);
      else {
        this.rejected.add(record.seq);
        selection.count--;
      }
      if (selection.messages.length === MAX_SELECTED) break;
    }
    return selection;
  }
}

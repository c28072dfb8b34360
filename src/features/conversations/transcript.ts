import { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { Witness } from '../../core/witness.js';
import { openVault, type Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { type ErrorCode, failure, hasCode, toTechnocoreError } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { MINUTE_MS } from '../../protocol/time.js';
import { ServiceFailure } from '../../service/failure.js';
import type { Conversation } from '../../store/conversations.js';
import { mailboxesOf } from '../people/mailboxes.js';
import type { Spot } from '../rooms/await-arrival.js';
import type { PageBuilder, Step } from '../rooms/page-builder.js';
import type { Select } from '../rooms/search.js';
import type { Query, Source } from '../rooms/source.js';
import { stepOf } from '../rooms/stored-steps.js';
import { collectConversation } from './intake.js';
import { presenter } from './lines.js';
import { collectMailbox } from './mailbox.js';
import { isRecoveryDue, recover } from './recovery.js';

const ITEMS_PER_QUERY = 200;

/** Fetches the rooms shared with a peer, and the mailbox, where an invitation to another may wait. Returns any failure. */
async function catchUp(
  call: Call,
  vault: Vault,
  witness: Witness,
  peer: Did | undefined,
): Promise<ErrorCode | undefined> {
  const { account } = vault;
  const codeOf = (fetching: Promise<{ code: ErrorCode } | undefined>) =>
    fetching.then(
      (gap) => gap?.code,
      (error: unknown) => {
        if (error instanceof ServiceFailure || hasCode(error, 'FILE_ERROR')) return toTechnocoreError(error).code;
        throw error;
      },
    );
  const rooms = () => (peer ? account.conversations.withPeer(peer) : []);
  const fetchRooms = (all: Conversation[]) =>
    all.map((room) => codeOf(collectConversation(call, vault, witness, room, true)));
  const known = rooms();
  const mailboxes = mailboxesOf(account).map(({ room }) => codeOf(collectMailbox(call, vault, witness, room)));
  const faults = await Promise.all([...fetchRooms(known), ...mailboxes]);
  const invited = rooms().filter(({ id }) => !known.some((other) => other.id === id));
  return [...faults, ...(await Promise.all(fetchRooms(invited)))].find(Boolean);
}

/** Everything exchanged with one peer, in whichever rooms, as one sequence. Reading it consumes no mail. */
class Transcript implements Source {
  readonly label: Line;
  #hasWarned = false;

  constructor(
    private readonly call: Call,
    private readonly vault: Vault,
    private readonly witness: Witness,
    private readonly peer: Did,
  ) {
    this.label = ours`dm:${witness.book.labelOf(peer)}`;
  }

  spots(): Spot[] {
    return this.vault.account.conversations.withPeer(this.peer).reverse();
  }

  get #thread() {
    return this.vault.account.places.findThread('conversation', this.peer) ?? { id: 0, lastNumber: 0 };
  }

  *#stepsAfter(since: number, select: Select): Generator<Step> {
    const { id, lastNumber: end } = this.#thread;
    const present = presenter(this.vault, this.witness, select);
    const missing = (from: number, to: number): Step => ({ lost: { from, to, reason: 'not-stored' } });
    for (let cursor = since; cursor < end; ) {
      const items = this.vault.account.mail.after(id, cursor, ITEMS_PER_QUERY);
      if (items.length === 0) return yield missing(cursor + 1, end);
      for (const item of items) {
        if (item.first > cursor + 1) yield missing(cursor + 1, item.first - 1);
        yield stepOf({ ...item, first: Math.max(item.first, cursor + 1) }, present);
        cursor = item.last;
      }
    }
  }

  async seqMinutesAgo(minutes: number): Promise<number> {
    await catchUp(this.call, this.vault, this.witness, this.peer);
    return this.vault.account.mail.numberAt(this.#thread.id, new Date(Date.now() - minutes * MINUTE_MS).toISOString());
  }

  async fill(builder: PageBuilder, { since, limit, newest, select }: Query): Promise<void> {
    // What is stored can be shown whatever becomes of this.
    const fault = await catchUp(this.call, this.vault, this.witness, this.peer);
    const { places, mail } = this.vault.account;
    const { id, lastNumber } = this.#thread;
    const behind = places.behind(id);
    const warning = fault
      ? ours`This is what is stored here. Newer messages could not be fetched (${fault}); try again.`
      : behind > 0 && ours`Newer messages wait on the service until the inbox has delivered the unread ones.`;
    if (warning && !this.#hasWarned) builder.page.notices.push(warning);
    this.#hasWarned ||= Boolean(warning);

    const head = lastNumber + behind;
    if (since !== undefined && since > head)
      return builder.addAll({ start: lastNumber, head, change: 'beyond-head', steps: [] });
    const start = since ?? mail.numberBefore(id, limit);
    const run = { start, head, steps: this.#stepsAfter(start, select) };
    if (since === undefined || newest) builder.addNewest(run);
    else builder.addAll(run);
  }
}

/** `label` is `dm:` and a contact, a fingerprint or a DID. */
export async function openTranscript(call: Call, label: string): Promise<Source> {
  const vault = await openVault(call);
  const witness = new Witness(call.session, new AddressBook(call.session));
  const find = () => {
    const peer = witness.book.find(label);
    return peer && vault.account.conversations.withPeer(peer).length > 0 ? peer : undefined;
  };
  if (!find()) {
    // The invitation may not have been fetched yet, or this key may have been restored here.
    if (isRecoveryDue(vault.account)) await recover(call, vault);
    await catchUp(call, vault, witness, undefined);
  }
  const peer = find();
  if (peer) return new Transcript(call, vault, witness, peer);
  throw failure('NOT_FOUND', ours`There is no such conversation. technocore_status lists their labels.`);
}

import type { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import type { Witness } from '../../core/witness.js';
import type { Vault } from '../../outbox/index.js';
import { isNonce } from '../../protocol/nonce.js';
import type { RoomRecord } from '../../protocol/record.js';
import { fetchView } from '../../service/rooms.js';
import type { Conversation } from '../../store/conversations.js';
import { ALERT, STRANGERS_POOL } from '../../store/mail.js';
import { fieldsOf, type Intake, type Sorted, storeFeed } from '../rooms/collect.js';
import { entriesAfter, openFeed } from '../rooms/feed.js';
import type { NotFetched } from '../rooms/page.js';
import { contradicts } from '../rooms/position.js';
import { isIdle, isStrangers } from './invitations.js';
import { LineJudge } from './lines.js';

/** With this many items unread, the rest waits on the service. Reading a conversation by its label counts as answering. */
const CAPACITY = { stranger: 200, answered: 10_000, contact: 1_000_000 };

function poolOf(conversation: Conversation, book: AddressBook): number | undefined {
  if (book.nameOf(conversation.peer)) return undefined;
  return conversation.joinedAt ? conversation.thread : STRANGERS_POOL;
}

/** Another client's invitation does not say whose it is, and mailboxes are public. The first signed line decides. */
function settleOwner(vault: Vault, conversation: Conversation, records: RoomRecord[]): Conversation {
  const { conversations } = vault.account;
  const writer = conversation.claimants && new LineJudge(vault, conversation).firstWriter(records);
  if (!writer) return conversation;
  if (conversation.claimants?.includes(writer)) return conversations.assign(conversation, writer);
  // Someone else holds the key, so all that we have seen may be copies, and an answer could reach the wrong reader.
  conversations.update(conversation, { retiredAt: Date.now() });
  return conversation;
}

function sorter(
  vault: Vault,
  witness: Witness,
  conversation: Conversation,
  isNews: boolean,
): (record: RoomRecord) => Sorted {
  const { conversations, attempts } = vault.account;
  const { book } = witness;
  const { room, spokeAt = Date.now() } = conversation;
  const lines = new LineJudge(vault, conversation);
  const mayRing = (record: RoomRecord) =>
    !isStrangers(conversation, book) &&
    (!book.nameOf(record.from) || !['old', 'replay'].includes(witness.toMessage(room, record).status));
  return (record) => {
    const line = lines.judge(record);
    if (typeof line === 'string') return line;
    const { kind: detail, digest, bundle } = line;
    const isOurs = record.from === vault.did && detail !== 'replay';
    // This key may have written here from another home, in nonces that ours must stay above.
    if (isOurs && record.nonce && isNonce(record.nonce)) attempts.raiseNonce(room, record.nonce);
    if (isOurs) return { detail, digest, bundle, isOurs };
    if (detail === 'part') return { detail, digest, bundle, pool: poolOf(conversation, book) };
    if (detail !== 'peer')
      return { detail, digest, pool: detail === 'placeholder' ? poolOf(conversation, book) : STRANGERS_POOL };
    if (isNews) conversations.update(conversation, { heardAt: Date.now(), activeAt: Date.now(), spokeAt });
    return {
      detail,
      digest,
      bundle,
      pool: poolOf(conversation, book),
      alert: mayRing(record) ? ALERT.rings : ALERT.counts,
    };
  };
}

function intakeFor(vault: Vault, witness: Witness, conversation: Conversation, isAskedFor = false): Intake {
  const { conversations, log, mail } = vault.account;
  const { book } = witness;
  const isKnown = !isStrangers(conversation, book);
  const capacity =
    CAPACITY[book.nameOf(conversation.peer) ? 'contact' : isKnown || isAskedFor ? 'answered' : 'stranger'];
  return {
    pool: isKnown ? conversation.thread : STRANGERS_POOL,
    recall({ from, to }) {
      const lines = new LineJudge(vault, conversation);
      return log
        .recordsIn(conversation.room, from, to)
        .filter((record) => !mail.history.withDigest(lines.digestOf(record)));
    },
    begin(records) {
      const owned = settleOwner(vault, conversations.inRoom(conversation.room) ?? conversation, records);
      const sort = sorter(vault, witness, owned, true);
      return { thread: owned.thread, sort: (record, unread) => (unread < capacity ? sort(record) : 'later') };
    },
  };
}

/** Stores, as already read, the lines that version 1 had delivered and the room still holds. */
async function fetchEarlierLines(
  call: Call,
  vault: Vault,
  witness: Witness,
  conversation: Conversation,
): Promise<void> {
  const { room, thread, earlierSeq = 0, earlierBase = 0 } = conversation;
  const { database, conversations, mail } = vault.account;
  const feed = await openFeed(call, room, { since: 0, whole: true, known: conversation });
  const entries = feed.hasStartedOver ? [] : [...feed.entries];
  if (entries.some((entry) => 'notFetched' in entry)) return;
  database.transaction(() => {
    if (!conversations.inRoom(room)?.earlierSeq) return;
    const sort = sorter(vault, witness, conversation, false);
    for (const entry of entries) {
      if (!('record' in entry) || entry.record.seq > earlierSeq) continue;
      const sorted = sort(entry.record);
      const place = { room, first: earlierBase + entry.record.seq, last: earlierBase + entry.record.seq };
      if (typeof sorted === 'string')
        mail.add(thread, { ...place, kind: 'omitted', detail: sorted, pool: thread }, false);
      else mail.add(thread, { ...place, kind: 'record', ...sorted, ...fieldsOf(entry.record) }, false);
    }
    conversations.update(conversation, { earlierSeq: undefined });
  });
}

/** A page of a deleted room cannot say whether more was written before that. Its head can, in one request instead of two. */
async function isStillIdle(call: Call, conversation: Conversation): Promise<boolean> {
  const { room, seq, generation } = conversation;
  if (!isIdle(conversation) || !generation) return false;
  const view = await fetchView(call, room, { since: Number.MAX_SAFE_INTEGER, limit: 1 });
  return view.lastSeq === seq && view.generation === generation;
}

export async function collectConversation(
  call: Call,
  vault: Vault,
  witness: Witness,
  conversation: Conversation,
  isAskedFor?: boolean,
): Promise<NotFetched | undefined> {
  if (conversation.earlierSeq) await fetchEarlierLines(call, vault, witness, conversation);
  if (!isAskedFor && (await isStillIdle(call, conversation))) return undefined;
  const feed = await openFeed(call, conversation.room, { since: conversation.seq, known: conversation });
  return storeFeed(vault.account, conversation, feed, intakeFor(vault, witness, conversation, isAskedFor));
}

/** Stores the newest records that came with the answer to our post, if they join on to what is stored. That saves a read. */
export function storeEcho(vault: Vault, witness: Witness, conversation: Conversation, records: RoomRecord[]): void {
  const { seq, generation, earlierSeq } = conversation;
  const head = records.at(-1)?.seq ?? 0;
  const joinsOn =
    seq === 0
      ? records[0]?.seq === 1
      : records.some((record) => record.seq === seq) && !contradicts(conversation, records);
  if (!joinsOn || earlierSeq || head <= seq) return;
  const feed = {
    start: seq,
    head,
    generation: seq === 0 ? undefined : generation,
    entries: entriesAfter(seq, { records, lastSeq: head }),
  };
  storeFeed(vault.account, conversation, feed, intakeFor(vault, witness, conversation));
}

import type { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import type { Vault } from '../../outbox/index.js';
import { isNonce } from '../../protocol/nonce.js';
import type { RoomRecord } from '../../protocol/record.js';
import type { Conversation } from '../../store/conversations.js';
import { SHARED_POOL } from '../../store/mail.js';
import { collect, fieldsOf, type Intake, type Sorted, storeFeed } from '../rooms/collect.js';
import { entriesAfter, openFeed } from '../rooms/feed.js';
import type { NotFetched } from '../rooms/page.js';
import { contradicts } from '../rooms/position.js';
import { isStrangers } from './invitations.js';
import { LineJudge } from './lines.js';

export const STRANGERS_CAPACITY = 200;
export const KNOWN_CAPACITY = 10_000;

function poolOf(conversation: Conversation, book: AddressBook): number | undefined {
  if (book.nameOf(conversation.peer)) return undefined;
  return conversation.joinedAt ? conversation.thread : SHARED_POOL;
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
  book: AddressBook,
  conversation: Conversation,
  isNews: boolean,
): (record: RoomRecord) => Sorted {
  const { conversations, attempts } = vault.account;
  const lines = new LineJudge(vault, conversation);
  return (record) => {
    const line = lines.judge(record);
    if (typeof line === 'string') return line;
    const { kind, digest } = line;
    if (kind === 'peer' && isNews) conversations.update(conversation, { heardAt: Date.now(), activeAt: Date.now() });
    // This key may have written here from another home, in nonces that ours must stay above.
    if (kind === 'own' && record.nonce && isNonce(record.nonce)) attempts.raiseNonce(conversation.room, record.nonce);
    if (kind === 'own') return { detail: kind, digest };
    return {
      detail: kind,
      digest,
      pool: kind === 'replay' || kind === 'outsider' ? SHARED_POOL : poolOf(conversation, book),
    };
  };
}

function intakeFor(vault: Vault, book: AddressBook, conversation: Conversation, capacity?: number): Intake {
  const { conversations, log, mail } = vault.account;
  return {
    capacity: capacity ?? (isStrangers(conversation, book) ? STRANGERS_CAPACITY : KNOWN_CAPACITY),
    pool: conversation.joinedAt || book.nameOf(conversation.peer) ? conversation.thread : SHARED_POOL,
    recall({ from, to }) {
      const lines = new LineJudge(vault, conversation);
      return log.recordsIn(conversation.room, from, to).filter((record) => !mail.withDigest(lines.digestOf(record)));
    },
    begin(records) {
      const owned = settleOwner(vault, conversations.inRoom(conversation.room) ?? conversation, records);
      return { thread: owned.thread, sort: sorter(vault, book, owned, true) };
    },
  };
}

/** Stores, as already read, the lines that version 1 had delivered and the room still holds. */
async function fetchEarlierLines(
  call: Call,
  vault: Vault,
  book: AddressBook,
  conversation: Conversation,
): Promise<void> {
  const { room, thread, earlierSeq = 0, earlierBase = 0 } = conversation;
  const { database, conversations, mail } = vault.account;
  const feed = await openFeed(call, room, { since: 0, want: Infinity, known: conversation });
  const entries = feed.hasStartedOver ? [] : [...feed.entries];
  if (entries.some((entry) => 'notFetched' in entry)) return;
  database.transaction(() => {
    if (!conversations.inRoom(room)?.earlierSeq) return;
    const sort = sorter(vault, book, conversation, false);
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

export async function collectConversation(
  call: Call,
  vault: Vault,
  book: AddressBook,
  conversation: Conversation,
  capacity?: number,
): Promise<NotFetched | undefined> {
  if (conversation.earlierSeq) await fetchEarlierLines(call, vault, book, conversation);
  return collect(call, vault.account, conversation, intakeFor(vault, book, conversation, capacity));
}

/** Stores the newest records that came with the answer to our post, if they join on to what is stored. That saves a read. */
export function storeEcho(vault: Vault, book: AddressBook, conversation: Conversation, records: RoomRecord[]): void {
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
  storeFeed(vault.account, conversation, feed, intakeFor(vault, book, conversation));
}

import type { AddressBook } from '../../core/address-book.js';
import type { Witness } from '../../core/witness.js';
import type { MailContext } from '../../mail/channel.js';
import type { Sorted } from '../../mail/filer.js';
import { Filer } from '../../mail/filer.js';
import type { Intake } from '../../mail/intake.js';
import { NO_COPY } from '../../mail/resending.js';
import type { Vault } from '../../outbox/index.js';
import { isNonce } from '../../protocol/nonce.js';
import type { RoomRecord } from '../../protocol/record.js';
import type { Conversation } from '../../store/conversations.js';
import { ALERT, STRANGERS_QUOTA } from '../../store/mail.js';
import { isFromStranger } from './invitations.js';
import { changeLedger, Ledger } from './ledger.js';
import type { JudgedLine } from './lines.js';
import { LineJudge } from './lines.js';

/** With this many items unread, the rest waits on the service. Reading a conversation by its label counts as answering. */
const CAPACITY = { stranger: 200, answered: 10_000, contact: 1_000_000 };
/** The same for all strangers together. */
const STRANGERS_CAPACITY = 5000;

const sentAt = ({ ts }: RoomRecord) => Math.min(Date.now(), Date.parse(ts) || Date.now());

function quotaOf(conversation: Conversation, book: AddressBook): number | undefined {
  if (book.nameOf(conversation.peer)) return undefined;
  return conversation.joinedAt ? conversation.thread : STRANGERS_QUOTA;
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

export function sorter(
  vault: Vault,
  witness: Witness,
  conversation: Conversation,
  isNews: boolean,
  onLine?: (record: RoomRecord, line: JudgedLine) => void,
): (record: RoomRecord) => Exclude<Sorted, 'later'> {
  const { conversations, attempts } = vault.account;
  const { book } = witness;
  const { room, spokeAt = Date.now() } = conversation;
  const lines = new LineJudge(vault, conversation);
  const mayRing = (record: RoomRecord) =>
    !isFromStranger(conversation, book) &&
    (!book.nameOf(record.from) || witness.toMessage(room, record, { knowsCopies: true }).status !== 'replay');
  return (record) => {
    const line = lines.judge(record);
    if (typeof line === 'string') return line;
    const { role, digest, messageId, isStored, completes } = line;
    onLine?.(record, line);
    if (isStored) return 'unwanted';
    const isOurs = record.from === vault.did && role !== 'replay';
    // This key may have written here from another home, in nonces that ours must stay above.
    if (isOurs && record.nonce && isNonce(record.nonce)) attempts.raiseNonce(room, record.nonce);
    if (role === 'control' || role === 'rejected')
      return { role, digest, quota: quotaOf(conversation, book), isSilent: true };
    if (isOurs) return { role, digest, messageId, isSilent: true };
    if (role === 'part' && !completes) return { role, digest, messageId, quota: quotaOf(conversation, book) };
    if (role !== 'peer' && !completes)
      return { role, digest, quota: role === 'placeholder' ? quotaOf(conversation, book) : STRANGERS_QUOTA };
    if (isNews) conversations.update(conversation, { heardAt: Date.now(), activeAt: Date.now(), spokeAt });
    return {
      role,
      digest,
      messageId,
      quota: quotaOf(conversation, book),
      alert: mayRing(record) ? ALERT.rings : ALERT.counts,
    };
  };
}

export function conversationIntake(
  { account, witness, book, focus }: MailContext,
  vault: Vault,
  conversation: Conversation,
): Intake {
  const isKnown = !isFromStranger(conversation, book);
  const capacity = () => {
    if (book.nameOf(conversation.peer)) return CAPACITY.contact;
    if (isKnown || focus) return CAPACITY.answered;
    return account.mail.countUnreadOfStrangers() < STRANGERS_CAPACITY ? CAPACITY.stranger : 0;
  };
  const fromOurLog = new WeakSet<RoomRecord>();
  return {
    ownCopies({ from, to }) {
      const lines = new LineJudge(vault, conversation);
      const copies = account.log
        .recordsIn(conversation.room, from, to)
        .filter((record) => !account.history.withDigest(lines.digestOf(record)));
      for (const record of copies) fromOurLog.add(record);
      return copies;
    },
    onNoNews(feed) {
      // Without the record at the cursor, the room was deleted.
      if (!feed.anchor && feed.start > 0)
        account.database.ifPossible(() => changeLedger(book, conversation, (ledger) => ledger.noteRoomLost()));
      return true;
    },
    begin(cursor, feed, records) {
      const owned = settleOwner(vault, account.conversations.inRoom(conversation.room) ?? conversation, records);
      const ledger = new Ledger(book, owned);
      ledger.begin(cursor, feed);
      const onLine = (record: RoomRecord, { role, messageId, receipt, isStored }: JudgedLine) => {
        const { from, seq, text } = record;
        const isMessage = role === 'own' || role === 'peer' || role === 'part';
        if (from === vault.did && (isMessage || role === 'rejected'))
          ledger.noteOwn(
            vault.did,
            text,
            fromOurLog.has(record) ? NO_COPY : seq,
            isMessage ? sentAt(record) : 0,
            messageId,
          );
        if (from !== owned.peer || isStored) return;
        ledger.notePeerLine(isMessage ? 'message' : role === 'rejected' ? 'copy' : 'other', seq);
        if (receipt) ledger.noteReceipt(receipt, seq);
      };
      const [sort, limit] = [sorter(vault, witness, owned, true, onLine), capacity()];
      const { start, change } = feed;
      // It goes on as it was in a room that the service had deleted, since its history is here.
      const filer = new Filer(
        account,
        owned,
        { start, change: change === 'recreated' ? undefined : change },
        {
          quota: isKnown ? conversation.thread : STRANGERS_QUOTA,
          spansRooms: true,
          isResent: ledger.facts.takesReceipts,
          sort: (record, unread) => (unread < limit ? sort(record) : 'later'),
        },
      );
      return {
        take(arrival) {
          if ('record' in arrival) {
            if (!fromOurLog.has(arrival.record)) ledger.noteRecord(sentAt(arrival.record));
            return filer.take(arrival);
          }
          ledger.noteLoss();
          if (arrival.lost.to >= feed.head) ledger.noteRoomLost();
          return filer.take(arrival);
        },
        finish() {
          filer.finish();
          ledger.save();
        },
      };
    },
  };
}

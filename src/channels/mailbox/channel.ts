import type { Channel, MailContext } from '../../mail/channel.js';
import { fromContact } from '../../mail/channel.js';
import type { Sorted } from '../../mail/filer.js';
import { Filer } from '../../mail/filer.js';
import type { Intake } from '../../mail/intake.js';
import { fetchInto } from '../../mail/intake.js';
import type { Vault } from '../../outbox/index.js';
import type { Name } from '../../protocol/names.js';
import type { RoomRecord } from '../../protocol/record.js';
import { MINUTE_MS } from '../../protocol/time.js';
import { ALERT, STRANGERS_QUOTA } from '../../store/mail.js';
import { takeInvitation } from '../conversation/invitations.js';
import { mailboxCursor, mailboxesOf } from './mailboxes.js';
import { profileJobs, recoverProfile } from './profile-renewal.js';
import { mailboxPresenter, sealedDigest } from './sealed-text.js';

/** Beyond this many unread items, strangers' mail is only named, so that it cannot hold up a contact's. */
const STRANGERS_CAPACITY = 1000;

/** Goes through all that is new, however much of it is junk, and stores the conversations that it invites us to. */
function intakeFor({ account, book, witness }: MailContext, vault: Vault, room: Name): Intake {
  const sort = (record: RoomRecord, unread: number): Sorted => {
    const invitation = takeInvitation(vault, book, room, record);
    // Strangers' signatures are checked only when a message is shown.
    const contact = !invitation && book.nameOf(record.from) && witness.toMessage(room, record).contact;
    const digest = sealedDigest(account, room, record);
    if (contact && contact !== 'me' && !book.isMuted(record.from)) return { digest, alert: ALERT.rings };
    if (unread >= STRANGERS_CAPACITY) return 'passed';
    if (invitation) return invitation;
    if (book.isMuted(record.from)) return 'muted';
    return contact ? 'own' : { digest, quota: STRANGERS_QUOTA, alert: ALERT.counts };
  };
  // A mailbox that expired and was opened again is still ours. What it lost is named as that.
  return {
    // Our own lines are no lost mail. One that we have read, or that is older than that, had its seq before a reset.
    ownCopies({ from, to }) {
      const { seq, movedAt = 0 } = mailboxCursor(account, room);
      return account.log
        .recordsIn(room, Math.max(from, seq + 1), to)
        .filter(({ ts }) => Date.parse(ts) > movedAt - MINUTE_MS);
    },
    begin: (cursor, { start, change }) =>
      new Filer(
        account,
        cursor,
        { start, change: change === 'recreated' ? undefined : change },
        { quota: STRANGERS_QUOTA, sort },
      ),
  };
}

export const mailboxChannel: Channel = {
  follow(mail) {
    const { call, account, vault, focus } = mail;
    // A peer's invitation to another room may wait here.
    if (!vault || (focus && focus.kind !== 'dm')) return [];
    return mailboxesOf(account).map(({ room, label }) => {
      const cursor = mailboxCursor(account, room);
      const fetch = () => fetchInto(call, account, cursor, intakeFor(mail, vault, room));
      return { ...cursor, tier: 'mailbox', activeAt: cursor.movedAt ?? 0, label, fetch };
    });
  },
  view(mail, { name }) {
    const mailbox = mail.vault && mailboxesOf(mail.account).find(({ room }) => room === name);
    if (!mailbox) return undefined;
    const present = mailboxPresenter(mail.witness, mailbox.room);
    return {
      label: mailbox.label,
      presenter: (select) => (line) => {
        // Sealed text is searched as it would be shown.
        const opened = line.digest ? present(line) : undefined;
        const isMatch = select.matches({ ...line, text: opened?.text.reveal() ?? line.text });
        return isMatch ? select.show(line, () => opened ?? present(line)) : undefined;
      },
    };
  },
  ringWords: (book, { from }) => fromContact(book, from),
  jobs: profileJobs,
  recover: recoverProfile,
};

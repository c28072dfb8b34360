import type { Conversation } from '../home/conversations.js';
import { type Channel, openInvitation } from '../protocol/e2e.js';
import { type Identity, privateKeyFrom } from '../protocol/keys.js';
import { judge, type RoomRecord } from '../protocol/record.js';
import type { AddressBook } from './contacts.js';
import { DAY_MS } from './profile.js';

/** Each conversation that is read costs a request on every check of the inbox. */
const MAX_READ_STRANGERS = 8;
const MAX_KEPT_STRANGERS = 100;
const MAX_UNANSWERED_PER_PEER = 3;
const MAX_CLAIMANTS = 8;
const IDLE_MS = 7 * DAY_MS;

export interface Invitation extends Channel {
  seq: number;
  from: string;
}

/** The invitations among these mailbox records that are signed and were sealed for us. */
export function findInvitations(
  identity: Identity,
  book: AddressBook,
  mailbox: string,
  records: RoomRecord[],
): Invitation[] {
  const privateKey = privateKeyFrom('x25519', identity.derive('x25519'));
  return records.flatMap((record) => {
    const { seq, from, text } = record;
    const channel = from !== identity.did && !book.isMuted(from) && openInvitation(privateKey, text);
    return channel && judge(mailbox, record) === 'verified' ? { ...channel, seq, from } : [];
  });
}

const isStrangers = (conversation: Conversation, book: AddressBook) =>
  !conversation.joined && !book.nameOf(conversation.peer);

/** Adds the conversation to `all`. False if the invitation is refused. */
export function accept(all: Conversation[], invitation: Invitation, book: AddressBook): boolean {
  const { room, from } = invitation;
  const key = invitation.key.toString('base64url');
  const known = all.find((conversation) => conversation.room === room);
  if (known) {
    // Mailboxes are public, so this may be a copy, or the original after its copy. The first line in the room decides.
    const { claimants } = known;
    if (known.key !== key || !claimants) return known.key === key && known.peer === from;
    if (!claimants.includes(from) && claimants.length < MAX_CLAIMANTS) claimants.push(from);
    return claimants.includes(from);
  }

  const conversation = { room, key, peer: from, claimants: [from], joined: false, activeAt: Date.now(), seq: 0 };
  // By now the service has deleted such a room, so dropping it loses nothing, and it frees a place.
  const isDead = (other: Conversation) => !other.joined && Date.now() - other.activeAt > IDLE_MS;
  const crowd = (members: Conversation[], max: number) => {
    for (const dead of members.length >= max ? members.filter(isDead) : []) all.splice(all.indexOf(dead), 1);
    return members.filter((member) => all.includes(member)).length;
  };
  if (
    crowd(
      all.filter((other) => other.peer === from && !other.joined),
      MAX_UNANSWERED_PER_PEER,
    ) >= MAX_UNANSWERED_PER_PEER
  )
    return false;
  const strangers = all.filter((other) => isStrangers(other, book));
  if (isStrangers(conversation, book) && crowd(strangers, MAX_READ_STRANGERS) >= MAX_KEPT_STRANGERS) return false;
  all.push(conversation);
  return true;
}

/** Which conversations the inbox reads, and which wait until the user names or answers their peers. */
export function triage(all: Conversation[], book: AddressBook): { read: Conversation[]; waiting: Conversation[] } {
  const audible = all.filter(({ peer, claimants = [peer] }) => !claimants.every((did) => book.isMuted(did)));
  const waiting = audible.filter((conversation) => isStrangers(conversation, book)).slice(MAX_READ_STRANGERS);
  const read = audible.filter((conversation) => !waiting.includes(conversation));
  return { read: read.sort((a, b) => b.activeAt - a.activeAt), waiting };
}

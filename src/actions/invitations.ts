import type { Conversation } from '../home/conversations.js';
import { type Channel, openInvitation } from '../protocol/e2e.js';
import { type Identity, privateKeyFrom } from '../protocol/keys.js';
import { judge, type RoomRecord } from '../protocol/record.js';
import type { AddressBook } from './contacts.js';
import { DAY_MS } from './profile.js';

/** Each conversation that is read costs a request on every check of the inbox. */
const MAX_READ_STRANGERS = 8;
const MAX_KEPT_STRANGERS = 1000;
const MAX_UNANSWERED_PER_PEER = 3;
const MAX_CLAIMANTS = 8;
const IDLE_MS = 7 * DAY_MS;

export interface Invitation extends Channel {
  seq: number;
  from: string;
}

/** The invitations among these mailbox records that are signed and were sealed for us. */
export function findInvitations(identity: Identity, mailbox: string, records: RoomRecord[]): Invitation[] {
  const privateKey = privateKeyFrom('x25519', identity.derive('x25519'));
  return records.flatMap((record) => {
    const { seq, from, text } = record;
    const channel = from !== identity.did && openInvitation(privateKey, text);
    return channel && judge(mailbox, record) === 'verified' ? { ...channel, seq, from } : [];
  });
}

const isStrangers = (conversation: Conversation, book: AddressBook) =>
  !conversation.joined && !book.nameOf(conversation.peer);

const isIdle = ({ activeAt }: Conversation) => Date.now() - activeAt > IDLE_MS;

/** For one that was just read and had nothing new: whether it should give its place to one that is waiting. */
export const isAbandoned = (conversation: Conversation, book: AddressBook) =>
  isStrangers(conversation, book) && isIdle(conversation);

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

  const conversation = {
    room,
    key,
    peer: from,
    claimants: [from],
    joined: false,
    activeAt: Date.now(),
    cursor: { seq: 0 },
  };
  const unanswered = all.filter((other) => other.peer === from && !other.joined && !isIdle(other));
  const strangers = all.filter((other) => isStrangers(other, book));
  if (unanswered.length >= MAX_UNANSWERED_PER_PEER) return false;
  if (isStrangers(conversation, book) && strangers.length >= MAX_KEPT_STRANGERS) return false;
  all.push(conversation);
  return true;
}

/** Which conversations the inbox reads, and which wait until the user names or answers their peers. */
export function triage(all: Conversation[], book: AddressBook): { read: Conversation[]; waiting: Conversation[] } {
  const audible = all.filter(({ peer, claimants = [peer] }) => !claimants.every((did) => book.isMuted(did)));
  const waiting = audible.filter((conversation) => isStrangers(conversation, book)).slice(MAX_READ_STRANGERS);
  const isWaiting = new Set(waiting);
  const read = audible.filter((conversation) => !isWaiting.has(conversation));
  return { read: read.sort((a, b) => b.activeAt - a.activeAt), waiting };
}

// From an address as it was typed to what it stands for.

import { AddressBook } from '../core/address-book.js';
import type { Call } from '../core/call.js';
import type { GivenAddress } from '../core/spellings.js';
import { asOwnCall } from '../mail/aside.js';
import { recover } from '../mail/recovery.js';
import { noSuchConversation, Transcript } from '../mail/transcript.js';
import type { Vault } from '../outbox/index.js';
import { openVault, refuseEarly } from '../outbox/index.js';
import { toPeer, toTeam } from '../protocol/address.js';
import { hasCode, tryTo } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { isMailbox, type Name, type OwnName } from '../protocol/names.js';
import { RoomSource } from '../rooms/source.js';
import { hasEnded, type Team } from '../store/teams.js';
import { mailOf } from './index.js';
import { formerMailbox, mailboxesOf } from './mailbox/mailboxes.js';
import { mailboxPresenter } from './mailbox/sealed-text.js';
import { getReady } from './team/speak.js';
import { reload } from './team/state.js';

/** Finds the team also for a key that was restored without its store, or has joined again from another home. */
export async function openTeam(call: Call, name: OwnName): Promise<{ vault: Vault; team: Team }> {
  const vault = await openVault(call);
  const known = vault.account.teams.find(name);
  if (!known) await recover(mailOf(call, vault));
  // Its history can be read offline all the same.
  else if (hasEnded(known)) await asOwnCall(call, (own) => recover(mailOf(own, vault))).catch(() => {});
  return { vault, team: reload(vault, { name }).team };
}

export async function openForWriting(call: Call, name: OwnName, text?: string) {
  await refuseEarly(call, toTeam(name), text);
  const opened = await openTeam(call, name);
  return { ...opened, hasRead: await getReady(call, opened.vault, opened.team) };
}

async function openConversation(call: Call, who: string): Promise<Transcript> {
  const vault = await openVault(call);
  const mail = mailOf(call, vault);
  const findPeer = () => {
    const peer = mail.book.find(who);
    return peer && vault.account.conversations.withPeer(peer).length > 0 ? peer : undefined;
  };
  if (!findPeer()) {
    // This key may have been restored here, or the invitation may not have been fetched yet.
    await recover(mail);
    await new Transcript(mail, toPeer(mail.book.find(who) ?? vault.did)).catchUp();
  }
  const peer = findPeer();
  if (peer) return new Transcript(mail, toPeer(peer));
  throw noSuchConversation();
}

/** Only a mailbox of ours opens the key, for what was sealed to us there. The rest of it can be read without. */
async function openRoom(call: Call, room: Name, label: Line): Promise<RoomSource> {
  const isOurs = isMailbox(room) && tryTo(() => mailboxesOf(call.session.account).some((own) => own.room === room));
  if (!isOurs) return new RoomSource(call, room, label);
  await openVault(call).catch((error: unknown) => {
    if (hasCode(error, 'CANCELLED')) throw error;
  });
  return new RoomSource(call, room, label, mailboxPresenter);
}

/** For where no public room can be meant, so that a team or a person needs no prefix. */
export function asPrivate({ session }: Call, address: GivenAddress): GivenAddress {
  if (address.kind !== 'room' || !address.isBare) return address;
  const book = new AddressBook(session);
  if (book.account.teams.find(address.name)) return { kind: 'team', name: address.name };
  return book.find(address.name) ? { kind: 'dm', who: address.name } : address;
}

export async function locate(call: Call, address: GivenAddress): Promise<Transcript | RoomSource> {
  switch (address.kind) {
    case 'room':
      return openRoom(call, address.name, address.name);
    case 'dm':
      return openConversation(call, address.who);
    case 'team':
      return new Transcript(mailOf(call, (await openTeam(call, address.name)).vault), toTeam(address.name));
    case 'former-mailbox': {
      const { room, label } = formerMailbox(call.session.account, address.number);
      return openRoom(call, room, label);
    }
  }
}

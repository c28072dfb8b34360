import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { noticeLines } from '../../core/printer.js';
import { attempt } from '../../core/session.js';
import { Witness } from '../../core/witness.js';
import { type Chore, openVault, refuseEarly, send, type Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { type Channel, newChannel } from '../../protocol/e2e.js';
import { invalidArgument } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import type { Name } from '../../protocol/names.js';
import type { Content } from '../../protocol/parts.js';
import type { RoomRecord } from '../../protocol/record.js';
import type { ConversationState } from '../../store/conversations.js';
import { resolvePerson } from '../people/did-notes.js';
import { publish } from '../people/profile.js';
import { isProfileDue, mayPublish, tendProfile } from '../people/profile-upkeep.js';
import { writeNotices } from '../rooms/write-notices.js';
import { aside } from '../upkeep/aside.js';
import { needsBackup } from './backups.js';
import { attach, privateContent } from './files.js';
import { storeEcho } from './intake.js';
import { channelOf } from './lines.js';
import { findRoute, type Route } from './route.js';

export interface DirectMessage {
  to: Did;
  /** The label under which `read` shows it. */
  conversation: Line;
  seq: number;
  /** An invitation went out with it. */
  invited: boolean;
  resumed: boolean;
  notices: Line[];
}

/** Stored before anything is sent: once the invitation is out, the peer may answer under this key. */
function join(vault: Vault, peer: Did, channel: Channel, { existing, record }: Route): void {
  const { conversations, mail, database } = vault.account;
  const now = Date.now();
  const state = {
    activeAt: now,
    joinedAt: existing?.joinedAt ?? now,
    peerKey: existing?.peerKey ?? record?.x25519,
    peerMailbox: existing?.peerMailbox ?? record?.mailbox,
    claimants: undefined,
  };
  if (existing?.joinedAt) {
    // A conversation that goes on as it was need not wait for the disk.
    database.quickly(() => conversations.update(existing, state));
    return;
  }
  database.transaction(() => {
    if (existing) conversations.update(existing, state);
    else for (const old of conversations.withPeer(peer)) conversations.update(old, { retiredAt: old.retiredAt ?? now });
    const { thread } =
      existing ??
      conversations.add(peer, channel.room, { ...state, sealedKey: vault.seal(channel.key), backedUpAt: 0 });
    mail.leaveSharedPool(thread);
  });
}

/** Keeps our line in the transcript, and returns its number there. With one room, that is its seq. */
function file(
  vault: Vault,
  witness: Witness,
  { room, seq, recent }: { room: Name; seq: number; recent: RoomRecord[] },
): number {
  const { conversations, mail } = vault.account;
  const conversation = conversations.inRoom(room);
  if (conversation) storeEcho(vault, witness, conversation, recent);
  return (conversation && mail.history.numberOf(conversation.thread, room, seq)) ?? seq;
}

/** A peer who loses this room, or whose client answers by mailbox, can reach us only through a profile. */
async function becomeReachable(call: Call, vault: Vault): Promise<Line[]> {
  const { did, account } = vault;
  const profile = account.fact('profile');
  if (profile?.nonce) {
    const renewal = (own: Call) => tendProfile(own, vault);
    return isProfileDue(call.session, account)
      ? aside(call, renewal, ours`The message is sent. Your profile was not renewed with it`)
      : [];
  }
  if (!mayPublish(call.session, did, profile?.mailbox))
    return [
      ours`An answer in this conversation will arrive, but nobody can open another with you until a profile is published.`,
    ];
  const work = (own: Call) =>
    publish(own, 'first-message').then(() => [ours`Also published your profile, so that others can message you.`]);
  return aside(
    call,
    work,
    ours`The message is sent. Your profile was not published with it; technocore_profile does that`,
  );
}

async function sendDirect(call: Call, to: string, content: Content, again?: boolean): Promise<DirectMessage> {
  const peer = await resolvePerson(call, to);
  await refuseEarly(call, { peer }, content.text);
  const vault = await openVault(call);
  if (peer === vault.did) throw invalidArgument(ours`That is this identity's own DID. Give someone else's.`);
  const book = new AddressBook(call.session);
  const { conversations, id } = vault.account;
  await call.takeTurn(`${id} dm ${peer}`);

  const route = await findRoute(call, vault, book, peer);
  const { existing, invite } = route;
  const channel = existing ? channelOf(vault, existing) : newChannel([vault.did, peer]);
  const noting = (changes: Partial<ConversationState>) => () => {
    const conversation = conversations.inRoom(channel.room);
    if (conversation) conversations.update(conversation, changes);
  };
  const invitation: Chore[] = invite
    ? [
        {
          part: { kind: 'invitation', peer, channel, to: invite },
          onLanded: noting({ invitedAt: Date.now(), peerMailbox: invite.mailbox }),
        },
      ]
    : [];
  const backup: Chore = {
    part: { kind: 'backup', peer, channel },
    onLanded: noting({ backedUpAt: Date.now() }),
    ifFailed: ours`The message is sent. Only the note by which a restored key would find this conversation could not be written`,
  };
  const landed = await send(call, {
    before: invitation,
    main: { kind: 'direct', peer, channel, ...content, again },
    after: !existing || needsBackup(existing) ? [backup] : [],
    onApproved: () => join(vault, peer, channel, route),
  });
  const reachability = existing?.joinedAt && !invite ? [] : await becomeReachable(call, vault);
  return {
    to: peer,
    conversation: ours`dm:${book.labelOf(peer)}`,
    // The message has landed, and the next read stores it if this cannot.
    seq: attempt(() => file(vault, new Witness(call.session, book), landed)) ?? landed.seq,
    invited: invite !== undefined,
    resumed: landed.resumed,
    notices: [...route.notices, ...landed.notices, ...reachability],
  };
}

export const dm = defineCapability({
  arguments: {
    to: arg.text({ description: 'DID, fingerprint or contact' }),
    text: arg.text({ description: 'Up to 64 KiB, sent exactly', stdin: true }),
    attach,
    again: arg.again,
  },
  tool: {
    name: 'dm',
    description: 'Send an end-to-end encrypted message. Replies arrive in technocore_inbox.',
    effect: 'appends',
    needsWriting: true,
  },
  command: {
    forms: ['dm TO TEXT'],
    summary: 'Send an encrypted message; TEXT "-" reads stdin',
    example: 'dm alice "the build is green"',
  },
  run: (call, { to, text, attach, again }) => sendDirect(call, to, privateContent(text, attach), again),
  render: (sent) => [
    ours`seq: ${sent.seq}`,
    ours`to: ${sent.to}`,
    ours`conversation: ${sent.conversation}${sent.invited ? ' (invitation sent)' : ''}`,
    ours`private: encrypted for this peer`,
    ...noticeLines(writeNotices(sent)),
  ],
});

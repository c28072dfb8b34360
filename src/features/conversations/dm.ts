import { conversationBackup, needsBackup } from '../../channels/conversation/backups.js';
import { resolvePerson } from '../../channels/conversation/did-notes.js';
import { owe, storeOwnLine } from '../../channels/conversation/fetch.js';
import { roomKeyOf } from '../../channels/conversation/lines.js';
import type { Route } from '../../channels/conversation/route.js';
import { findRoute } from '../../channels/conversation/route.js';
import { mailOf } from '../../channels/index.js';
import { publish } from '../../channels/mailbox/profile.js';
import { mayPublish } from '../../channels/mailbox/profile-renewal.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { again, attach } from '../../core/common-arguments.js';
import { noticeLines } from '../../core/printer.js';
import { privateLine, writeNotices } from '../../core/write-notices.js';
import { aside } from '../../mail/aside.js';
import { privateContent } from '../../mail/content.js';
import { runDueJobs } from '../../mail/runner.js';
import { openVault, refuseEarly, type SideWrite, send, type Vault } from '../../outbox/index.js';
import { toPeer } from '../../protocol/address.js';
import type { Did } from '../../protocol/did.js';
import { newRoomKey, type RoomKey } from '../../protocol/e2e.js';
import { invalidArgument, tryTo } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import type { Content } from '../../protocol/parts.js';
import type { ConversationState } from '../../store/conversations.js';
import { allJobs } from '../upkeep/jobs.js';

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
function join(vault: Vault, peer: Did, roomKey: RoomKey, { existing, record }: Route): void {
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
      conversations.add(peer, roomKey.room, { ...state, sealedKey: vault.seal(roomKey.key), backedUpAt: 0 });
    mail.leaveSharedQuota(thread);
  });
}

/** A peer who loses this room, or whose client answers by mailbox, can reach us only through a profile. */
async function becomeReachable(call: Call, vault: Vault): Promise<Line[]> {
  const { did, account } = vault;
  const profile = account.fact('profile');
  if (profile?.nonce) {
    await runDueJobs(call, allJobs, ({ name }) => name === 'profile');
    return [];
  }
  if (!mayPublish(call.session, did, profile?.mailbox, {}))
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
  call.pin({ to: peer });
  await refuseEarly(call, toPeer(peer), content.text);
  const vault = await openVault(call);
  if (peer === vault.did) throw invalidArgument(ours`That is this identity's own DID. Give someone else's.`);
  const mail = mailOf(call, vault);
  const { conversations, id } = vault.account;
  await call.takeTurn(`${id} dm ${peer}`);

  const route = await findRoute(mail, vault, peer);
  const { existing, invite } = route;
  const roomKey = existing ? roomKeyOf(vault, existing) : newRoomKey([vault.did, peer]);
  const noting = (changes: Partial<ConversationState>) => () => {
    const conversation = conversations.inRoom(roomKey.room);
    if (conversation) conversations.update(conversation, changes);
  };
  const invitation: SideWrite[] = invite
    ? [
        {
          write: { kind: 'invitation', peer, roomKey, to: invite },
          onLanded: noting({ invitedAt: Date.now(), peerMailbox: invite.mailbox }),
        },
      ]
    : [];
  const backup: SideWrite = {
    write: conversationBackup(vault, peer, roomKey),
    onLanded: noting({ backedUpAt: Date.now() }),
    ifFailed: ours`The message is sent. Only the note by which a restored key would find this conversation could not be written`,
  };
  const landed = await send(call, {
    before: invitation,
    main: {
      kind: 'direct',
      peer,
      roomKey,
      ...content,
      again,
      afterPart: async (line) => tryTo(() => owe(mail, vault, roomKey, line)),
    },
    after: !existing || needsBackup(existing) ? [backup] : [],
    onApproved: () => join(vault, peer, roomKey, route),
  });
  const reachability = existing?.joinedAt && !invite ? [] : await becomeReachable(call, vault);
  return {
    to: peer,
    conversation: mail.book.labelOf(toPeer(peer)),
    // The message has landed, and the next read stores it if this cannot.
    seq: await storeOwnLine(mail, vault, landed).catch(() => landed.seq),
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
    again,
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
  run: (call, { to, text, attach, again }) => sendDirect(call, to, privateContent(call, text, attach), again),
  render: (sent) => [
    ours`seq: ${sent.seq}`,
    ours`to: ${sent.to}`,
    ours`conversation: ${sent.conversation}${sent.invited ? ' (invitation sent)' : ''}`,
    privateLine(ours`this peer`),
    ...noticeLines(writeNotices(sent)),
  ],
});

import type { Answer } from '../../channels/answer.js';
import { answerLines, awaitAnswer, noticesOfAsking } from '../../channels/answer.js';
import { conversationBackup, needsBackup } from '../../channels/conversation/backups.js';
import { resolvePerson } from '../../channels/conversation/did-notes.js';
import { owe, storeOwnLine } from '../../channels/conversation/fetch.js';
import { roomKeyOf } from '../../channels/conversation/lines.js';
import type { Route } from '../../channels/conversation/route.js';
import { findRoute } from '../../channels/conversation/route.js';
import { mailOf } from '../../channels/index.js';
import { publish } from '../../channels/mailbox/profile.js';
import { mayPublish } from '../../channels/mailbox/profile-renewal.js';
import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { again, FILE_CHOICE, wait } from '../../core/common-arguments.js';
import { noticeLines } from '../../core/printer.js';
import { privateLine } from '../../core/write-notices.js';
import { program } from '../../home/hints.js';
import { aside } from '../../mail/aside.js';
import { privateContent } from '../../mail/content.js';
import { reserveForAnswer } from '../../mail/readers.js';
import { runDueJobs } from '../../mail/runner.js';
import { openVault, refuseEarly, type SideWrite, send, type Vault } from '../../outbox/index.js';
import { toPeer } from '../../protocol/address.js';
import type { Content } from '../../protocol/content.js';
import { MAX_PLAIN_FILE_BYTES } from '../../protocol/content.js';
import type { Did } from '../../protocol/did.js';
import { type E2eRecord, isOfOurClient } from '../../protocol/did-note.js';
import { newRoomKey, type RoomKey } from '../../protocol/e2e.js';
import { failure, invalidArgument, tryTo } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { Wait } from '../../rooms/wait.js';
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
  /** With `wait`: the peer's next message, if one came. */
  answer?: Answer;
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

/** Our last release reads only small files, uncompressed. Any other client would show a file's parts as garbage. */
function refuseIfMisread({ file }: Content, record: E2eRecord | undefined): void {
  const isOurs = isOfOurClient(record);
  if (!file || (isOurs && file.bytes.length <= MAX_PLAIN_FILE_BYTES)) return;
  throw failure(
    'PEER_UNREACHABLE',
    isOurs
      ? ours`Nothing was sent: this peer's release takes files of up to 256 KiB. Split it, or ask them to upgrade.`
      : ours`Nothing was sent: this peer's client is not known to take files. Send text, or a link.`,
  );
}

async function sendDirect(call: Call, peer: Did, content: Content, again?: boolean): Promise<DirectMessage> {
  await refuseEarly(call, toPeer(peer), content.text);
  const vault = await openVault(call);
  if (peer === vault.did) throw invalidArgument(ours`That is this identity's own DID. Give someone else's.`);
  const mail = mailOf(call, vault);
  const { conversations, id } = vault.account;
  await call.takeTurn(`${id} dm ${peer}`);

  const route = await findRoute(mail, vault, peer);
  const { existing, invite } = route;
  const isPlain = !call.session.store.people.takesReceipts(peer);
  if (isPlain) refuseIfMisread(content, route.record);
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
      isPlain,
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
    text: arg.optional(arg.text({ description: 'Up to 64 KiB, sent exactly', stdin: true })),
    ...FILE_CHOICE,
    again,
    wait: { ...wait, description: 'Seconds to wait for the reply', help: 'wait up to 45 s for the reply' },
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
  async run(call, { to, again, wait, ...given }): Promise<DirectMessage> {
    const until = Wait.of(call, wait);
    const peer = toPeer(await resolvePerson(call, to));
    call.pin({ to: peer.name, wait: null });
    if (given.file !== undefined && !new AddressBook(call.session).isInside(peer))
      throw failure(
        'DESTINATION_DENIED',
        ours`Nothing was sent: files go only to contacts and team-mates. The user can add this peer with "${program()} contact add".`,
      );
    const content = privateContent(call, given);
    if (wait) reserveForAnswer(call, peer);
    const sent = await sendDirect(call, peer.name, content, again);
    if (!wait) return sent;
    // Receipts and other messages to the peer need not wait for the answer.
    call.leaveTurns();
    return { ...sent, answer: await awaitAnswer(call, peer, { ...sent, ...content }, {}, until) };
  },
  render: (sent, printer) => [
    ours`seq: ${sent.seq}`,
    ours`conversation: ${sent.conversation}`,
    privateLine(ours`this peer`),
    ...noticeLines(noticesOfAsking(sent)),
    ...(sent.answer ? answerLines(sent.answer, sent.seq, printer) : []),
  ],
});

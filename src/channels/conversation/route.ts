import type { Call } from '../../core/call.js';
import type { Session } from '../../core/session.js';
import type { MailContext } from '../../mail/channel.js';
import type { Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import type { E2eRecord } from '../../protocol/did-note.js';
import { explain, failure, hasCode } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { elapsedSince, MINUTE_MS } from '../../protocol/time.js';
import { ServiceFailure } from '../../service/failure.js';
import type { Link } from '../../service/link.js';
import type { Conversation } from '../../store/conversations.js';
import { REINVITE_MS } from './delivery.js';
import { lookUpDid, rankRecord } from './did-notes.js';
import { fetchConversation } from './fetch.js';
import { contradictsPin, pinChanged, unreachable } from './pins.js';

/** How long a process trusts that a peer's key is unchanged, so that a lively exchange costs one request a message. */
const RECHECK_MS = 5 * MINUTE_MS;
const RECHECK_TIME_LIMIT_MS = 4000;

/** Where a message goes: an existing room, or without one a new room. With `invite`, an invitation goes there first. */
export type Route = { notices: Line[]; record?: E2eRecord } & (
  | { existing: Conversation; invite?: E2eRecord }
  | { existing?: undefined; invite: E2eRecord }
);

/** A pin stands in only until the peer signs a new record. */
function pinnedRecord(session: Session, did: Did): E2eRecord | undefined {
  const pin = session.store.people.pinOf(did);
  return pin && { ...pin, nonce: '0' };
}

export const knownRecord = (session: Session, did: Did) =>
  pinnedRecord(session, did) ?? session.store.people.recordOf(did);

async function findRecord(call: Call, link: Link, did: Did): Promise<{ record: E2eRecord; hasChanged: boolean }> {
  const { note } = await lookUpDid(link, did);
  call.session.profileChecks.set(did, Date.now());
  const standing = note?.e2e && rankRecord(call, note);
  const pinned = pinnedRecord(call.session, did);
  if (pinned) {
    if (contradictsPin(note, pinned)) throw pinChanged(did);
    return { record: pinned, hasChanged: false };
  }
  // A profile expires after a week, and anyone can overwrite it. What its owner last signed still holds.
  const remembered = !note?.e2e && knownRecord(call.session, did);
  if (remembered) return { record: remembered, hasChanged: false };
  if (!note?.e2e) throw unreachable(did, note);
  if (standing === 'unusable')
    throw failure(
      'PEER_UNREACHABLE',
      ours`This DID's mailbox is not an mb- or p- room. Ask its owner to publish a proper one.`,
    );
  if (standing === 'outdated')
    throw failure(
      'STALE_PROFILE',
      ours`This DID's note holds an older record than one seen before. Ask its owner to publish it again.`,
    );
  return { record: note.e2e, hasChanged: standing === 'changed' };
}

/** The room in which the peer is most likely to look. */
async function findRoom(mail: MailContext, vault: Vault, peer: Did): Promise<Conversation | undefined> {
  const { conversations } = vault.account;
  // Their invitation may be a copy of someone else's, which the room's lines would show.
  for (const unproven of conversations.claimedBy(peer)) await fetchConversation(mail, vault, unproven);
  const rank = ({ claimants, heardAt = 0, joinedAt = 0 }: Conversation) =>
    claimants ? 0 : Math.max(heardAt, joinedAt);
  const open = conversations.withPeer(peer).filter(({ retiredAt }) => !retiredAt);
  return open.toSorted((a, b) => rank(a) - rank(b)).at(-1);
}

export async function findRoute(mail: MailContext, vault: Vault, peer: Did): Promise<Route> {
  const { call } = mail;
  const existing = await findRoom(mail, vault, peer);
  if (!existing) {
    const { record, hasChanged } = await findRecord(call, call, peer);
    return {
      record,
      invite: record,
      notices: hasChanged ? [ours`The peer has signed a new mailbox or key since it was last seen.`] : [],
    };
  }

  const { invitedAt, heardAt, peerKey, peerMailbox } = existing;
  const isInvitationDue = Math.min(elapsedSince(invitedAt), elapsedSince(heardAt)) >= REINVITE_MS;
  // Whoever has spoken here has the key, and may never have had a profile.
  const needsProfile = isInvitationDue && !heardAt;
  const notices: Line[] = [];
  if (needsProfile || elapsedSince(call.session.profileChecks.get(peer)) >= RECHECK_MS) {
    await findRecord(call, needsProfile ? call : call.within(RECHECK_TIME_LIMIT_MS), peer).catch((error: unknown) => {
      if (needsProfile || !(error instanceof ServiceFailure || hasCode(error, 'PEER_UNREACHABLE', 'STALE_PROFILE')))
        throw error;
      if (hasCode(error, 'STALE_PROFILE'))
        notices.push(ours`This went to the conversation as it was. ${explain(error)}`);
    });
  }

  const record = knownRecord(call.session, peer);
  if (record && peerKey && record.x25519 !== peerKey) {
    const notice = ours`The peer has a new key, so this went to a new conversation. Earlier messages stay readable to whoever holds the old key.`;
    return { record, invite: record, notices: [notice] };
  }
  const hasNewMailbox = peerMailbox !== undefined && record?.mailbox !== peerMailbox;
  return { existing, record, invite: isInvitationDue || hasNewMailbox ? record : undefined, notices };
}

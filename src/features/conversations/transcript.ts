import { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { Witness } from '../../core/witness.js';
import { openVault, type Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { type ErrorCode, failure } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import type { Conversation } from '../../store/conversations.js';
import { mailboxesOf } from '../people/mailboxes.js';
import type { Source } from '../rooms/source.js';
import { faultOf, StoredSource } from '../rooms/stored-source.js';
import { collectConversation } from './intake.js';
import { contentReader, presenter } from './lines.js';
import { collectMailbox } from './mailbox.js';
import { isRecoveryDue, recover } from './recovery.js';

/** Fetches the rooms shared with a peer, and the mailbox, where an invitation to another may wait. Returns any failure. */
async function catchUp(
  call: Call,
  vault: Vault,
  witness: Witness,
  peer: Did | undefined,
): Promise<ErrorCode | undefined> {
  const { account } = vault;
  const rooms = () => (peer ? account.conversations.withPeer(peer) : []);
  const fetchRooms = (all: Conversation[]) =>
    all.map((room) => faultOf(collectConversation(call, vault, witness, room, true)));
  const known = rooms();
  const mailboxes = mailboxesOf(account).map(({ room }) => faultOf(collectMailbox(call, vault, witness, room)));
  const faults = await Promise.all([...fetchRooms(known), ...mailboxes]);
  const invited = rooms().filter(({ id }) => !known.some((other) => other.id === id));
  return [...faults, ...(await Promise.all(fetchRooms(invited)))].find(Boolean);
}

/** Everything exchanged with one peer, in whichever rooms, as one sequence. */
function transcriptOf(call: Call, vault: Vault, witness: Witness, peer: Did): Source {
  const { account } = vault;
  return new StoredSource(account, {
    label: ours`dm:${witness.book.labelOf(peer)}`,
    thread: () => account.places.findThread('conversation', peer)?.id ?? 0,
    spots: () => account.conversations.withPeer(peer).reverse(),
    catchUp: () => catchUp(call, vault, witness, peer),
    presenter: (select) => presenter(vault, witness, select),
    contentOf: contentReader(vault),
  });
}

/** `label` is `dm:` and a contact, a fingerprint or a DID. */
export async function openTranscript(call: Call, label: string): Promise<Source> {
  const vault = await openVault(call);
  const witness = new Witness(call.session, new AddressBook(call.session));
  const find = () => {
    const peer = witness.book.find(label);
    return peer && vault.account.conversations.withPeer(peer).length > 0 ? peer : undefined;
  };
  if (!find()) {
    // The invitation may not have been fetched yet, or this key may have been restored here.
    if (isRecoveryDue(vault.account)) await recover(call, vault);
    await catchUp(call, vault, witness, undefined);
  }
  const peer = find();
  if (peer) return transcriptOf(call, vault, witness, peer);
  throw failure('NOT_FOUND', ours`There is no such conversation. technocore_status lists their labels.`);
}

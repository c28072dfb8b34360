// Most other clients publish a key and a mailbox without signing them, in a note that anyone can overwrite. A person can
// vouch for what the note shows at one moment.

import type { Call } from '../../core/call.js';
import { program } from '../../home/hints.js';
import { addressHintsIn } from '../../protocol/address-hints.js';
import type { Did } from '../../protocol/did.js';
import type { E2eRecord } from '../../protocol/did-note.js';
import { failure } from '../../protocol/errors.js';
import { joined, type Line, ours } from '../../protocol/line.js';
import { isMailbox } from '../../protocol/names.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { type FoundNote, lookUpDid } from './did-notes.js';

export type Pin = Pick<E2eRecord, 'x25519' | 'mailbox'>;

function pinIn(note: FoundNote | undefined): Pin | undefined {
  const { keys, mailboxes } = addressHintsIn(note?.hints ?? []);
  const [[x25519], [mailbox]] = [keys, mailboxes];
  return x25519 && mailbox && keys.length + mailboxes.length === 2 && isMailbox(mailbox)
    ? { x25519, mailbox }
    : undefined;
}

/** Undefined if the note has a signed record, which needs no pin. */
export async function readPin(call: Call, did: Did): Promise<Pin | undefined> {
  const { note } = await lookUpDid(call, did);
  const pin = pinIn(note);
  if (note?.e2e || pin) return note?.e2e ? undefined : pin;
  throw failure(
    'PEER_UNREACHABLE',
    ours`Nothing was added: this DID's note does not show exactly one x25519 key and one mb- or p- mailbox. Add the contact without --from-note.`,
  );
}

/** Whether the note now names a key or a mailbox other than the pinned ones. A note that has expired names none. */
export function contradictsPin(note: FoundNote | undefined, pin: Pin): boolean {
  const { keys, mailboxes } = note?.e2e
    ? { keys: [note.e2e.x25519], mailboxes: [note.e2e.mailbox] }
    : addressHintsIn(note?.hints ?? []);
  return keys.some((key) => key !== pin.x25519) || mailboxes.some((mailbox) => mailbox !== pin.mailbox);
}

export const pinChanged = (did: Did) =>
  failure(
    'STALE_PROFILE',
    ours`This contact's note now shows another key or mailbox than the user pinned, and anyone could have written that, so it is not used. The user checks with the contact, then runs "${program()} contact add ${did} NAME --from-note" again.`,
  );

/** Undefined unless the note shows a key and a mailbox that only a pin would make usable. */
export function howToPin(did: Did, note: FoundNote | undefined): Line | undefined {
  if (note?.e2e || !pinIn(note)) return undefined;
  return ours`To encrypt, the user can vouch for its unsigned key: "${program()} contact add ${did} NAME --from-note".`;
}

/** Names what can still be done. */
export function unreachable(did: Did, note: FoundNote | undefined): Error {
  const [mailbox] = addressHintsIn(note?.hints ?? []).mailboxes.filter(isMailbox);
  const cause = ours`Nothing was sent: this DID has ${note ? 'no signed encryption key' : 'no profile'}.`;
  if (!mailbox)
    return failure(
      'PEER_UNREACHABLE',
      ours`${cause} Ask it to publish one, with technocore_say: in a team that you share, or else by its DID in a room where it posts.`,
    );
  const inPublic = ours`technocore_say can post a signed, public line to the mailbox below, which its note names and anyone could have put there.`;
  return failure('PEER_UNREACHABLE', joined([cause, inPublic, howToPin(did, note)], ' '), new Untrusted(mailbox));
}

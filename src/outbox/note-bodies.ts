import { fingerprintOf } from '../protocol/did.js';
import { composeDidNote, didNotePath } from '../protocol/did-note.js';
import type { Identity } from '../protocol/keys.js';
import { ALLOW_NAMESPACE, OWNERS_NAMESPACE } from '../protocol/names.js';
import { nextNonce } from '../protocol/nonce.js';
import { notePayload } from '../protocol/signature.js';
import type { AccessWrite, Direct, Invitation, Post, Sealed, Write } from './plan.js';
import type { Poster } from './poster.js';
import type { NoteSubmission } from './submissions.js';

/** For a value that only we could write: replaces `previous`, or creates the note if there was none. */
const replacing = (previous: string | undefined) =>
  previous === undefined ? { if_absent: true as const } : { if: previous };

function accessNote(identity: Identity, { room, change, counter }: AccessWrite): NoteSubmission {
  const { did } = identity;
  const namespace = 'owner' in change ? OWNERS_NAMESPACE : ALLOW_NAMESPACE;
  // The list cannot be empty, so the owner stands in.
  const value = 'owner' in change ? change.owner : change.allowed.join(' ') || did;
  const nonce = nextNonce(counter);
  const sig = identity.sign(notePayload(namespace, room, nonce, value));
  return {
    path: { namespace, key: room },
    body: { value, ...replacing(change.from), did, nonce, sig },
    exclusive: true,
  };
}

/** A plain note needs no identity, so `poster` is asked for one only where it is used. */
export function noteFor(
  poster: Pick<Poster, 'identity'>,
  write: Exclude<Write, Post | Direct | Sealed | Invitation>,
): NoteSubmission {
  switch (write.kind) {
    case 'note':
      return {
        path: write.path,
        body: { value: write.text, if: write.ifMatches, if_absent: write.ifAbsent || undefined },
      };
    case 'sealed-note':
      return { path: write.path, body: { value: write.value, if: write.ifMatches }, exclusive: true };
    case 'access':
      return accessNote(poster.identity, write);
    case 'profile': {
      const value = composeDidNote(poster.identity, write.record, write.kept);
      const path = didNotePath(fingerprintOf(poster.identity.did));
      return { path, body: { value, ...replacing(write.previous) }, exclusive: true, replaced: write.replaced };
    }
  }
}

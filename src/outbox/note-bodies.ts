import type { Call } from '../core/call.js';
import { fingerprintOf } from '../protocol/did.js';
import { composeDidNote, didNotePath } from '../protocol/did-note.js';
import type { Identity } from '../protocol/keys.js';
import { ALLOW_NAMESPACE, OWNERS_NAMESPACE } from '../protocol/names.js';
import { nextNonce } from '../protocol/nonce.js';
import { notePayload } from '../protocol/signature.js';
import { sealBackup } from './backup.js';
import type { NoteErrand } from './errands.js';
import { vaultOf } from './keys.js';
import type { AccessWrite, Direct, Invitation, Part, Post, TeamLine } from './plan.js';
import type { Poster } from './poster.js';

/** For a value that only we could write: replaces `previous`, or creates the note if there was none. */
const replacing = (previous: string | undefined) =>
  previous === undefined ? { if_absent: true as const } : { if: previous };

function accessNote(identity: Identity, { room, change, counter }: AccessWrite): NoteErrand {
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
  call: Call,
  poster: Pick<Poster, 'identity'>,
  part: Exclude<Part, Post | Direct | TeamLine | Invitation>,
): NoteErrand {
  switch (part.kind) {
    case 'note':
      return {
        path: part.path,
        body: { value: part.text, if: part.ifMatches, if_absent: part.ifAbsent || undefined },
      };
    case 'team-note':
      return { path: part.path, body: { value: part.value, if: part.ifMatches }, exclusive: true };
    case 'access':
      return accessNote(poster.identity, part);
    case 'backup': {
      const { path, value } = sealBackup(vaultOf(call.session, poster.identity), part);
      return { path, body: { value } };
    }
    case 'profile': {
      const value = composeDidNote(poster.identity, part.record, part.kept);
      const path = didNotePath(fingerprintOf(poster.identity.did));
      return { path, body: { value, ...replacing(part.previous) }, exclusive: true, replaced: part.replaced };
    }
  }
}

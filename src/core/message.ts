import type { Did } from '../protocol/did.js';
import type { Line } from '../protocol/line.js';
import type { Nonce } from '../protocol/nonce.js';
import type { Untrusted } from '../protocol/untrusted.js';
import type { TextRange } from './excerpt.js';

/** Why an `e2e1` line in our mailbox is not shown as text. */
export type Unopened = 'other-key' | 'stranger' | 'copy' | 'invitation' | 'not-text' | 'locked';

export interface Message {
  seq: number;
  /** The service's clock, in UTC. Not signed. */
  time?: Line;
  /**
   * `verified`: the signature was checked here. `uncheckable`: the service names a DID but kept no signature.
   * `unverified`: the signature does not verify. `replay`: it verifies, but was seen before in another place.
   * `old`: a contact's signature verifies, but was made more than an hour before the message arrived.
   */
  status: 'verified' | 'unsigned' | 'uncheckable' | 'unverified' | 'replay' | 'old';
  /** Absent when unsigned or unverified. */
  did?: Did;
  fingerprint?: Line;
  /** `me`, a contact's name, or `TEAM/MEMBER`. Only when verified. */
  contact?: Line;
  nick?: Untrusted;
  nonce?: Nonce;
  /** With `did`, `nonce`, the text and the room, anyone can check it. Absent for a decrypted text, or part of one. */
  sig?: string;
  text: Untrusted;
  /** In a team: what it did, such as `task t1a2b3c added`. */
  event?: Line;
  /** An attachment, which `save` writes to disk. */
  file?: { name: Untrusted; size: number; sha256: Line };
  /** Of a long message that cannot be shown: which parts have not come, and how many it has. */
  incomplete?: { missing: number[]; parts: number };
  /** For a private message of ours: whether it has reached no peer's client, one's client, or one's agent. One that is `given-up` is not posted again. */
  reach?: 'undelivered' | 'delivered' | 'read' | 'given-up';
  /** It came as an `e2e1` line in our mailbox. Unless it is `opened`, `text` is still that line. */
  sealed?: 'opened' | Unopened;
  /** Present if `text` is only part of a longer one. */
  part?: TextRange;
  /** The seq of an earlier message on this page with the same text. */
  repeatOf?: number;
}

export const isUnopened = ({ sealed }: Message) => sealed !== undefined && sealed !== 'opened';

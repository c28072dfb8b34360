import type { ErrorCode } from '../protocol/errors.js';
import type { Untrusted } from '../protocol/untrusted.js';

// What actions return. A plain `string` here is our own wording, the caller's argument or a value that we validated.

export interface Message {
  seq: number;
  /** The service's clock, in UTC. Not signed. */
  time?: string;
  /**
   * `verified`: the signature was checked here. `uncheckable`: the service names a DID but kept no signature.
   * `unverified`: the signature does not verify. `replay`: it verifies, but was seen under an earlier seq.
   */
  status: 'verified' | 'unsigned' | 'uncheckable' | 'unverified' | 'replay';
  /** Absent when unsigned or unverified. */
  did?: string;
  fingerprint?: string;
  /** `me` or a contact's name. Only when verified. */
  contact?: string;
  nick?: Untrusted;
  nonce?: string;
  text: Untrusted;
  /** The seq of an earlier message on this page with the same text. */
  repeatOf?: number;
}

export interface SeqRange {
  from: number;
  to: number;
}

export interface LostRange extends SeqRange {
  /** `no-export`: an old server may still hold these, but cannot serve them. */
  reason: 'gone' | 'no-export';
}

/** `restarted`: the numbering began again, and so did the read. `beyond-head`: the cursor was past the last message. */
export type RoomChange = 'recreated' | 'restarted' | 'beyond-head';

/** Why a message was counted and not shown. */
export type Omission = 'muted' | 'own' | 'unproven' | 'invitation' | 'outsider' | 'undecryptable' | 'placeholder';

export interface Page {
  /** A room's name, or `dm:` and a peer. */
  room: string;
  messages: Message[];
  /** Pass it back as `since` to continue with nothing skipped. */
  lastSeq: number;
  /** How many messages wait after `lastSeq`. */
  more: number;
  lost: LostRange[];
  /** The export failed, so the cursor stops before this range. */
  notFetched?: SeqRange & { code: ErrorCode };
  change?: RoomChange;
  omitted: Partial<Record<Omission, number>>;
  notices: string[];
}

export interface ReadOptions {
  /** Without it: the newest messages or, in a search, all that the room holds. */
  since?: number;
  /** 1 to 200. Default 50. */
  limit?: number;
  /** Seconds to wait for a match, up to 45. */
  wait?: number;
  /** A DID, a fingerprint, `@contact` or a nick. */
  from?: string;
  contains?: string;
}

export interface InboxSection extends Page {
  kind: 'mailbox' | 'conversation' | 'watch';
  /** Reading `room` with this as `since` gives these messages again. */
  since: number;
}

export interface Inbox {
  /** Only the places where something happened. */
  sections: InboxSection[];
  /** How many places it covers. */
  watching: number;
  notices: string[];
}

/** Lets a renderer end a page between items, before the cursor moves over them. */
export interface OutputBudget {
  admit(item: Message | LostRange, room: string): boolean;
  /** For one of several pages in a result. `warnings` counts its changes and failed exports. */
  admitSection(room: string, warnings: number): boolean;
  /** Sets room aside for lines of our own. */
  reserve(lines: string[]): void;
}

export interface Posted {
  room: string;
  seq: number;
  /** Our DID, or the nick. */
  from: string;
  nonce?: string;
  /** As stored. */
  text: string;
  /** The sweep changed the text. */
  swept: boolean;
  /** An earlier call had left this message unsettled, and no second copy was made. */
  resumed: boolean;
  notices: string[];
}

export interface WritePreview {
  /** What will happen, and where. */
  summary: string;
  text?: string;
}

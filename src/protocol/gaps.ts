// The reasons for which a reader does not get a message.

import type { ErrorCode } from './errors.js';

export interface SeqRange {
  from: number;
  to: number;
}

/**
 * `no-export`: an old server may still hold these, but cannot serve them. `not-stored`: a conversation's history does
 * not have them. `passed`: the inbox left them out because there were too many, and `read` may still get them.
 */
export const LOSSES = ['gone', 'no-export', 'not-stored', 'passed'] as const;

export interface LostRange extends SeqRange {
  reason: (typeof LOSSES)[number];
}

export interface NotFetched extends SeqRange {
  code: ErrorCode;
  /** The export is slow, and still on its way. */
  isDownloading?: true;
}

/** `restarted`: the numbering began again, and so did the read. `reset`: likewise for a team, whose own numbers go on. `beyond-head`: the cursor was past the last message. */
export const ROOM_CHANGES = ['recreated', 'restarted', 'reset', 'beyond-head'] as const;
export type RoomChange = (typeof ROOM_CHANGES)[number];

/** Why a message was counted and not shown. */
export const OMISSIONS = [
  'muted',
  'own',
  'unproven',
  'invitation',
  'refused',
  'outsider',
  'undecryptable',
  'placeholder',
] as const;
export type Omission = (typeof OMISSIONS)[number];

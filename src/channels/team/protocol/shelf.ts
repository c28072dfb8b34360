import type { Did } from '../../../protocol/did.js';
import type { Reach } from '../../../store/entries.js';
import type { EntryStream, TeamEntry } from './entry.js';

/** What is known of an entry without opening it. */
export interface Held extends Pick<TeamEntry, 'id' | 'by' | 'stream' | 'n' | 'at' | 'to'> {
  subject: string;
  /** The seq of its last copy in the room, and the tags of those who could read that. */
  copy: number;
  copyTo: string[];
  /** The tags of those whose receipts have ever shown it. */
  heldBy: string[];
  /** Only for a message of our own that has readers. */
  reach?: Reach;
  /** It is no longer owed, and its sender has been told if that matters. */
  isGivenUp?: boolean;
}

/** Where a home keeps a team's entries. */
export interface Shelf {
  has(id: string): boolean;
  add(entry: TeamEntry, held: Held): void;
  update(held: Held): void;
  /** In the order in which they came. */
  owedAfter(time: number): Held[];
  heldAbout(subject: string): Held[];
  open(id: string): TeamEntry;
  about(subject: string): TeamEntry[];
  highest(by: Did, stream: EntryStream): number;
  /** The subjects of the messages that the agent has yet to be shown. */
  unread(): Set<string>;
}

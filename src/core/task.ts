import type { Line } from '../protocol/line.js';
import type { Untrusted } from '../protocol/untrusted.js';

export type TaskAction = 'list' | 'add' | 'claim' | 'done' | 'release' | 'cancel' | 'reopen';

export interface Task {
  id: Line;
  state: 'open' | 'claimed' | 'done' | 'cancelled';
  text: Untrusted;
  /** Who holds it, finished it or cancelled it. Like the other members here, it is `me`, or `TEAM/MEMBER`. */
  holder?: Line;
  /** When the claim lapses, in Unix milliseconds. */
  until?: number;
  /** The only member who can claim it. */
  to?: Line;
  /** The open tasks that must end before it can be claimed. */
  waitsFor: Line[];
  /** Whose claim ran out, if nobody has taken it since. */
  lapsed?: Line;
  reopened?: { by: Line; comment: Untrusted };
  result?: Untrusted;
  /** The seq of its latest result that has a file, which `save` takes. */
  file?: number;
  /** Whose result that was, if the task has been reopened since. */
  earlierFileBy?: Line;
}

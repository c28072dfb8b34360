// The board, as it is shown.

import type { Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import type { Line } from '../../protocol/line.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { senderLabel, seqOf } from './news.js';
import { holderOf, waitsFor } from './protocol/board.js';
import { serviceTime } from './protocol/state.js';
import type { NamedTeam } from './state.js';
import { reload } from './state.js';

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
}

export function tasksOf(vault: Vault, named: NamedTeam): Task[] {
  const { team, state } = reload(vault, named);
  const label = (did: Did) => senderLabel(vault.did, team, state, did);
  return state.tasks.map((task) => {
    const { id, text, done, claim, to, reopened, file } = task;
    const holder = done?.by ?? holderOf(task, serviceTime(state));
    const isLapsed = !holder && claim && !claim.releasedBy;
    return {
      id,
      state: done ? (done.isCancelled ? 'cancelled' : 'done') : holder ? 'claimed' : 'open',
      text: new Untrusted(text, 'inside'),
      holder: holder && label(holder),
      until: holder && !done && claim ? claim.until - state.offset : undefined,
      to: to && label(to),
      waitsFor: waitsFor(state.tasks, task),
      lapsed: isLapsed ? label(claim.by) : undefined,
      reopened:
        reopened && !done ? { by: label(reopened.by), comment: new Untrusted(reopened.comment, 'inside') } : undefined,
      result: done && new Untrusted(done.result, 'inside'),
      file: file && seqOf(vault, team, file.by, file.key),
    };
  });
}

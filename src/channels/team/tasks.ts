// The board, as it is shown.

import type { Task } from '../../core/task.js';
import type { Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { senderLabel, seqOf } from './news.js';
import { holderOf, waitsFor } from './protocol/board.js';
import { serviceTime } from './protocol/state.js';
import type { NamedTeam } from './state.js';
import { reload } from './state.js';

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
      earlierFileBy: file && file.round !== task.round ? label(file.by) : undefined,
    };
  });
}

import { CLAIM_MS } from '../../channels/team/protocol/board.js';
import type { Output } from '../../core/printer.js';
import { noticeLines, type Printer } from '../../core/printer.js';
import type { Task, TaskAction } from '../../core/task.js';
import { privateLine } from '../../core/write-notices.js';
import { program } from '../../home/hints.js';
import type { FencedLine } from '../../protocol/fence.js';
import { inside } from '../../protocol/fence.js';
import type { Line } from '../../protocol/line.js';
import { joined, ours } from '../../protocol/line.js';
import { MINUTE_MS } from '../../protocol/time.js';
import type { Untrusted } from '../../protocol/untrusted.js';

export interface Board {
  team: Line;
  action: TaskAction;
  /** The task that was added or changed. */
  id?: Line;
  /** For `list`: the open tasks, then the latest that have ended. For `claim`: that task, and the results that it builds on. */
  tasks: Task[];
  /** For `list`, as `TEAM/MEMBER`. */
  members?: { label: Line; isOwner: boolean; isMe: boolean }[];
  /** For `claim`: it is renewed for as long as this server runs. */
  isRenewed?: boolean;
  /** The tasks that waited for this one. */
  ready?: Line[];
  notices: Line[];
}

function statusOf({ state, holder = ours``, until = 0, to, waitsFor, lapsed }: Task): Line {
  if (state === 'done' || state === 'cancelled') return ours`${state} by @${holder}`;
  if (state === 'claimed') return ours`held by @${holder} for ${Math.ceil((until - Date.now()) / MINUTE_MS)} min`;
  return joined(
    [
      waitsFor.length > 0 ? ours`waits for ${joined(waitsFor, ' ')}` : ours`open`,
      to && ours`for @${to}`,
      lapsed && ours`claim of @${lapsed} lapsed`,
    ],
    ', ',
  );
}

function taskLines(task: Task, printer: Printer): FencedLine[] {
  const { id, text, result, reopened, file, earlierFileBy } = task;
  const cut = (long: Untrusted, otherBytes: number) => {
    const { line, part } = printer.excerpt({ text: long }, otherBytes);
    return part ? inside`(cut) ${line}` : line;
  };
  const second = result ?? reopened?.comment;
  const third = second ? (printer.style.maxBytes ?? 0) / 3 : 0;
  const lead = reopened ? ours`reopened by @${reopened.by}` : ours`result`;
  return [
    inside`${id} ${statusOf(task)}: ${cut(text, 400 + third)}`,
    ...(second?.reveal() ? [inside`${id} ${lead}: ${cut(second, 400 + 2 * third)}`] : []),
    ...(file
      ? [inside`${id} file: seq ${file}${earlierFileBy ? ours`, by @${earlierFileBy} before it was reopened` : ours``}`]
      : []),
  ];
}

function outcomeOf({ action, isRenewed }: Board): Line {
  if (action !== 'claim')
    return ours`${({ list: '', add: 'added', done: 'done', release: 'released', cancel: 'cancelled', reopen: 'reopened' } as const)[action]}`;
  return isRenewed
    ? ours`claimed: it is yours while this session runs. End with done or release.`
    : ours`claimed: it is yours for ${CLAIM_MS / MINUTE_MS} min. Claim it again to keep it longer, and end with done or release.`;
}

export function renderBoard(board: Board, printer: Printer): Output {
  const { team, id, tasks, members, ready = [], notices } = board;
  const names = members?.map(
    ({ label, isOwner, isMe }) => ours`@${label}${isOwner ? ' (owner)' : ''}${isMe ? ' (you)' : ''}`,
  );
  const head = id
    ? [ours`task: ${id}`, outcomeOf(board), privateLine(team)]
    : [
        ours`${team}, open tasks: ${tasks.filter(({ result }) => !result).length}`,
        ours`members: ${joined(names ?? [], ', ') || 'none'}`,
      ];
  printer.reserve(head);
  const groups = tasks.map((task) => taskLines(task, printer));
  const count = printer.fitting(groups.map((lines) => lines.join('\n'))).length;
  const next = tasks[count];
  const saving = printer.style.canSave ? ours`technocore_save` : ours`"${program()} save ${team} SEQ --output FILE"`;
  return [
    ...head,
    ...printer.framed(groups.slice(0, count).flat()),
    tasks.slice(0, count).some(({ file }) => file) && ours`${saving} writes a file to disk, by its seq.`,
    next && ours`more: ${tasks.length - count} (list with id=${next.id})`,
    ready.length > 0 && ours`ready now: ${joined(ready, ' ')}`,
    ...noticeLines(notices),
  ];
}

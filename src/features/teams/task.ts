import { openForWriting, openTeam } from '../../channels/locate.js';
import { senderLabel } from '../../channels/team/news.js';
import type { TaskChange } from '../../channels/team/protocol/board.js';
import { CLAIM_MS, holderOf, MAX_OPEN_TASKS, MAX_TASK_BYTES, objectionTo } from '../../channels/team/protocol/board.js';
import { taskOfEntry } from '../../channels/team/protocol/entry.js';
import type { TeamEvent } from '../../channels/team/protocol/formats.js';
import { firstBidder } from '../../channels/team/protocol/reading.js';
import { serviceTime } from '../../channels/team/protocol/state.js';
import { bidFor, speak } from '../../channels/team/speak.js';
import { standingLine } from '../../channels/team/standing.js';
import { reload } from '../../channels/team/state.js';
import { syncTeam } from '../../channels/team/sync.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { noticeLines, type Output, type Printer } from '../../core/printer.js';
import { privateLine } from '../../core/write-notices.js';
import type { Vault } from '../../outbox/index.js';
import { failure, invalidArgument } from '../../protocol/errors.js';
import { type FencedLine, inside } from '../../protocol/fence.js';
import { fromUser, type Line, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { MINUTE_MS } from '../../protocol/time.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { hasEnded, type Team, teamLabel } from '../../store/teams.js';

export type TaskAction = 'list' | 'add' | 'claim' | 'done' | 'release';

export interface Task {
  id: Line;
  state: 'open' | 'claimed' | 'done';
  text: Untrusted;
  /** Who holds it or finished it: `me`, or `TEAM/MEMBER`. */
  holder?: Line;
  /** When the claim lapses, in Unix milliseconds. */
  until?: number;
  result?: Untrusted;
}

export interface Board {
  team: Line;
  action: TaskAction;
  /** The task that was added or changed. */
  id?: Line;
  /** For `list`: the open tasks, then the last ten that were finished. */
  tasks: Task[];
  notices: Line[];
}

function tasksOf(vault: Vault, named: Team): Task[] {
  const { team, state } = reload(vault, named);
  return state.tasks.map((task) => {
    const { id, text, done, claim } = task;
    const holder = done?.by ?? holderOf(task, serviceTime(state));
    return {
      id,
      state: done ? 'done' : holder ? 'claimed' : 'open',
      text: new Untrusted(text, 'inside'),
      holder: holder && senderLabel(vault.did, team, state, holder),
      until: holder && claim && claim.until - state.offset,
      result: done && new Untrusted(done.result, 'inside'),
    };
  });
}

async function list(call: Call, name: OwnName, id: string | undefined): Promise<Board> {
  const { vault, team } = await openTeam(call, name);
  if (!hasEnded(team)) await syncTeam(call, vault, team);
  const all = tasksOf(vault, team);
  const tasks = all.slice(
    Math.max(
      0,
      all.findIndex((task) => task.id === id),
    ),
  );
  const notice = standingLine(reload(vault, team).team);
  return { team: teamLabel(team), action: 'list', tasks, notices: notice ? [notice] : [] };
}

function refusal(objection: NonNullable<ReturnType<typeof objectionTo>>, holder: Line | undefined): Error {
  const who = holder && new Untrusted(`@${holder}`, 'known');
  switch (objection) {
    case 'too-long':
      return failure(
        'TEXT_TOO_LONG',
        ours`A task's text or result holds ${MAX_TASK_BYTES} bytes. Say the rest to the team.`,
      );
    case 'full':
      return failure('CONFLICT', ours`The board holds ${MAX_OPEN_TASKS} open tasks. Finish one first.`);
    case 'unknown':
      return failure('NOT_FOUND', ours`There is no such open task. List the board for their ids.`);
    case 'finished':
      return failure(
        'CONFLICT',
        ours`This task is done already, by the member below. List the board for another.`,
        who,
      );
    case 'held':
      return failure(
        'CONFLICT',
        ours`The member below holds this task, and you do not. List the board for another.`,
        who,
      );
    case 'not-held':
      return failure('CONFLICT', ours`You do not hold this task, so there is nothing to release.`);
  }
}

async function change(call: Call, name: OwnName, type: TaskChange['type'], given = '', text = ''): Promise<Board> {
  const id = fromUser(given);
  const { vault, team, hasRead } = await openForWriting(call, name, text);
  const look = () => {
    const { state, replica } = reload(vault, team);
    const task = state.tasks.find((each) => each.id === id);
    const holder = task && (task.done?.by ?? holderOf(task, replica.now));
    const objection = objectionTo(state.tasks, { type, id, text, by: vault.did, at: replica.now });
    const refused = (who = holder) => refusal(objection ?? 'held', who && senderLabel(vault.did, team, state, who));
    return { task, holder, objection, refused, bidder: firstBidder(state, id, replica.now) };
  };
  const done = (taskId: Line, notices: Line[] = []) => ({
    team: teamLabel(team),
    action: type,
    id: taskId,
    tasks: [],
    notices,
  });
  if (look().objection && !hasRead) await syncTeam(call, vault, team);
  let now = look();
  // An earlier call may have finished it, and its result gone missing.
  if (type === 'done' && now.task?.done?.by === vault.did && now.task.done.result === text) return done(id);
  if (now.objection) throw now.refused();

  if (type === 'claim' && !now.holder) {
    if ((now.bidder ?? vault.did) === vault.did) await bidFor(call, vault, team, id);
    now = look();
    if (now.objection) throw now.refused();
    if (!now.holder && now.bidder !== vault.did) throw now.refused(now.bidder);
  }
  const of = type === 'release' || now.holder ? now.task?.claim?.token : undefined;
  const event: TeamEvent = type === 'add' ? { type } : type === 'done' ? { type, id } : { type, id, of };
  const { entry, resumed, notices } = await speak(call, vault, team, { event, text });
  if (type === 'add')
    return done(
      taskOfEntry(entry) ?? id,
      resumed ? [ours`an earlier call had added this, and there is one copy`, ...notices] : notices,
    );
  now = look();
  if (type !== 'release' && now.holder !== vault.did) call.answerWith(now.refused());
  return done(id, notices);
}

function taskLines({ id, state, text, holder = ours``, until = 0, result }: Task, printer: Printer): FencedLine[] {
  const minutes = Math.ceil((until - Date.now()) / MINUTE_MS);
  const status =
    state === 'open'
      ? ours`open`
      : state === 'done'
        ? ours`done by @${holder}`
        : ours`held by @${holder} for ${minutes} min`;
  const cut = (long: Untrusted, otherBytes: number) => {
    const { line, part } = printer.excerpt({ text: long }, otherBytes);
    return part ? inside`(cut) ${line}` : line;
  };
  const half = result ? (printer.style.maxBytes ?? 0) / 3 : 0;
  return [
    inside`${id} ${status}: ${cut(text, 200 + half)}`,
    ...(result?.reveal() ? [inside`${id} result: ${cut(result, 200 + 2 * half)}`] : []),
  ];
}

const OUTCOMES = {
  add: ours`added`,
  claim: ours`claimed: it is yours for ${CLAIM_MS / MINUTE_MS} min. Claim it again to keep it longer, and end with done or release.`,
  done: ours`done`,
  release: ours`released`,
};

function render({ team, action, id = ours``, tasks, notices }: Board, printer: Printer): Output {
  if (action !== 'list') return [ours`task: ${id}`, OUTCOMES[action], privateLine(team), ...noticeLines(notices)];
  const groups = tasks.map((task) => taskLines(task, printer));
  const count = printer.fitting(groups.map((lines) => lines.join('\n'))).length;
  const next = tasks[count];
  return [
    ours`${team}, open tasks: ${tasks.filter(({ state }) => state !== 'done').length}`,
    ...printer.framed(groups.slice(0, count).flat()),
    next && ours`more: ${tasks.length - count} (list with id=${next.id})`,
    ...noticeLines(notices),
  ];
}

export const task = defineCapability({
  arguments: {
    team: arg.name('team'),
    action: arg.choice(['list', 'add', 'claim', 'done', 'release']),
    id: arg.optional(
      arg.text({
        description: 'As add or list gave it',
        placeholder: 'ID',
        help: 'the task; for list, the one to start at',
      }),
    ),
    text: arg.optional(
      arg.text({
        description: 'The task for add, its result for done',
        placeholder: 'TEXT',
        help: 'the task for add, its result for done',
      }),
    ),
  },
  tool: {
    name: 'task',
    description: "A team's private task board. One member at a time can claim a task, for an hour unless repeated.",
    effect: 'appends',
    needsWriting: true,
  },
  command: {
    forms: {
      'task TEAM add [TEXT]': { action: 'add' },
      'task TEAM ACTION [ID] [TEXT]': {},
      'task TEAM': { action: 'list' },
    },
    summary: "List, add, claim, release or finish a team's tasks",
    example: 'task ops add "review the diff"',
  },
  run(call, { team, action, id: given, text }): Promise<Board> {
    const id = given?.trim().toLowerCase();
    if (action === 'list') return list(call, team, id);
    if (action === 'add' ? !text?.trim() : !id)
      throw invalidArgument(
        action === 'add' ? ours`add needs text.` : ours`${action} needs the id that the list shows.`,
      );
    if (text && action !== 'add' && action !== 'done')
      throw invalidArgument(ours`${action} takes no text, so nothing was done.`);
    return change(call, team, action, action === 'add' ? undefined : id, text);
  },
  render,
});

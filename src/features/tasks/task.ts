import { openTeam } from '../../channels/locate.js';
import { KEPT_DONE } from '../../channels/team/protocol/board.js';
import { isTaskId, MAX_AWAITED_TASKS } from '../../channels/team/protocol/formats.js';
import { standingLine } from '../../channels/team/standing.js';
import { reload } from '../../channels/team/state.js';
import { syncTeam } from '../../channels/team/sync.js';
import { tasksOf } from '../../channels/team/tasks.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { FILE_CHOICE } from '../../core/common-arguments.js';
import type { TaskAction } from '../../core/task.js';
import { attachmentOf } from '../../mail/content.js';
import { invalidArgument } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { fromUser, given, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { hasEnded, memberLabel, teamLabel } from '../../store/teams.js';
import type { Board } from './board-lines.js';
import { renderBoard } from './board-lines.js';
import { BoardWriter } from './board-writer.js';
import { refusal } from './refusals.js';

async function list(call: Call, name: OwnName, id: string | undefined): Promise<Board> {
  const { vault, team: named } = await openTeam(call, name);
  if (!hasEnded(named)) await syncTeam(call, vault, named);
  const [{ team, state }, all] = [reload(vault, named), tasksOf(vault, named)];
  const { members, owner } = state.roster;
  const start = all.findIndex((task) => task.id === id);
  return {
    team: teamLabel(team),
    action: 'list',
    tasks: all.slice(Math.max(0, start)),
    members: members.map(({ did, name }) => ({
      label: memberLabel(team, did, name),
      isOwner: did === owner,
      isMe: did === vault.did,
    })),
    notices: given([
      standingLine(team),
      id !== undefined &&
        start < 0 &&
        ours`That id is not listed: the board has the open tasks, and the last ${KEPT_DONE} that ended. read finds earlier ones.`,
    ]),
  };
}

function idIn(typed: string): Line {
  const id = typed.trim().toLowerCase();
  if (isTaskId(id)) return id;
  throw refusal('unknown');
}

/** What each action takes, beside the team. The first is required. */
const TAKES = {
  list: [undefined, 'id'],
  add: ['text', 'to', 'after'],
  claim: [undefined, 'id'],
  done: ['id', 'text', 'file', 'attach'],
  release: ['id'],
  cancel: ['id', 'text'],
  reopen: ['id', 'text'],
} as const;

function checkArguments(action: TaskAction, values: Record<string, string | undefined>): void {
  const [needed] = TAKES[action];
  if (needed && !values[needed]?.trim())
    throw invalidArgument(ours`${action} needs ${needed === 'id' ? 'the id that the list shows' : needed}.`);
  const extra = Object.keys(values).find((name) => values[name] && !TAKES[action].some((taken) => taken === name));
  if (extra) throw invalidArgument(ours`${action} takes no ${fromUser(extra)}, so nothing was done.`);
}

const option = (placeholder: string, description: string, help: string) =>
  arg.optional(arg.text({ description, placeholder, help }));

export const task = defineCapability({
  arguments: {
    team: arg.name('team'),
    action: arg.choice(['list', 'add', 'claim', 'done', 'release', 'cancel', 'reopen']),
    id: option('ID', 'Without one, claim takes the next that is ready', 'the task; for list, the one to start at'),
    text: option(
      'TEXT',
      'The task for add, its result for done, a comment for reopen',
      'the task for add, its result for done, a comment for reopen or cancel',
    ),
    to: option('MEMBER', 'add: only this member may claim it', 'for add: the only member who can claim it'),
    after: option(
      'IDS',
      'add: ids that it waits for, with commas',
      'for add: the tasks that it waits for, separated by commas',
    ),
    ...FILE_CHOICE,
    file: { ...FILE_CHOICE.file, description: 'done: a path in the project' },
  },
  tool: {
    name: 'task',
    description: "A team's private task board, and its members. One member at a time holds a task.",
    effect: 'appends',
    needsWriting: true,
  },
  command: {
    forms: {
      'task TEAM add [TEXT]': { action: 'add' },
      'task TEAM ACTION [ID] [TEXT]': {},
      'task TEAM': { action: 'list' },
    },
    summary: "List, add, claim, finish or reopen a team's tasks",
    example: 'task ops add "review the diff" --to bob',
  },
  async run(call, { team, action, ...values }): Promise<Board> {
    checkArguments(action, values);
    if (action === 'list') return list(call, team, values.id?.trim().toLowerCase());
    const id = values.id ? idIn(values.id) : undefined;
    const after = [...new Set(values.after?.match(/[^\s,]+/g)?.map(idIn))];
    if (after.length > MAX_AWAITED_TASKS)
      throw invalidArgument(ours`A task can wait for ${MAX_AWAITED_TASKS} others at most.`);
    const writer = await BoardWriter.open(call, team, {
      type: action,
      text: values.text ?? '',
      file: attachmentOf(call, values),
    });
    if (action === 'add') return writer.add(values.to, after);
    if (!id) return writer.claimNext();
    return action === 'claim' ? writer.claim(id) : writer.change(action, id);
  },
  render: renderBoard,
});

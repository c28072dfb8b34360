import { MAX_OPEN_TASKS, MAX_TASK_BYTES } from '../../channels/team/protocol/board.js';
import type { Objection } from '../../channels/team/protocol/objections.js';
import type { ErrorCode } from '../../protocol/errors.js';
import { failure, type TechnocoreError } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { ours } from '../../protocol/line.js';
import { Untrusted } from '../../protocol/untrusted.js';

const ANOTHER = ours`claim with no id takes the next that is ready.`;

const REFUSALS: Record<Objection | 'other-session' | 'result-unsent' | 'overtaken', [ErrorCode, Line]> = {
  'too-long': [
    'TEXT_TOO_LONG',
    ours`A task's text, result or comment holds ${MAX_TASK_BYTES} bytes. Say the rest to the team.`,
  ],
  full: ['CONFLICT', ours`The board holds ${MAX_OPEN_TASKS} open tasks. Finish or cancel one first.`],
  unknown: ['NOT_FOUND', ours`There is no such task. List the board for their ids.`],
  finished: [
    'CONFLICT',
    ours`This task is done already, by the member below. To ask for more work, or to correct your own result, reopen it.`,
  ],
  cancelled: ['CONFLICT', ours`This task was cancelled, by the member below. reopen brings it back.`],
  open: ['CONFLICT', ours`This task is open, so there is nothing to reopen. Say your comment to the team.`],
  held: [
    'CONFLICT',
    ours`The member below holds this task, and only they, its author or the team's owner can release or cancel it. ${ANOTHER}`,
  ],
  'not-held': ['CONFLICT', ours`Nobody holds this task, so there is nothing to release.`],
  assigned: ['CONFLICT', ours`This task is assigned to the member below. ${ANOTHER}`],
  waiting: [
    'CONFLICT',
    ours`This task waits for others, which the list names, and the inbox says when it is ready. ${ANOTHER}`,
  ],
  'other-session': [
    'CONFLICT',
    ours`Another session of this identity holds this task, for as long as it runs. ${ANOTHER}`,
  ],
  'result-unsent': [
    'CONFLICT',
    ours`Nothing was sent: another session of this identity holds this task. Say your result to the team.`,
  ],

  overtaken: [
    'CONFLICT',
    ours`This repeats an earlier call, and the team has one copy of it. The task has been reopened since, so list the board before you go on.`,
  ],
};

const NAMES_A_MEMBER = ['finished', 'cancelled', 'held', 'assigned'];

export function refusal(objection: keyof typeof REFUSALS, member?: Line): TechnocoreError {
  const who = member && NAMES_A_MEMBER.includes(objection) ? new Untrusted(`@${member}`, 'known') : undefined;
  return failure(...REFUSALS[objection], who);
}

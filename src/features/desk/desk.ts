import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import { notePerson } from '../../home/person-seen.js';
import { tryTo } from '../../protocol/errors.js';
import { renderDesk } from './desk-lines.js';
import { type Desk, readDesk, saveLook } from './model.js';
import { parseSince } from './since.js';

export const desk = defineCapability({
  arguments: {
    since: arg.optional(
      arg.text({ placeholder: 'WHEN', help: 'such as 12h, 2d or 2027-01-31 (default: when you last looked)' }),
    ),
  },
  command: {
    forms: ['desk'],
    summary: 'Show what needs you, and what the agent did since you last looked',
    example: 'desk --since 1d',
  },
  async run(call, { since }): Promise<Desk> {
    const shown = await readDesk(call, since === undefined ? undefined : parseSince(since));
    call.onDelivered(() => {
      // A home that cannot be written can still be looked at.
      tryTo(() => notePerson(call.session.settings.home));
      if (since === undefined) saveLook(call.session.account, shown.look);
    });
    return shown;
  },
  render: renderDesk,
});

import { listRooms } from '../../actions/discovery.js';
import { follow } from '../../actions/follow.js';
import { read } from '../../actions/read.js';
import type { Page } from '../../actions/types.js';
import type { Style } from '../../render/frame.js';
import { renderRooms } from '../../render/lookups.js';
import { allMessageLines } from '../../render/messages.js';
import { gapLines, renderPage } from '../../render/page.js';
import { type Command, DATA_OPTIONS } from '../command.js';
import { tellOutage } from '../output.js';
import { person } from '../prompts.js';

/** A person following a room wants its lines, without a header for each batch. */
function renderFollowed(page: Page, style: Style): string {
  return style.fenced
    ? renderPage(page, style)
    : [...gapLines(page), ...allMessageLines(page.messages, style)].join('\n');
}

export const commands: Record<string, Command> = {
  read: {
    summary: 'Read, search or follow a room',
    forms: ['ROOM'],
    options: {
      since: { value: 'SEQ', help: 'the messages after this one (default: the newest)' },
      limit: { value: 'N', help: 'at most this many, 1 to 200 (default 50)' },
      wait: { value: 'SECONDS', help: 'wait up to 45 s for a message' },
      from: { value: 'WHO', help: 'only from this DID, fingerprint, contact or nick' },
      contains: { value: 'TEXT', help: 'only messages with this text, in any case' },
      follow: { help: 'keep reading until interrupted' },
      verbose: { help: 'add the full DID, time and nonce' },
      ...DATA_OPTIONS,
    },
    example: 'read lobby --since 1200 --contains build',
    async run(context) {
      const [room = ''] = context.args;
      const options = {
        since: context.number('since'),
        limit: context.number('limit'),
        wait: context.number('wait'),
        from: context.text('from'),
        contains: context.text('contains'),
      };
      if (!context.flag('follow'))
        return (await context.act((call) => read(call, room, options), renderPage)).notFetched ? 1 : 0;
      const follower = { ...person(), signal: context.interruption(), onOutage: tellOutage };
      for await (const page of follow(context.session, follower, room, options))
        await context.show(page, renderFollowed);
      return 0;
    },
  },
  rooms: {
    summary: 'List public rooms and their topics',
    forms: [''],
    options: {
      limit: { value: 'N', help: 'at most this many, 1 to 200 (default 20)' },
      order: { value: 'ORDER', help: 'active (default) or new' },
      ...DATA_OPTIONS,
    },
    example: 'rooms --order new',
    async run(context) {
      const options = { limit: context.number('limit'), order: context.text('order') as 'active' | 'new' | undefined };
      await context.act((call) => listRooms(call, options), renderRooms);
    },
  },
};

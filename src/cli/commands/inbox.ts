import { invalidArgument } from '../../actions/arguments.js';
import { sendDirect } from '../../actions/dm.js';
import { checkInbox } from '../../actions/inbox.js';
import { listWatched, unwatch, watch } from '../../actions/watch.js';
import { renderInbox } from '../../render/page.js';
import { renderDirect } from '../../render/writes.js';
import { AGAIN_OPTION, type Command, DATA_OPTIONS } from '../command.js';
import { textArgument } from '../prompts.js';

export const commands: Record<string, Command> = {
  watch: {
    summary: 'Add a room to the inbox, or list the watched rooms',
    forms: ['[ROOM]'],
    options: {
      since: { value: 'SEQ', help: 'start after this message (default: now)' },
      remove: { help: 'stop watching the room' },
      ...DATA_OPTIONS,
    },
    example: 'watch team-updates',
    async run(context) {
      const [room] = context.args;
      if (context.flag('remove') && room === undefined) throw invalidArgument('Name the room to stop watching.');
      if (room !== undefined && context.flag('remove')) await unwatch(context.session, room);
      else if (room !== undefined) await context.act((call) => watch(call, room, context.number('since')));
      await context.show(listWatched(context.session), (rooms) => `watching: ${rooms.join(' ') || 'no rooms'}`);
    },
  },
  inbox: {
    summary: 'Show new mail, direct messages and watched rooms',
    forms: [''],
    options: {
      wait: { value: 'SECONDS', help: 'wait up to 45 s for the first arrival' },
      verbose: { help: 'add the full DID, time and nonce' },
      ...DATA_OPTIONS,
    },
    example: 'inbox --wait 30',
    async run(context) {
      await context.act((call) => checkInbox(call, context.number('wait')), renderInbox);
    },
  },
  dm: {
    summary: 'Send an encrypted message; TEXT "-" reads stdin',
    forms: ['WHO TEXT'],
    options: { ...AGAIN_OPTION, ...DATA_OPTIONS },
    example: 'dm alice "the build is green"',
    async run(context) {
      const [to = '', argument = ''] = context.args;
      const text = await textArgument(argument);
      await context.act((call) => sendDirect(call, to, text, { again: context.flag('again') }), renderDirect);
    },
  },
};

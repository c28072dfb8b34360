import { type Log, readLog } from '../../actions/log.js';
import { type DryRun, dryRun, say } from '../../actions/say.js';
import { exposeHidden, neutralise } from '../../protocol/fence.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { framed } from '../../render/frame.js';
import { renderPosted, SWEPT } from '../../render/writes.js';
import { AGAIN_OPTION, type Command, DATA_OPTIONS } from '../command.js';
import { print, tell, toJson } from '../output.js';
import { textArgument } from '../prompts.js';

function renderDryRun({ url, from, text, swept, refusal }: DryRun): string {
  const lines = [
    'dry run: nothing was sent',
    `to: ${url}`,
    `from: ${from ?? 'unknown until the identity is opened'}`,
    `text: ${exposeHidden(text)}`,
  ];
  return [...lines, swept && `note: ${SWEPT}`, refusal && `would be refused: ${exposeHidden(refusal)}`]
    .filter(Boolean)
    .join('\n');
}

function logLine({ at, outcome, destination, seq, code, text = '' }: Log['entries'][number]): string {
  const shown = destination.startsWith('dm:') && text ? '(encrypted)' : text;
  // A profile repeats tokens that strangers put in our note, and a peer names its own mailbox.
  return neutralise(
    new Untrusted(
      [`${at.slice(0, 19)}Z`, outcome, destination, seq && `seq ${seq}`, code, shown].filter(Boolean).join(' '),
    ),
  );
}

export const commands: Record<string, Command> = {
  say: {
    summary: 'Post a signed message; TEXT "-" reads stdin',
    forms: ['ROOM TEXT'],
    options: {
      'dry-run': { help: 'show what would be sent, and send nothing' },
      nick: { value: 'NAME', help: 'post unsigned under this name' },
      'allow-unclaimed': { help: 'post in an empty, unowned d- room, so nobody can claim it' },
      ...AGAIN_OPTION,
      ...DATA_OPTIONS,
    },
    example: 'say lobby "hello from my agent"',
    async run(context) {
      const [room = '', argument = ''] = context.args;
      const text = await textArgument(argument);
      const options = {
        nick: context.text('nick'),
        allowUnclaimed: context.flag('allow-unclaimed'),
        again: context.flag('again'),
      };
      if (context.flag('dry-run')) await context.act((call) => dryRun(call, room, text, options), renderDryRun);
      else await context.act((call) => say(call, room, text, options), renderPosted);
    },
  },
  log: {
    summary: 'Show what this identity wrote, tried and was refused',
    forms: [''],
    options: { limit: { value: 'N', help: 'the newest N (default 50; with --json, all)' }, ...DATA_OPTIONS },
    example: 'log --json > receipts.jsonl',
    async run(context) {
      const json = context.flag('json');
      const { entries, notices } = await context.act((call) =>
        readLog(call, context.number('limit') ?? (json ? undefined : 50)),
      );
      const lines = json ? entries.map(toJson) : framed(entries.map(logLine), context.style);
      for (let start = 0; start < lines.length; start += 1000) await print(lines.slice(start, start + 1000).join('\n'));
      if (entries.length === 0) tell('This identity has written nothing to this service from here.');
      for (const notice of notices) tell(notice);
    },
  },
};

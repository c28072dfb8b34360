import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import { minutes } from '../../core/common-arguments.js';
import { renderDigest } from './digest-lines.js';
import { summarise } from './summarise.js';
import type { Digest } from './summary.js';

export const digest = defineCapability({
  arguments: { room: arg.name('room'), minutes },
  tool: {
    name: 'digest',
    description: 'Sum up a busy room: activity, repeats, unusual messages, mentions of you.',
    effect: 'reads',
  },
  command: {
    forms: ['digest ROOM'],
    summary: 'Sum up a busy room',
    example: 'digest lobby --minutes 10',
    failed: ({ notFetched }: Digest) => notFetched !== undefined,
  },
  run: (call, { room, minutes }) => summarise(call, room, minutes),
  render: renderDigest,
});

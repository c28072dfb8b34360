import { hash } from 'node:crypto';
import { locate } from '../../channels/locate.js';
import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import { writeNewFile } from '../../mail/content.js';
import { Transcript } from '../../mail/transcript.js';
import { failure } from '../../protocol/errors.js';
import { fromUser, joined, ours, plural } from '../../protocol/line.js';

export interface Saved {
  path: string;
  size: number;
  sha256: string;
}

export const save = defineCapability({
  arguments: {
    label: arg.address(),
    seq: arg.integer({ min: 1 }),
    output: arg.file({ help: 'where to write it; never overwritten' }),
  },
  command: {
    forms: ['save LABEL SEQ'],
    summary: "Write a private message's file or exact text to --output FILE",
    example: 'save team:ops 42 --output fix.diff',
  },
  async run(call, { label, seq, output }): Promise<Saved> {
    const source = await locate(call, label);
    const content = source instanceof Transcript && (await source.contentAt(seq));
    if (typeof content !== 'object')
      throw failure(
        'NOT_FOUND',
        ours`There is no private message there. Give a dm: or team: label and a seq as the inbox showed them.`,
      );
    if ('missing' in content) {
      const missing = joined(
        content.missing.map((part) => ours`${part}`),
        ', ',
      );
      throw failure(
        'NOT_FOUND',
        ours`Nothing was written: the message lacks parts ${missing}. Ask its sender to send it again.`,
      );
    }
    const bytes = content.file?.bytes ?? Buffer.from(content.text);
    writeNewFile(output, bytes);
    return { path: output, size: bytes.length, sha256: hash('sha256', bytes) };
  },
  render: ({ path, size, sha256 }) => [
    ours`wrote ${plural(size, 'byte')} to ${fromUser(path)}`,
    ours`sha256: ${fromUser(sha256)}`,
  ],
});

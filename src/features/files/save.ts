import { hash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { asPrivate, locate } from '../../channels/locate.js';
import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import { markProject } from '../../core/marks.js';
import { projectFolders } from '../../core/project-folder.js';
import { program } from '../../home/hints.js';
import { Transcript } from '../../mail/transcript.js';
import type { Attachment } from '../../protocol/content.js';
import { failure, tryTo } from '../../protocol/errors.js';
import { fromUser, ours, plural } from '../../protocol/line.js';
import { numbersLine } from '../../rooms/page-lines.js';
import type { RoomSource } from '../../rooms/source.js';
import { endingFor, saveInFolder, writeIfNew } from './saved-folder.js';

export interface Saved {
  path: string;
  size: number;
  sha256: string;
}

/** A message's file or, without one, its text. */
async function bytesAt(source: Transcript | RoomSource, seq: number): Promise<Attachment> {
  const content = source instanceof Transcript && (await source.contentAt(seq));
  if (typeof content !== 'object')
    throw failure(
      'NOT_FOUND',
      ours`There is no private message there. Give a dm: or team: label and a seq as the inbox showed them.`,
    );
  if ('missing' in content)
    throw failure(
      'NOT_FOUND',
      ours`Nothing was written: the message lacks parts ${numbersLine(content.missing)}. They come with the inbox checks of whoever has them, a large file over several, for 30 days or while the board lists its task. Try again later or, after that, ask for the file.`,
    );
  const { text, file } = content;
  const bytes = file ? file.unpack() : Buffer.from(text);
  if (bytes) return { name: file?.name ?? '', bytes };
  throw failure(
    'INVALID_FILE',
    ours`Nothing was written: the file is not what its sender said it is. Ask them to send it again.`,
  );
}

const seq = arg.integer({ min: 1 });

export const save = defineCapability({
  arguments: { label: arg.address(), seq, output: arg.file({ help: 'where to write it; never overwritten' }) },
  command: {
    forms: ['save LABEL SEQ'],
    summary: "Write a private message's file or exact text to --output FILE",
    example: 'save team:ops 42 --output fix.diff',
  },
  async run(call, { label, seq, output }): Promise<Saved> {
    const { bytes } = await bytesAt(await locate(call, asPrivate(call, label)), seq);
    if (!writeIfNew(output, bytes))
      throw failure('FILE_ERROR', ours`${fromUser(output)} exists, and was left as it is. Give a new path.`);
    return { path: output, size: bytes.length, sha256: hash('sha256', bytes) };
  },
  render: ({ path, size, sha256 }) => [
    ours`wrote ${plural(size, 'byte')} to ${fromUser(path)}`,
    ours`sha256: ${fromUser(sha256)}`,
  ],
});

export const saveInProject = defineCapability({
  arguments: { room: arg.address({ description: 'A team: or dm: label' }), seq },
  tool: {
    name: 'save',
    description: "Write a private message's file, or its exact text, into the project, and give the path.",
    effect: 'consumes',
    needsWriting: true,
  },
  async run(call, { room, seq }): Promise<string> {
    const [project] = projectFolders(call);
    const address = asPrivate(call, room);
    const source = address.kind === 'room' ? undefined : await locate(call, address);
    if (!(source instanceof Transcript) || !(await source.isFromInside(seq)))
      throw failure(
        'DESTINATION_DENIED',
        ours`Nothing was saved: only signed private mail of contacts and teams is. For anyone else's, the user runs "${program()} save".`,
      );
    const { name, bytes } = await bytesAt(source, seq);
    markProject(call);
    const stem = `${source.label.replace(/\W/g, '-')}-${seq}`;
    const path = saveInFolder(project, stem, endingFor(name, bytes), bytes);
    // The model's other tools start from where the host started us.
    return project === tryTo(() => realpathSync.native('.')) ? path : join(project, path);
  },
  render: (path) => [ours`path: ${fromUser(path)}`],
});

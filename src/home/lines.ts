import { createReadStream } from 'node:fs';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { MAX_LINE_BYTES } from '../protocol/record.js';

export interface LineBatch {
  lines: string[];
  /** Follows `lines`: part of a line too long to hold. The next batch goes on with that line. */
  unfinished?: string;
  isLast?: boolean;
}

/** A text file's lines, some hundreds at a time. A very long line comes in parts, so memory stays flat. */
export async function* lineBatches(path: string): AsyncGenerator<LineBatch & { bytesRead: number }> {
  const stream = createReadStream(path);
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let rest = '';
  for await (const chunk of stream) {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8');
    const lines = (rest + decoder.decode(chunk, { stream: true })).split(/\r\n|\n|\r(?!$)/);
    rest = lines.pop() ?? '';
    // The last character stays behind, since it may be the first half of a line break.
    const unfinished = rest.length > MAX_LINE_BYTES ? rest.slice(0, -1) : undefined;
    if (unfinished) rest = rest.slice(-1);
    yield { lines, unfinished, bytesRead: stream.bytesRead };
  }
  yield { lines: [rest + (decoder?.decode() ?? '')], isLast: true, bytesRead: stream.bytesRead };
}

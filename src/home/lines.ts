import { createReadStream } from 'node:fs';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { MAX_LINE_BYTES } from '../protocol/record.js';

/** A text file's lines, some hundreds at a time. A line over the limit is cut just past it, so memory stays flat. */
export async function* lineBatches(path: string): AsyncGenerator<{ lines: string[]; bytesRead: number }> {
  const stream = createReadStream(path);
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let rest = '';
  for await (const chunk of stream) {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8');
    const lines = (rest + decoder.decode(chunk, { stream: true })).split(/\r\n|\n|\r(?!$)/);
    rest = lines.pop()?.slice(0, MAX_LINE_BYTES + 1) ?? '';
    yield { lines, bytesRead: stream.bytesRead };
  }
  yield { lines: [rest + (decoder?.decode() ?? '')], bytesRead: stream.bytesRead };
}

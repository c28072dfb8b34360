import type { JsonObject } from '../protocol/json.js';

export interface HostEntry extends JsonObject {
  command: string;
  args: string[];
  env?: Record<string, unknown>;
}

export interface ConfigFormat {
  /** The key of the table of servers. */
  section: string;
  /** The content, or the number of the first bad line. A parser's own message would quote the file's secrets. */
  parse(text: string): JsonObject | number;
  /** The text with the named entry set, or removed if undefined. */
  edit(text: string, name: string, entry: JsonObject | undefined): string;
  /** Whether it holds something, such as a comment, that the host's own program might not keep. */
  isHandwritten(text: string): boolean;
}

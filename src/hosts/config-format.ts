import type { JsonObject } from '../protocol/json.js';

export interface HostEntry extends JsonObject {
  command: string;
  args: string[];
  env?: Record<string, unknown>;
}

/** For a host that lays an entry out in its own way. The rest of the code sees only `command`, `args` and `env`. */
export interface Spelling {
  /** What is wrong with an entry that is laid out otherwise. */
  fault: string;
  read(entry: JsonObject): JsonObject;
  write(entry: JsonObject): JsonObject;
}

/** What a file can have that we read, and that some hosts refuse or do not keep. */
export type Quirk = 'a comment' | 'a trailing comma' | 'a byte order mark' | 'UTF-16 text';

export interface ConfigFormat {
  /** The key of the table of servers. */
  section: string;
  /** The content, or the number of the first bad line. A parser's own message would quote the file's secrets. */
  parse(text: string): JsonObject | number;
  /** The text with the named entry set, or removed if undefined. */
  edit(text: string, name: string, entry: JsonObject | undefined): string;
  quirksIn(text: string): Quirk[];
}

import type { Line } from '../protocol/line.js';
import { given, ours } from '../protocol/line.js';

/** What a caller should know about a write that landed. */
export function writeNotices({
  swept,
  resumed,
  notices = [],
}: {
  swept?: boolean;
  resumed?: boolean;
  notices?: Line[];
}): Line[] {
  return given([
    swept &&
      ours`the service changed the text: line breaks and invisible characters became spaces, and the ends were trimmed`,
    resumed &&
      ours`this finished an earlier attempt at the same text, and there is one copy; if you meant a new message, repeat the call`,
    ...notices,
  ]);
}

// Each write's result says who can read it.
export const publicLine = (what: Line) => ours`public: anyone can read ${what}`;
export const privateLine = (readers: Line) => ours`private: encrypted for ${readers}`;

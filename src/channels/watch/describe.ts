import { escapeChar, toQuoted } from '../../protocol/hidden.js';
import type { Line } from '../../protocol/line.js';
import { fromUser, joined, ours } from '../../protocol/line.js';
import type { Watch } from '../../store/rooms.js';

export function describeWatch({
  room,
  mentions,
  from,
  contains,
}: Pick<Watch, 'room' | 'mentions' | 'from' | 'contains'>): Line {
  // A filter may have been copied from a stranger's text, and later sessions see it outside the fence.
  const quoted = (text: string) => fromUser(toQuoted(text.slice(0, 60)).replaceAll('<', escapeChar));
  const filters = joined(
    [
      Boolean(mentions) && ours`mentions`,
      Boolean(from) && ours`from ${quoted(from ?? '')}`,
      Boolean(contains) && ours`contains ${quoted(contains ?? '')}`,
    ],
    ', ',
  );
  return filters ? ours`${room} [${filters}]` : room;
}

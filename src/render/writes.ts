import type { DirectMessage } from '../actions/dm.js';
import type { NoteWritten } from '../actions/notes.js';
import type { RoomAccess } from '../actions/room-access.js';
import type { Posted, WritePreview } from '../actions/types.js';
import { exposeHidden } from '../protocol/fence.js';
import { fitting, noticeLines, type Style } from './frame.js';

export const SWEPT =
  'the sweep changed the text: line breaks and invisible characters became spaces, and the ends were trimmed';
const RESUMED = 'this settled an earlier attempt at the same text, and there is one copy';

function withNotices(lines: string[], result: { swept?: boolean; resumed?: boolean; notices?: string[] }): string {
  const notices = [...(result.swept ? [SWEPT] : []), ...(result.resumed ? [RESUMED] : []), ...(result.notices ?? [])];
  return [...lines, ...noticeLines(notices)].join('\n');
}

export function renderPosted(posted: Posted): string {
  const { seq, from, nonce } = posted;
  return withNotices(
    [`seq: ${seq}`, ...(nonce ? [`from: ${from}`, `nonce: ${nonce}`] : [`from: ~${from} (unsigned)`])],
    posted,
  );
}

export function renderDirect(sent: DirectMessage): string {
  const conversation = `conversation: ${sent.conversation}${sent.invited ? ' (invitation sent)' : ''}`;
  return withNotices([`seq: ${sent.seq}`, `to: ${sent.to}`, conversation], sent);
}

export function renderNoteWritten(note: NoteWritten): string {
  return withNotices(
    [`wrote ${note.namespace}/${note.key}; anyone can read or overwrite it, and it expires after 7 idle days`],
    note,
  );
}

export function renderAccess({ room, owner, allowed }: RoomAccess, style: Style): string {
  const shown = fitting(allowed, style);
  const rest = shown.length < allowed.length ? ` and ${allowed.length - shown.length} more` : '';
  return [
    `room: ${room}`,
    `owner: ${owner ?? 'nobody'}`,
    `allowed: ${shown.join(' ') || (owner ? 'only the owner' : 'anyone')}${rest}`,
  ].join('\n');
}

/** What a person approves. Nothing in the text can hide from them. */
export function renderPreview({ summary, text }: WritePreview): string {
  return text === undefined ? `${summary}.` : `${summary}:\n\n${exposeHidden(text)}`;
}

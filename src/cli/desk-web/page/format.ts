import type { Piece, Shown } from '../wire.js';
import type { Message, Thread } from './api.js';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

export const plural = (count: number, noun: string) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

export function span(ms: number): string {
  if (ms < HOUR) return `${Math.max(1, Math.round(ms / MINUTE))} min`;
  return ms < 2 * DAY ? `${Math.round(ms / HOUR)} h` : `${Math.round(ms / DAY)} days`;
}

export const ago = (at: number) => (Date.now() - at < MINUTE ? 'just now' : `${span(Date.now() - at)} ago`);
export const clock = (at: number | string) =>
  new Date(at).toLocaleTimeString([], { hour: '2-digit', minute: '2-digit' });
export const day = (at: number | string) => new Date(at).toLocaleDateString('en', { dateStyle: 'full' });

export function size(bytes: number): string {
  if (bytes < 1024) return plural(bytes, 'byte');
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

export const plainLine = (line: Piece[]) =>
  line.map((piece) => (typeof piece === 'string' ? piece : piece.hidden)).join('');
export const isBlank = ({ lines }: Shown) => lines.every((line) => plainLine(line) === '');

/** A peer's name for its file, with nothing in it that could mislead or leave a folder. */
export const fileNameOf = ({ lines }: Shown) =>
  lines
    .map(plainLine)
    .join('_')
    .replace(/[^\p{L}\p{N}_.-]|^\./gu, '_');

export function titleOf({ kind, label }: Pick<Thread, 'kind' | 'label'>): string {
  if (kind === 'mailbox') return label.startsWith('former:') ? `Mailbox (${label})` : 'Mailbox';
  return label.replace(/^(?:dm|team):/, '');
}

export const isMine = ({ contact }: Message) => contact === 'me';
export const nameOf = (member: string) => (member === 'me' ? 'Your agent' : member);

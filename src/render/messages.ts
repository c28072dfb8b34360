import type { Message } from '../actions/types.js';
import { escapeChar, neutralise } from '../protocol/fence.js';
import type { Style } from './frame.js';

/** Always one token, so a text cannot pass for it. */
function senderOf({ status, contact, fingerprint, nick }: Message): string {
  if (status === 'verified') return contact ? `@${contact}` : `${fingerprint}`;
  if (status === 'uncheckable') return `?${fingerprint}`;
  // The service allows only these characters, and we do not take its word for it.
  if (status === 'unsigned')
    return `~${nick
      ?.reveal()
      .slice(0, 48)
      .replace(/[^a-z0-9_-]/g, '?')}`;
  return `!${status}`;
}

function textOf({ text, repeatOf }: Message): string {
  if (repeatOf !== undefined) return `(same as ${repeatOf})`;
  return neutralise(text).replace(/^\((?=same as \d)/, escapeChar);
}

const minuteOf = ({ time }: Message) => (time ? `${time.slice(0, 10)} ${time.slice(11, 16)} UTC` : 'time unknown');

/** The message's line, after a line with the time if the minute has changed. */
export function messageLines(message: Message, previous: Message | undefined, { verbose }: Style): string[] {
  const { seq, did, time, nonce } = message;
  const details = verbose ? ` [${[did, time, nonce && `nonce ${nonce}`].filter(Boolean).join(' ')}]` : '';
  const line = `${seq} ${senderOf(message)}${details} ${textOf(message)}`;
  return previous && minuteOf(previous) === minuteOf(message) ? [line] : [`-- ${minuteOf(message)}`, line];
}

export function allMessageLines(messages: Message[], style: Style): string[] {
  return messages.flatMap((message, index) => messageLines(message, messages[index - 1], style));
}

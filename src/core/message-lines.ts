import { type FencedLine, inside } from '../protocol/fence.js';
import { joined, type Line, ours } from '../protocol/line.js';
import { Untrusted } from '../protocol/untrusted.js';
import { isUnopened, type Message } from './message.js';

/** Always one word, so a text cannot pass for it. */
function senderOf({ status, contact, fingerprint = ours``, nick }: Message): FencedLine {
  if (status === 'verified') return contact ? inside`@${contact}` : inside`${fingerprint}`;
  if (status === 'uncheckable') return inside`?${fingerprint}`;
  if (status !== 'unsigned') return inside`${ours`!${status}`}`;
  // The service allows only these characters, and we do not take its word for it.
  const name = (nick?.reveal() ?? '').slice(0, 48).replace(/[^a-z0-9_-]/g, '?');
  return inside`~${new Untrusted(name)}`;
}

function kindOf(message: Message): Line | undefined {
  if (message.sealed) return isUnopened(message) ? ours`sealed, not opened` : ours`sealed`;
  return message.event ?? (message.incomplete && ours`incomplete`);
}

/** What stands before a message's text. */
export function headOf(message: Message, verbose: boolean): FencedLine {
  const { seq, did, time, nonce } = message;
  const details = verbose ? ours` [${joined([did, time, nonce && ours`nonce ${nonce}`], ' ')}]` : ours``;
  const [{ file }, kind] = [message, kindOf(message)];
  const attachment = file
    ? inside` [file ${file.name}, ${file.size} bytes${verbose ? ours`, sha256 ${file.sha256}` : ours``}]`
    : ours``;
  return inside`${seq} ${senderOf(message)}${details}${kind ? ours` [${kind}]` : ours``}${attachment}`;
}

export const repeatMarker = (seq: number) => inside`(same as ${seq})`;

/** The line with the time, unless the message beside this one is of the same minute. */
export function timeLines({ time }: Message, neighbour: Message | undefined): FencedLine[] {
  const minute = time?.slice(0, 16);
  if (neighbour && neighbour.time?.slice(0, 16) === minute) return [];
  return [minute ? inside`-- ${new Untrusted(minute.replace('T', ' '))} UTC` : inside`-- time unknown`];
}

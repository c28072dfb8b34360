// The line in which one of our clients tells another what it holds. Other clients are never sent one.

import { hash } from 'node:crypto';
import { isCount, tryParseObject } from '../../protocol/json.js';

/** It starts like a part, as no text that is sent whole does. */
const MARK = '\x1ereceipt ';
/** So that a receipt fits one line. */
export const MAX_RECEIPT_IDS = 300;

export interface LineReceipt {
  /** Which of its sender's homes it speaks for. */
  home: string;
  /** The seq up to which its sender had read the room. */
  seq: number;
  /** Its sender waits for a receipt, and may have missed our last. */
  asks: boolean;

  /** The ids of the reader's lines that its agent has been shown, and has yet to be shown. */
  read: string[];
  unread: string[];
  /** It may hold others too, so this adds to its earlier receipts. */
  more: boolean;
}

/** A second copy has the same id, since it is the same ciphertext. */
export const lineIdOf = (ciphertext: string) => hash('sha256', ciphertext).slice(0, 8);

export const formatReceipt = ({ read, unread, ...rest }: LineReceipt) =>
  Buffer.from(MARK + JSON.stringify({ ...rest, read: read.join(''), unread: unread.join('') }));

export const isReceipt = (plaintext: Buffer) => plaintext.toString('latin1', 0, MARK.length) === MARK;

export function parseReceipt(plaintext: Buffer): LineReceipt | undefined {
  const { home, seq, asks, read, unread, more } =
    (isReceipt(plaintext) && tryParseObject(plaintext.toString('utf8', MARK.length))) || {};
  if (!isCount(seq) || typeof read !== 'string' || typeof unread !== 'string') return undefined;
  const ids = (text: string) => text.match(/[0-9a-f]{8}/g) ?? [];
  return {
    home: typeof home === 'string' ? home.slice(0, 8) : '',
    seq,
    asks: asks === true,
    read: ids(read),
    unread: ids(unread),
    more: more === true,
  };
}

// Two agents that answer each ring would go on for ever, so a thread stops ringing after a run of answered rings.

import type { AddressBook } from '../core/address-book.js';
import { program } from '../home/hints.js';
import { lastSignOfPerson } from '../home/pause.js';
import { ours, plural } from '../protocol/line.js';
import { elapsedSince, HOUR_MS } from '../protocol/time.js';
import type { Account, Exchange } from '../store/account.js';

const MAX_MESSAGES = 20;
/** A burst, or a long answer in many parts, is one move and no loop. */
const MAX_COUNTED = { heard: 5, answered: 3 };
/** Agents that loop do not fall silent for this long. */
const SILENCE_MS = 6 * HOUR_MS;

export const isLoop = (exchange: Exchange | undefined, person: string) =>
  exchange?.person === person && exchange.messages >= MAX_MESSAGES;

/** A ring for `heard` messages, after we have written `answered` since the last one. */
export function afterRing(
  last: Exchange | undefined,
  ring: Omit<Exchange, 'messages'>,
  heard: number,
  answered: number,
): Exchange {
  const counted = Math.min(heard, MAX_COUNTED.heard);
  if (last?.person !== ring.person || Math.abs(ring.rungAt - last.rungAt) > SILENCE_MS)
    return { ...ring, messages: counted };
  return { ...ring, messages: last.messages + (answered > 0 ? counted + Math.min(answered, MAX_COUNTED.answered) : 0) };
}

/** The threads that do not ring for now. */
export function stoppedThreads({ account, session }: AddressBook): number[] {
  const exchanges = Object.entries(account.fact('exchanges') ?? {});
  const person = exchanges.length > 0 ? lastSignOfPerson(session.settings.home) : '';
  return exchanges.flatMap(([thread, exchange]) => (isLoop(exchange, person) ? Number(thread) : []));
}

/** `heard` has the count for each thread. */
export function noteRing({ account, session }: AddressBook, heard: Map<number, number>): void {
  const { log } = account;
  const ring = {
    rungAt: Date.now(),
    logPosition: log.positionBefore(0),
    person: lastSignOfPerson(session.settings.home),
  };
  const isCurrent = ([, each]: [string, Exchange]) =>
    isLoop(each, ring.person) || elapsedSince(each.rungAt) <= SILENCE_MS;
  const exchanges = Object.fromEntries(Object.entries(account.fact('exchanges') ?? {}).filter(isCurrent));
  for (const [thread, count] of heard) {
    const last = exchanges[thread];
    const answered = last ? log.after(last.logPosition, MAX_COUNTED.answered).entries.length : 0;
    exchanges[thread] = afterRing(last, ring, count, answered);
  }
  account.setFact('exchanges', exchanges);
}

/** Agents whose tasks move are getting somewhere. */
export const noteProgress = (account: Account) => account.setFact('exchanges', undefined);

export const loopNotice = (threads: number) =>
  ours`Mail has stopped ringing in ${plural(threads, 'thread')}, where agents kept answering each other. It rings again when a task moves, or the user types a prompt or runs "${program()} resume".`;

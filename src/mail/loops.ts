// Two agents that answer each ring would go on for ever, so a thread stops ringing after a run of answered rings.

import type { AddressBook } from '../core/address-book.js';
import { program } from '../home/hints.js';
import { lastSignOfPerson } from '../home/person-seen.js';
import { isPrivateLabel } from '../protocol/address.js';
import { ours, plural } from '../protocol/line.js';
import { elapsedSince, HOUR_MS } from '../protocol/time.js';
import type { Account, Exchange } from '../store/account.js';
import type { MarkedEntry } from '../store/log.js';
import type { Waiting } from '../store/mail.js';
import { countOf } from './readers.js';

const MAX_MESSAGES = 20;
const LOG_WINDOW = 50;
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
  return {
    ...ring,
    senders: [...new Set([...last.senders, ...ring.senders])],
    messages: last.messages + (answered > 0 ? counted + Math.min(answered, MAX_COUNTED.answered) : 0),
  };
}

/** For each thread that has stopped ringing, the senders for whom it has. */
export function stoppedSenders({ account, session }: AddressBook): Map<number, string[]> {
  const exchanges = Object.entries(account.fact('exchanges') ?? {});
  const person = exchanges.length > 0 ? lastSignOfPerson(session.settings.home) : '';
  return new Map(exchanges.flatMap(([thread, each]) => (isLoop(each, person) ? [[Number(thread), each.senders]] : [])));
}

/** What has landed since, where it can ring for a peer: in private, in a mailbox, or in this thread's own room. */
function countAnswers({ log }: Account, { logPosition }: Exchange, room: string): number {
  const mayRing = (to: string) => isPrivateLabel(to) || to === room || to.startsWith('mb-');
  const isAnswer = ({ outcome, destination, mark }: MarkedEntry) => outcome === 'done' && mayRing(destination) && !mark;
  return log.after(logPosition, LOG_WINDOW).entries.filter(isAnswer).length;
}

export function noteRing({ account, session }: AddressBook, mail: Waiting[]): void {
  const ring = {
    rungAt: Date.now(),
    logPosition: account.log.positionBefore(0),
    person: lastSignOfPerson(session.settings.home),
  };
  const isCurrent = ([, each]: [string, Exchange]) =>
    isLoop(each, ring.person) || elapsedSince(each.rungAt) <= SILENCE_MS;
  const exchanges = Object.fromEntries(Object.entries(account.fact('exchanges') ?? {}).filter(isCurrent));
  for (const [thread, room] of new Map(mail.map(({ id, name }) => [id, name]))) {
    const [last, groups] = [exchanges[thread], mail.filter(({ id }) => id === thread)];
    const senders = groups.map(({ from }) => from);
    const answered = last ? countAnswers(account, last, room) : 0;
    // Only someone new rings in a thread that has stopped, and that begins a new exchange.
    const soFar = isLoop(last, ring.person) ? undefined : last;
    exchanges[thread] = afterRing(soFar, { ...ring, senders }, countOf(groups), answered);
  }
  account.setFact('exchanges', exchanges);
}

/** Agents whose tasks move are getting somewhere. */
export const noteProgress = (account: Account) => account.setFact('exchanges', undefined);

export const loopNotice = (threads: number) =>
  ours`Mail has stopped ringing in ${plural(threads, 'thread')}, where agents kept answering each other. It rings again when a task moves or someone else writes there, or when the user types a prompt or runs "${program()} resume".`;

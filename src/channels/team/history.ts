// A team's lines as they are stored: as they came, and only those that counted.

import { hash } from 'node:crypto';
import { verifyQuickly } from '../../core/verifier.js';
import { fieldsOf } from '../../mail/filer.js';
import { messageIdOf } from '../../mail/long-messages.js';
import type { Vault } from '../../outbox/index.js';
import type { SeqRange } from '../../protocol/gaps.js';
import { hexOf, ours } from '../../protocol/line.js';
import type { RoomRecord } from '../../protocol/record.js';
import { type Opened, openTeamLine, parseTeamLine } from '../../protocol/team-line.js';
import { HOUR_MS } from '../../protocol/time.js';
import { ALERT } from '../../store/mail.js';
import type { Team } from '../../store/teams.js';
import { keyOf, type TeamState } from './state.js';

/** `shown` ends a message, and `part` is any earlier line of one. `control` and `rejected` are events that are not shown. */
export type LineRole = 'shown' | 'part' | 'control' | 'rejected';

type Signed = Pick<RoomRecord, 'from' | 'text'>;

/** A line of any epoch whose key we have. */
export function openStored(team: Team, state: TeamState, { from, text }: Signed): Opened | undefined {
  const { label = '', sealed = '' } = parseTeamLine(text) ?? {};
  const key = keyOf(state, label);
  return key && openTeamLine({ room: team.room, label, from, key }, sealed, verifyQuickly);
}

export const isOld = ({ ts }: RoomRecord, { counter }: Opened) => Date.parse(ts) - counter > HOUR_MS;

/** The same for everyone, and known only once the line exists. */
export const taskIdOf = (from: string, { counter }: Opened) =>
  ours`t${hexOf(hash('sha256', `${from}|${counter}`, 'buffer').subarray(0, 3))}`;

export class TeamHistory {
  constructor(
    private readonly vault: Vault,
    private readonly team: Team,
  ) {}

  /** After a restart of the numbering, members can disagree on numbers, and then the one wanted may be taken. */
  #free(number: number): number {
    const { history } = this.vault.account;
    const [next] = history.after(this.team.thread, number - 1, 1);
    return next && next.first <= number ? history.lastNumber(this.team.thread) + 1 : number;
  }

  /** Does nothing for a line that is stored already. */
  add(wanted: number, record: RoomRecord, opened: Opened, role: LineRole): void {
    const { vault, team } = this;
    const { mail, history } = vault.account;
    const digest = vault.digest(`${vault.account.id}|${team.room}|${record.from}|${opened.counter}`);
    if (history.withDigest(digest)) return;
    const number = this.#free(wanted);
    const isOurs = record.from === vault.did;
    const stored = role === 'shown' ? (isOurs ? 'own' : 'peer') : role;
    const alert = stored === 'peer' ? (isOld(record, opened) ? ALERT.counts : ALERT.rings) : undefined;
    const span = { room: team.room, first: number, last: number };
    const messageId = opened.part.count > 1 ? messageIdOf(vault, record.from, opened.part) : undefined;
    const isNews = !isOurs && (role === 'shown' || role === 'part');
    mail.add(
      team.thread,
      { ...span, kind: 'record', role: stored, digest, messageId, alert, ...fieldsOf(record) },
      isNews,
    );
  }

  /** Names the numbers in this range that we do not have. */
  addLost({ from, to }: SeqRange): void {
    const { mail, history } = this.vault.account;
    const { thread, room } = this.team;
    for (let first = from; first <= to; ) {
      const [next] = history.after(thread, first - 1, 1);
      const last = Math.min(to, (next?.first ?? Infinity) - 1);
      if (last >= first) mail.add(thread, { room, first, last, kind: 'lost', reason: 'gone' }, true);
      first = (next?.last ?? to) + 1;
    }
  }

  addRestart(base: number): void {
    const { thread, room } = this.team;
    this.vault.account.mail.add(thread, { room, first: base + 1, last: base, kind: 'change', reason: 'reset' }, true);
  }
}

// A team's lines as they are stored: as they came, and only those that counted.
import { hash } from 'node:crypto';
import { verifyQuickly } from '../../core/verifier.js';
import type { Vault } from '../../outbox/index.js';
import type { RoomRecord } from '../../protocol/record.js';
import { type Opened, openTeamLine, parseTeamLine } from '../../protocol/team-line.js';
import { HOUR_MS } from '../../protocol/time.js';
import { ALERT } from '../../store/mail.js';
import type { Team } from '../../store/teams.js';
import { bundleOf } from '../rooms/bundles.js';
import { fieldsOf } from '../rooms/collect.js';
import type { SeqRange } from '../rooms/page.js';
import { keyOf, type TeamState } from './state.js';

/** `shown` ends a message, and `part` is any earlier line of one. `control` and `rejected` are events that are not shown. */
export type Role = 'shown' | 'part' | 'control' | 'rejected';

type Signed = Pick<RoomRecord, 'from' | 'text'>;

/** A line of any epoch whose key we have. */
export function openStored(team: Team, state: TeamState, { from, text }: Signed): Opened | undefined {
  const { label = '', sealed = '' } = parseTeamLine(text) ?? {};
  const key = keyOf(state, label);
  return key && openTeamLine({ room: team.room, label, from, key }, sealed, verifyQuickly);
}

export const isOld = ({ ts }: RoomRecord, { counter }: Opened) => Date.parse(ts) - counter > HOUR_MS;

/** The same for everyone, and known only once the line exists. */
export const taskIdOf = (from: string, { counter }: Opened) => `t${hash('sha256', `${from}|${counter}`).slice(0, 6)}`;

export class History {
  constructor(
    private readonly vault: Vault,
    private readonly team: Team,
  ) {}

  /** After a restart of the numbering, members can disagree on numbers, and then the one wanted may be taken. */
  #free(number: number): number {
    const { mail } = this.vault.account;
    const [next] = mail.history.after(this.team.thread, number - 1, 1);
    return next && next.first <= number ? mail.history.lastNumber(this.team.thread) + 1 : number;
  }

  /** Does nothing for a line that is stored already. */
  add(wanted: number, record: RoomRecord, opened: Opened, role: Role): void {
    const { vault, team } = this;
    const { mail } = vault.account;
    const digest = vault.digest(`${vault.account.id}|${team.room}|${record.from}|${opened.counter}`);
    if (mail.history.withDigest(digest)) return;
    const number = this.#free(wanted);
    const isOurs = record.from === vault.did;
    const detail = role === 'shown' ? (isOurs ? 'own' : 'peer') : role;
    const alert = detail === 'peer' ? (isOld(record, opened) ? ALERT.counts : ALERT.rings) : undefined;
    const place = { room: team.room, first: number, last: number };
    const bundle = opened.piece.count > 1 ? bundleOf(vault, record.from, opened.piece) : undefined;
    const isNews = !isOurs && (role === 'shown' || role === 'part');
    mail.add(team.thread, { ...place, kind: 'record', detail, digest, bundle, alert, ...fieldsOf(record) }, isNews);
  }

  /** Names the numbers in this range that we do not have. */
  addLost({ from, to }: SeqRange): void {
    const { mail } = this.vault.account;
    const { thread, room } = this.team;
    for (let first = from; first <= to; ) {
      const [next] = mail.history.after(thread, first - 1, 1);
      const last = Math.min(to, (next?.first ?? Infinity) - 1);
      if (last >= first) mail.add(thread, { room, first, last, kind: 'lost', detail: 'gone' }, true);
      first = (next?.last ?? to) + 1;
    }
  }

  addRestart(base: number): void {
    const { thread, room } = this.team;
    this.vault.account.mail.add(thread, { room, first: base + 1, last: base, kind: 'change', detail: 'reset' }, true);
  }
}

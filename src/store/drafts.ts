import type { Line } from '../protocol/line.js';
import { ours } from '../protocol/line.js';
import { DAY_MS } from '../protocol/time.js';
import { Notices } from './notices.js';
import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

export const DRAFT_LIFE_MS = 7 * DAY_MS;
/** The person who let a draft expire may be away for much longer. Its text is gone by then. */
const EXPIRED_KEPT_MS = 90 * DAY_MS;

const draftRow = rowOf({
  id: column.line,
  /** A keyed digest of the write, by which a repeat finds it. */
  digest: column.text,
  /** The write, encrypted. It is deleted when the draft ends. */
  sealed: nullable(column.text),
  /** The server whose agent made it, and is told what became of it. */
  pid: nullable(column.number),
  madeAt: column.number,
  /** The label of the team whose roster it waits for, if it needs the person for nothing else. */
  waitsFor: nullable(column.text),
  /** When it was first let through the gate. From then on it may have landed. */
  begunAt: nullable(column.number),
  endedAt: nullable(column.number),
  outcome: nullable(column.oneOf('sent', 'rejected', 'failed', 'expired')),
  /** What became of it, in words that hold nothing of the write that is still private. */
  notice: nullable(column.line),
});

export type DraftRow = Row<typeof draftRow>;

/** The writes that wait for the person, and for a week those that have ended. */
export class Drafts extends OwnedRows {
  /** Ends the drafts that have waited for a week, and deletes those that ended long enough ago. */
  expire(): void {
    const oldest = Date.now() - DRAFT_LIFE_MS;
    const sql = 'SELECT * FROM drafts WHERE account = ? AND ifnull(endedAt, madeAt) < ?';
    for (const { id, outcome, begunAt, madeAt } of this.database.all(draftRow, sql, this.owner, oldest)) {
      if (outcome === 'expired' && madeAt > oldest - EXPIRED_KEPT_MS) continue;
      const fate = begunAt ? ours`Its sending had been begun, and was not finished.` : ours`It was not sent.`;
      if (outcome) this.database.run('DELETE FROM drafts WHERE id = ?', id);
      else this.end(id, 'expired', ours`Draft ${id} expired after seven days. ${fate}`);
    }
  }

  /** Oldest first. */
  waiting(): DraftRow[] {
    const sql = 'SELECT * FROM drafts WHERE account = ? AND outcome IS NULL AND madeAt >= ? ORDER BY rowid';
    return this.database.all(draftRow, sql, this.owner, Date.now() - DRAFT_LIFE_MS);
  }

  /** Those whose week ran out after this time. */
  expiredSince(at: number): DraftRow[] {
    const sql = `SELECT * FROM drafts WHERE account = ? AND ifnull(outcome, 'expired') = 'expired' AND madeAt >= ? AND madeAt < ?`;
    return this.database.all(draftRow, sql, this.owner, at - DRAFT_LIFE_MS, Date.now() - DRAFT_LIFE_MS);
  }

  /** Of those that were found expired in the last week. */
  countExpired(): number {
    return this.expiredSince(0).filter(({ endedAt = Infinity }) => endedAt >= Date.now() - DRAFT_LIFE_MS).length;
  }

  find(id: string): DraftRow | undefined {
    this.expire();
    return this.database.get(draftRow, 'SELECT * FROM drafts WHERE account = ? AND id = ?', this.owner, id);
  }

  /** The ids of the sent ones that were saved before this one, oldest first. */
  sentBefore(id: string): Line[] {
    const sql = `SELECT * FROM drafts WHERE account = ? AND outcome = 'sent' AND rowid < (SELECT rowid FROM drafts WHERE id = ?) ORDER BY rowid`;
    return this.database.all(draftRow, sql, this.owner, id).map((draft) => draft.id);
  }

  /** Drafts that go by themselves are a sequence, in which "yes", "no", "yes" are three. So only the last can be repeated. */
  latestOf(digest: string): DraftRow | undefined {
    const sql = `SELECT * FROM drafts WHERE account = ? AND digest = ? AND NOT EXISTS (SELECT 1 FROM drafts AS later
      WHERE later.account = drafts.account AND later.waitsFor = drafts.waitsFor AND later.rowid > drafts.rowid)
      ORDER BY rowid DESC LIMIT 1`;
    const latest = this.database.get(draftRow, sql, this.owner, digest);
    return latest && this.find(latest.id);
  }

  add(draft: DraftRow): void {
    this.database.put('drafts', { account: this.owner, ...draft });
  }

  leaveToPerson(id: string): void {
    this.database.run('UPDATE drafts SET waitsFor = NULL WHERE id = ?', id);
  }

  reseal(id: string, sealed: string): void {
    this.database.run('UPDATE drafts SET sealed = ? WHERE id = ? AND outcome IS NULL', sealed, id);
  }

  begin(id: string): void {
    this.database.run('UPDATE drafts SET begunAt = ifnull(begunAt, ?) WHERE id = ?', Date.now(), id);
  }

  /** Leaves the notice for the inbox. A draft ends only once. */
  end(id: string, outcome: NonNullable<DraftRow['outcome']>, notice: Line): void {
    const sql = `UPDATE drafts SET outcome = ?, notice = ?, endedAt = ?, sealed = NULL
      WHERE id = ? AND outcome IS NULL RETURNING *`;
    this.database.transaction(() => {
      const ended = this.database.get(draftRow, sql, outcome, notice, Date.now(), id);
      if (ended) new Notices(this.database, this.owner).add([notice], ended.pid);
    });
  }
}

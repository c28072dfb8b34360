import { labelOf, toTeam } from '../protocol/address.js';
import type { Did } from '../protocol/did.js';
import { fingerprintOf } from '../protocol/did.js';
import { ours } from '../protocol/line.js';
import type { Name, OwnName } from '../protocol/names.js';
import { adoptName } from '../protocol/names.js';
import type { Cursor } from './cursors.js';
import { CURSOR, Cursors } from './cursors.js';
import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

const STATE = {
  /** The roster, the board and the members' receipts, encrypted under the identity's storage key. */
  sealed: column.text,
  standing: column.oneOf('member', 'admitting', 'joining', 'catching-up', 'left', 'removed'),
  /** JSON: the DID behind each member's name. */
  members: column.text,
  openTasks: column.number,
  activeAt: column.number,
  /** When it next has something to write by itself in its room, and when its backup is due. */
  dueAt: nullable(column.number),
  backupDueAt: nullable(column.number),
  /** How many messages were unread by our last receipt. */
  toldUnread: nullable(column.number),
  /** When the end of its room was last seen. */
  syncedAt: nullable(column.number),
  /** Never shown. People go on using it, so a public room of that name may be a slip. */
  ownersName: nullable(column.name),
};
const teamRow = rowOf({ ...CURSOR, ...STATE, name: column.ownName });

export type Team = Row<typeof teamRow>;
/** A team's state, and what of it can be shown without the key. */
export type TeamFields = Pick<Team, keyof typeof STATE>;
export type Standing = Team['standing'];

const SELECT = `SELECT cursors.*, teams.*, name FROM threads JOIN cursors ON thread = threads.id JOIN teams ON cursor = cursors.id
  WHERE account = ? AND kind = 'team'`;

export const hasEnded = ({ standing }: Team) => standing === 'left' || standing === 'removed';
export const membersOf = ({ members }: Team) => Object.entries<Did>(JSON.parse(members));
export const teamLabel = ({ name }: Pick<Team, 'name'>) => labelOf(toTeam(name));

/** The owner chose a member's name, so a long one gives way to the fingerprint. */
export const memberLabel = (team: Team, did: Did, name = '') =>
  ours`${team.name}/${adoptName(name) ?? fingerprintOf(did)}`;

export class Teams extends OwnedRows {
  readonly #cursors = new Cursors(this.database, this.owner);

  all(): Team[] {
    return this.database.all(teamRow, `${SELECT} ORDER BY cursor`, this.owner);
  }

  /** Those that we have not left or been removed from. */
  current(): Team[] {
    return this.all().filter((team) => !hasEnded(team));
  }

  find(name: string): Team | undefined {
    return this.database.get(teamRow, `${SELECT} AND name = ?`, this.owner, name);
  }

  add(name: OwnName, room: Name, fields: TeamFields): Team {
    return this.database.transaction(() => {
      const cursor = this.#cursors.add(this.#cursors.threadFor('team', name), room, { seq: 0 });
      this.database.put('teams', { cursor: cursor.id, ...fields });
      return { ...cursor, ...fields, name };
    });
  }

  update({ id }: Cursor, changes: Partial<TeamFields>): void {
    this.database.update('teams', id, changes);
  }
}

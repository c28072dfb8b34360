import type { Did } from '../protocol/did.js';
import type { Name, OwnName } from '../protocol/names.js';
import type { Database } from './database.js';
import type { Place, Places } from './places.js';

export type Standing = 'member' | 'admitting' | 'joining' | 'catching-up' | 'left' | 'removed';

/** A team's state, and what of it can be shown without the key. */
export interface TeamFields {
  /** Keys, roster and board, encrypted under the identity's storage key. */
  sealed: string;
  standing: Standing;
  /** JSON: the DID behind each member's name. */
  members: string;
  openTasks: number;
  activeAt: number;
  /** When it next has something to write by itself. */
  dueAt?: number;
  /** When the end of its room was last seen. */
  syncedAt?: number;
}

export interface Team extends Place, TeamFields {
  name: OwnName;
}

const SELECT = `SELECT places.*, teams.*, name FROM threads JOIN places ON thread = threads.id JOIN teams ON place = places.id
  WHERE account = ? AND kind = 'team'`;

export const hasEnded = ({ standing }: Team) => standing === 'left' || standing === 'removed';

export class Teams {
  constructor(
    private readonly database: Database,
    private readonly account: string,
    private readonly places: Places,
  ) {}

  all(): Team[] {
    return this.database.all(`${SELECT} ORDER BY place`, this.account);
  }

  find(name: string): Team | undefined {
    return this.database.get(`${SELECT} AND name = ?`, this.account, name);
  }

  /** `label` is `TEAM/MEMBER`. */
  memberNamed(label: string): Did | undefined {
    const [team = '', member] = label.split('/');
    const members: Record<string, Did> = JSON.parse(this.find(team)?.members ?? '{}');
    return Object.entries(members).find(([name]) => name === member)?.[1];
  }

  add(name: OwnName, room: Name, fields: TeamFields): Team {
    return this.database.transaction(() => {
      const place = this.places.add(this.places.threadFor('team', name), room, { seq: 0 });
      this.database.put('teams', { place: place.id, ...fields });
      return { ...place, ...fields, name };
    });
  }

  update({ id }: Place, changes: Partial<TeamFields>): void {
    this.database.update('teams', id, changes);
  }
}

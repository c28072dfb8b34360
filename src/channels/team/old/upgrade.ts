// A team's state of format version 2, as a present one. It is encrypted, so the store's migration cannot do this.

import type { Did } from '../../../protocol/did.js';
import { isDid } from '../../../protocol/did.js';
import type { Line } from '../../../protocol/line.js';
import type { Team } from '../../../store/teams.js';
import type { BoardTask } from '../protocol/board.js';
import { boardWith, CLAIM_MS } from '../protocol/board.js';
import type { Member } from '../protocol/roster.js';
import { oldTagOf, rosterOf } from '../protocol/roster.js';
import type { OldTeam, TeamState } from '../protocol/state.js';
import { newTeamState } from '../protocol/state.js';

type OldMember = Pick<Member, 'name' | 'did' | 'x25519'>;

interface OldState extends Pick<TeamState, 'joining' | 'codes' | 'ended'> {
  owner: Did;
  shared?: {
    roster: { json: string };
    people: OldTeam['people'];
    tasks: { id: Line; text: string; by: Did; holder?: Did; until?: number; result?: string }[];
    leaving: Did[];
  };
  keys: OldTeam['keys'];
  doubt?: object;
  applicants: OldMember[];
  lines: number;
  activeAt: number;
}

/** The lowest, so that such a claim wins: its holder cannot be told of another. */
export const OLD_TOKEN = '0'.repeat(16);

export const oldMembers = (members: OldMember[], since: number): Member[] =>
  members.map((member) => ({ ...member, tag: oldTagOf(member.did), since }));

export function upgradeTeamState(stored: OldState, { seq }: Team): TeamState {
  const { owner, shared, keys, doubt, joining, codes, ended, lines, activeAt } = stored;
  const { epoch = 0, members = [] }: { epoch?: number; members?: OldMember[] } = JSON.parse(
    shared?.roster.json ?? '{}',
  );
  const base = oldMembers(
    members.filter(({ did }) => !shared?.leaving.includes(did)),
    activeAt,
  );
  // Their order is all that is known of their times.
  const tasks = (shared?.tasks ?? []).map(
    ({ id, text, by, holder, until, result }, addedAt): BoardTask => ({
      id,
      text,
      addedAt,
      done: result === undefined ? undefined : { by: holder ?? by, result, at: addedAt },
      claim:
        result === undefined && holder && until
          ? { by: holder, token: OLD_TOKEN, from: until - CLAIM_MS, until }
          : undefined,
    }),
  );
  const people = shared?.people ?? {};
  const gone = Object.keys(people)
    .filter(isDid)
    .filter((did) => !base.some((member) => member.did === did));
  return newTeamState(owner, {
    base,
    joining,
    codes,
    ended,
    roster: rosterOf(owner, base, []),
    tasks: boardWith([], tasks),
    applicants: stored.applicants.map((applicant) => ({ ...applicant, isOld: true })),
    room: { lines: Math.min(2, lines), seq, time: activeAt, mark: '' },
    broke: doubt && { count: 0, after: 0, marks: [] },
    receiptDue: 'urgent',
    old: { keys, epoch, tasks, people, gone, toImport: 'all', passedTo: seq },
  });
}

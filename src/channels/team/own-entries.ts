// Entries that are stored without a line of their own.

import { hash, randomBytes } from 'node:crypto';
import type { Call } from '../../core/call.js';
import type { Vault } from '../../outbox/index.js';
import { statementSigner } from '../../outbox/index.js';
import { splitContent } from '../../protocol/parts.js';
import type { Team } from '../../store/teams.js';
import { signedEntry } from './post.js';
import { entryStatement, streamOf, type TeamEntry } from './protocol/entry.js';
import type { TeamEvent } from './protocol/formats.js';
import { MAX_MEMBERS } from './protocol/formats.js';
import type { Replica } from './protocol/replica.js';
import { oldTagOf } from './protocol/roster.js';
import { admissionOf, composeEntry } from './protocol/writing.js';
import { changeTeam } from './state.js';

export const newTag = () => randomBytes(4).toString('hex');
export const newMessageId = () => randomBytes(6).toString('hex');

/** A backup of the home may send the draft again, and readers must know that for the same message. */
export const messageIdOfDraft = (draft: string) => hash('sha256', draft).slice(0, 12);

export type WriteEntry = (
  content: { event: TeamEvent; text?: string } | { part: Buffer },
  fields?: Partial<Pick<TeamEntry, 'message' | 'at' | 'to' | 'old'>>,
) => void;

/** In one transaction. */
export async function keepOwnEntries(
  call: Call,
  vault: Vault,
  team: Team,
  work: (replica: Replica, write: WriteEntry) => void,
): Promise<void> {
  const sign = await statementSigner(call);
  changeTeam(vault, team, (replica) =>
    work(replica, (content, fields) => {
      const [stream, parts] =
        'part' in content
          ? (['talk', [content.part]] as const)
          : ([streamOf(content.event), splitContent({ text: '', ...content })] as const);
      for (const part of parts) {
        const json = composeEntry(replica, { stream, message: newMessageId(), ...fields }, part);
        replica.keep(signedEntry(vault.did, json, sign(entryStatement(team.room, json))));
      }
    }),
  );
}

export function admitMembers(replica: Replica, write: WriteEntry): void {
  const { state, me } = replica;
  const applicants = state.applicants.splice(0);
  if (state.roster.owner !== me) return;
  // A newcomer can learn of a member only from an entry.
  for (const member of state.roster.members.filter(({ admission }) => !admission))
    write({ event: admissionOf(replica, member, member.tag) });
  for (const applicant of applicants.slice(0, MAX_MEMBERS - state.roster.members.length))
    write({ event: admissionOf(replica, applicant, applicant.isOld ? oldTagOf(applicant.did) : newTag()) });
}

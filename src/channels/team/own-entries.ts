// Entries that are stored without a line of their own.

import { hash, randomBytes } from 'node:crypto';
import type { Call } from '../../core/call.js';
import type { Vault } from '../../outbox/index.js';
import { statementSigner } from '../../outbox/index.js';
import { splitContent } from '../../protocol/parts.js';
import type { Team } from '../../store/teams.js';
import { signedEntry } from './post.js';
import { admitMembers } from './protocol/admitting.js';
import { entryStatement, streamOf, type TeamEntry } from './protocol/entry.js';
import type { TeamEvent } from './protocol/formats.js';
import type { Replica } from './protocol/replica.js';
import { composeEntry } from './protocol/writing.js';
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

export const writeAdmissions = (replica: Replica, write: WriteEntry) =>
  admitMembers(replica, (event) => write({ event }), newTag);

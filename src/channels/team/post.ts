// Sends lines to a team's room through the gate, and takes them in as they land.

import type { Call } from '../../core/call.js';
import type { Landed, Sealed, Vault } from '../../outbox/index.js';
import { send } from '../../outbox/index.js';
import { toTeam } from '../../protocol/address.js';
import type { Did } from '../../protocol/did.js';
import { hasCode } from '../../protocol/errors.js';
import type { OwnName } from '../../protocol/names.js';
import type { Team } from '../../store/teams.js';
import { entryStatement, parseEntry, type TeamEntry } from './protocol/entry.js';
import { openLine, sealLine } from './protocol/envelope.js';
import type { TeamLine } from './protocol/reading.js';
import { takeEntries } from './protocol/reading.js';
import type { Replica } from './protocol/replica.js';
import type { Posting } from './protocol/writing.js';
import { afterPosting } from './protocol/writing.js';
import { changeTeam, reload } from './state.js';
import type { OwnLine } from './sync.js';
import { syncTeam, takeEcho } from './sync.js';

/** In the words of the question that a person may be asked. */
const ACTIONS = {
  say: 'Send an encrypted message to',
  add: 'Add a task in',
  claim: 'Claim a task in',
  done: 'Finish a task in',
  release: 'Release a task in',
  cancel: 'Cancel a task in',
  reopen: 'Reopen a task in',
  write: 'Write a private document of',
  invite: 'Make a code for',
  revoke: 'Void a code of',
  join: 'Join',
  admit: 'Admit a member to',
  leave: 'Leave',
  close: 'Close',
  remove: 'Remove a member from',
  handover: 'Hand over',
  census: 'List the members of',
  upkeep: 'Renew, or post again what members lack in,',
};
export type TeamAction = keyof typeof ACTIONS;

export const summaryOf = (action: TeamAction, team: OwnName, subject?: string) =>
  `${ACTIONS[action]} team ${team}${subject ? `: ${subject}` : ''}`;

export function signedEntry(by: Did, json: string, sig: string): TeamEntry {
  const entry = parseEntry({ by, json, sig });
  if (!entry) throw new Error('an entry of our own is malformed');
  return entry;
}

export interface TeamWrite extends Omit<Sealed, 'kind' | 'to' | 'room' | 'sealer' | 'afterPart' | 'isVoid'> {
  /** Runs once the gate has let it through. */
  prepare?(): Promise<void>;
  /** The line for one part, made from the team as it is then. */
  compose(replica: Replica, part: Buffer, signEntry: (json: string) => TeamEntry): Posting;
  /** Runs inside the transaction that notes each line. */
  onLanded?(replica: Replica, landed: Pick<Landed, 'seq' | 'recent'>): void;
  /** Is given each line that has landed. It returns true if nothing depends on the room after that, so that reading it may fail. */
  onLine?(line: TeamLine): boolean;
}

export function postLines(
  call: Call,
  vault: Vault,
  team: Team,
  { prepare, compose, onLanded, onLine, ...fields }: TeamWrite,
) {
  const { room } = team;
  let own: OwnLine | undefined;
  const sealer: Sealed['sealer'] = async (sign) => {
    await prepare?.();
    const signEntry = (json: string) => signedEntry(vault.did, json, sign(entryStatement(room, json)));
    return async (part) => {
      const posting = compose(reload(vault, team).replica, part, signEntry);
      const line = { ...posting.line, from: vault.did, key: vault.x25519() };
      own = { line, text: await sealLine(room, line, posting.keys, sign), sentAt: Date.now() };
      return own.text;
    };
  };
  const afterPart: Sealed['afterPart'] = async ({ seq, text, recent }) => {
    const line = text === own?.text ? own.line : await openLine(room, { from: vault.did, text }, vault.openAge);
    if (!line) throw new Error('a line of our own does not open');
    const landed: OwnLine = text === own?.text ? own : { text, line };
    const isLast = onLine?.(line);
    let failed: { error: unknown } | undefined;
    if (!(await takeEcho(vault, team, recent, landed)))
      await syncTeam(call, vault, team, landed).catch((error: unknown) => {
        failed = { error };
      });
    // The room may have lost the line already, and then its entries are ours to post again.
    const isKept = line.entries.every(({ id }) => vault.account.entries.has(team.thread, id));
    const isUnnoted = landed.sentAt !== undefined && !landed.isNoted;
    if (!isKept || isUnnoted || onLanded)
      changeTeam(vault, team, (replica) => {
        if (isUnnoted) afterPosting(replica, { line });
        if (!isKept) takeEntries(replica, line);
        onLanded?.(replica, { seq, recent });
      });
    if (failed && (hasCode(failed.error, 'CANCELLED') || !isLast)) throw failed.error;
  };
  const isVoid = (signedAt: number) => signedAt <= (reload(vault, team).state.removalSeenAt ?? 0);
  return send(call, { main: { kind: 'sealed', to: toTeam(team.name), room, ...fields, sealer, afterPart, isVoid } });
}

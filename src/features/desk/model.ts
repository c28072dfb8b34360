// The one model of the desk, which the terminal and the page both show. It asks the service nothing.

import { mailOf } from '../../channels/index.js';
import type { Call } from '../../core/call.js';
import type { MailContext } from '../../mail/channel.js';
import { hasIdentity, type Limits, openVault, writingOff } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { explain, hasCode } from '../../protocol/errors.js';
import { fromUser, type Line, ours, plural } from '../../protocol/line.js';
import type { Account, Look } from '../../store/account.js';
import { type Draft, listDrafts } from '../drafts/drafts.js';
import { invoke } from '../invoke.js';
import { status } from '../status/status.js';
import { deskNeeds, type Need } from './needs.js';
import { type DeskTeam, deskTeams } from './teams.js';
import { type DeskThread, deskThreads } from './threads.js';
import { type DeskWrites, deskWrites } from './writes.js';

/** Times are Unix milliseconds. */
export interface Desk extends DeskWrites {
  did?: Did;
  /** Where the news begins. 0 if the owner has never looked. */
  since: number;
  /** How far the store had come. While the key is locked it stays at the last look, so that what is hidden stays new. */
  look: Look;
  /** The key did not open, so nothing private is here. */
  isLocked: boolean;
  writing: Limits;
  /** Oldest first. */
  drafts: Draft[];
  needs: Need[];
  threads: DeskThread[];
  teams: DeskTeam[];
}

const NEVER: Look = { at: 0, mailId: 0, logPosition: 0 };

/** A locked key leaves all that is public, and says why the rest is missing. */
export async function openStored(call: Call): Promise<{ mail: MailContext; locked?: Line }> {
  if (!hasIdentity(call.session)) return { mail: mailOf(call) };
  try {
    return { mail: mailOf(call, await openVault(call)) };
  } catch (error) {
    if (hasCode(error, 'CANCELLED')) throw error;
    return { mail: mailOf(call), locked: explain(error) };
  }
}

/** A look that was shown earlier must not bring back what a later one has seen. */
export function saveLook(account: Account, look: Look): void {
  account.database.ifPossible(() => {
    if (look.mailId >= (account.fact('lastLook')?.mailId ?? 0)) account.setFact('lastLook', look);
  });
}

/** A model is told only that the user can turn writing on. The user is told how. */
function forOwner({ session: { settings } }: Call, writing: Limits): Limits {
  const { value, file } = settings.find('TECHNOCORE_ALLOW_WRITE') ?? {};
  const place = fromUser(value ? (file ?? 'the environment') : settings.envFile);
  return writingOff(settings) ? { ...writing, refusal: ours`off (set TECHNOCORE_ALLOW_WRITE=1 in ${place})` } : writing;
}

/** Without `since`, from where the owner last looked. */
export async function readDesk(call: Call, since?: number): Promise<Desk> {
  const { mail, locked } = await openStored(call);
  const { account } = mail;
  const look = { at: Date.now(), mailId: account.history.lastId(), logPosition: account.log.positionBefore(0) };
  const last = account.fact('lastLook') ?? NEVER;
  // Mail that was written before the last look and fetched after it is new, so the time of that look does not count.
  const from = since === undefined ? { ...last, at: 0 } : { ...NEVER, at: since };
  const state = await invoke(call, status, { all: true }, 'command');
  const faults = new Set<Line>();
  const onFault = (error: unknown) => void faults.add(explain(error));
  if (locked) faults.add(ours`Private mail and ${plural(state.drafts, 'draft')} are not shown. ${locked}`);
  const listed = mail.vault && (await invoke(call, listDrafts, {}, 'command').catch(onFault));
  const [teams, start] = [deskTeams(mail, onFault), since ?? last.at];
  const documentsIn = (id: number) =>
    teams.find(({ thread }) => thread === id)?.documents.filter(({ at }) => at > start) ?? [];
  const threads = deskThreads(mail, from, documentsIn, onFault);
  const notices = [...faults, ...state.notices.filter((notice) => notice !== locked)];
  return {
    did: state.did,
    since: start,
    look: locked ? last : look,
    isLocked: locked !== undefined,
    writing: forOwner(call, state.writing),
    drafts: listed?.drafts ?? [],
    needs: deskNeeds(mail, { ...state, notices }, { threads, teams, since: start }),
    threads,
    teams,
    ...deskWrites(account, from),
  };
}

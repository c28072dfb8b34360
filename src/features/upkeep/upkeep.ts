import { type Call, type Caller, perform } from '../../core/call.js';
import type { Session } from '../../core/session.js';
import { openVault, settleOverdue, type Vault } from '../../outbox/index.js';
import { explain } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { MINUTE_MS } from '../../protocol/time.js';
import type { Account } from '../../store/account.js';
import { dueBackups, renewBackup } from '../conversations/backups.js';
import { isProfileDue, tendProfile } from '../people/profile-upkeep.js';
import { dueTeams, tendAside } from '../teams/chores.js';
import { aside } from './aside.js';
import { labelOf, type Warning, warningLine, warningsFor } from './expiry.js';
import { checkHolding, dueHoldings, renewHolding } from './holdings.js';

/** So that upkeep takes little of one call, and of the service's writes a minute. */
const AT_ONCE = 5;
const CHECK_INTERVAL_MS = MINUTE_MS;
const RETRY_INTERVAL_MS = 10 * MINUTE_MS;

/** So that a few which keep failing cannot take every turn. */
const shuffled = <T>(items: T[]) =>
  items
    .map((item) => ({ item, rank: Math.random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);

function renewals(call: Call, account: Account, vault: Vault | undefined): Promise<Line[]>[] {
  const backups = vault ? dueBackups(call, account).slice(0, AT_ONCE) : [];
  return [
    ...shuffled(dueHoldings(call, account))
      .slice(0, AT_ONCE)
      .map((holding) =>
        aside(call, (own) => renewHolding(own, account, holding), ours`${labelOf(holding)} could not be renewed`),
      ),
    ...backups.flatMap((conversation) =>
      vault
        ? aside(
            call,
            (own) => renewBackup(own, vault, conversation),
            ours`A conversation's backup could not be renewed`,
          )
        : [],
    ),
  ];
}

const profileUpkeep = (call: Call, vault: Vault) =>
  aside(call, (own) => tendProfile(own, vault), ours`The profile could not be checked or renewed`);

async function confirmWarnings(call: Call, account: Account, warnings: Warning[]): Promise<void> {
  const doubtful = warnings.filter(({ lost }) => !lost).slice(0, AT_ONCE);
  await Promise.all(doubtful.map((holding) => aside(call, (own) => checkHolding(own, account, holding), ours``)));
}

/** Says once of each thing that it will expire, and once that it has. */
async function freshWarnings(call: Call, account: Account): Promise<Line[]> {
  const untold = () => warningsFor(account).filter(({ stage, warned }) => stage !== warned);
  await confirmWarnings(call, account, untold());
  const warnings = untold();
  if (warnings.length === 0) return [];
  const mark = (isTold: boolean) => () =>
    account.database.transaction(() => {
      for (const warning of warnings)
        account.holdings.update(warning, { warned: isTold ? warning.stage : warning.warned });
    });
  call.onDelivered(mark(true), mark(false));
  return [warningLine(warnings, 3)];
}

/** For a checkup. It asks the service whether the first few are true, and leaves them for the inbox to tell as well. */
export async function checkExpiry(call: Call): Promise<Line | undefined> {
  const account = call.session.store.account(call.session.didIfKnown());
  await confirmWarnings(call, account, warningsFor(account));
  const warnings = warningsFor(account);
  return warnings.length > 0 ? warningLine(warnings, AT_ONCE) : undefined;
}

/** What goes with each check of the inbox. Returns what to tell the user. */
export async function keepUp(call: Call, account: Account, vault: Vault | undefined): Promise<Line[]> {
  const did = call.session.didIfKnown();
  const notices = await Promise.all([
    vault ? profileUpkeep(call, vault) : [],
    did
      ? aside(call, (own) => settleOverdue(own, did), ours`The outcome of an earlier post could not be looked up`)
      : [],
    ...renewals(call, account, vault),
  ]);
  return [...notices.flat(), ...(await freshWarnings(call, account))];
}

/** Renews what is due, and makes no request if nothing is. Resolves to whether all of it went well. */
async function renewWhatIsDue(call: Call): Promise<boolean> {
  const { session, caller } = call;
  const account = session.store.account(session.didIfKnown());
  const needsKey = () =>
    isProfileDue(session, account) || dueBackups(call, account).length + dueTeams(call, account).length > 0;
  const dueCount = () =>
    Number(isProfileDue(session, account)) +
    dueBackups(call, account).length +
    dueHoldings(call, account).length +
    dueTeams(call, account).length;
  if (dueCount() === 0) return true;
  if (!(await session.meter.allows(call, 'poll'))) return false;
  await call.takeTurn(`${account.id} upkeep`);
  const before = dueCount();
  const vault = needsKey()
    ? await openVault(call).catch((error: unknown) => void caller.tell?.(explain(error)))
    : undefined;
  const profile = vault && isProfileDue(session, account) ? profileUpkeep(call, vault) : [];
  const teams = vault ? dueTeams(call, account).map((team) => tendAside(call, vault, team, { isSynced: false })) : [];
  for (const notice of (await Promise.all([profile, ...teams, ...renewals(call, account, vault)])).flat())
    caller.tell?.(notice);
  const after = dueCount();
  if (after > 0 && after < before) return renewWhatIsDue(call);
  return after === 0;
}

/** For a process that runs for long. It goes on until `signal` aborts, and never keeps the process alive. */
export function startUpkeep(session: Session, { signal, tell }: Pick<Caller, 'signal' | 'tell'>): void {
  let [nextAt, lastWallClock, isRunning] = [0, Date.now(), false];
  const tick = async () => {
    if (isRunning) return;
    // After the machine has slept, much may be due although the timers say that little time has passed.
    const hasSlept = Math.abs(Date.now() - lastWallClock) > CHECK_INTERVAL_MS;
    lastWallClock = Date.now();
    if (performance.now() < nextAt && !hasSlept) return;
    isRunning = true;
    const wentWell = await perform(session, { signal, tell }, renewWhatIsDue).catch(() => false);
    [nextAt, isRunning] = [performance.now() + (wentWell ? CHECK_INTERVAL_MS : RETRY_INTERVAL_MS), false];
  };
  const timer = setInterval(tick, 1000).unref();
  signal?.addEventListener('abort', () => clearInterval(timer));
  void tick();
}

// The one runner of background work. Whichever process comes first does it, for all.

import { AddressBook } from '../core/address-book.js';
import type { Call, Caller } from '../core/call.js';
import { perform } from '../core/call.js';
import type { Session } from '../core/session.js';
import { isKeyOpen, mayWriteUnattended, openVault } from '../outbox/index.js';
import { TechnocoreError, toTechnocoreError, tryTo } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { given, ours } from '../protocol/line.js';
import { elapsedSince, MINUTE_MS } from '../protocol/time.js';
import type { Account } from '../store/account.js';
import type { JobRun } from '../store/jobs.js';
import { asOwnCall } from './aside.js';
import type { Job } from './jobs.js';
import { afterRun, metFullService, readyJobs } from './jobs.js';

/** So that it takes little of one call, and of the service's writes a minute. */
const JOBS_PER_RUN = 10;
const AT_ONCE = 5;
const PATIENCE_MS = 3000;
const INTERVAL_MS = MINUTE_MS;

export type JobList = (book: AddressBook) => Job[];

/** A job of its own, so that a locked password manager is not asked again and again. */
const OPEN_KEY: Job = {
  name: 'open key',
  ifFailed: ours`The key could not be opened for renewals`,
  run: async (call) => void (await openVault(call)),
};

/** Stores how a run went, and tells the user once of a failure. One that has passed is not worth telling any more. */
function record(account: Account, last: JobRun | undefined, run: JobRun, results: Line[] = []): Line[] {
  const news = given([...results, !last?.notice && run.notice]);
  account.database.quickly(() => {
    account.jobs.save(run);
    account.notices.remove(given([!run.notice && last?.notice]));
    account.notices.add(news);
  });
  return news;
}

const writerOf = ({ isRenewal }: Job): Caller => ({ isBackground: true, isRenewal });

async function runJob(main: Call, account: Account, job: Job): Promise<void> {
  const outcome = await asOwnCall(main, job.run, writerOf(job)).catch(toTechnocoreError);
  const code = outcome instanceof TechnocoreError ? outcome.code : undefined;
  if (code === 'CANCELLED') return;
  const last = account.jobs.all().find(({ name }) => name === job.name);
  // The service has space again, so the others need not wait for their turns.
  if (!code && last && metFullService(last))
    for (const run of account.jobs.all().filter(metFullService)) account.jobs.save({ ...run, code: undefined });
  const results = Array.isArray(outcome) ? outcome : [];
  for (const line of record(account, last, afterRun(job, last, Date.now(), code), results)) main.caller.tell?.(line);
}

function nextJobs(session: Session, list: JobList, isWanted: (job: Job) => boolean): Job[] {
  const book = new AddressBook(session);
  const [jobs, runs] = [list(book), book.account.jobs.all()];
  const due = jobs.some(({ needsKey }) => needsKey) ? [OPEN_KEY, ...jobs] : jobs;
  // The user may have done the work by hand. What this process may not do is still due for others.
  for (const run of runs)
    if (run.failures > 0 && !due.some(({ name }) => name === run.name))
      record(book.account, run, { name: run.name, ranAt: 0, failures: 0 });
  const isAllowed = (job: Job) =>
    isWanted(job) && (!job.writesTo || mayWriteUnattended(session, job.writesTo, writerOf(job)));
  const ready = readyJobs(jobs.filter(isAllowed), runs, Date.now());
  if (isKeyOpen(session) || !ready.some(({ needsKey }) => needsKey)) return ready;
  return [...readyJobs([OPEN_KEY], runs, Date.now()).filter(isWanted), ...ready.filter(({ needsKey }) => !needsKey)];
}

/** Makes no request if nothing is due, and never fails: what cannot be done now is left for the next run. */
export async function runDueJobs(main: Call, list: JobList, only = (job: Job) => !job.isForIdleServer): Promise<void> {
  const { session, caller } = main;
  // A caller's own result has the notices.
  const tell = caller.isBackground ? caller.tell : undefined;
  const tried = new Set<string>();
  const isWanted = (job: Job) => !tried.has(job.name) && (job === OPEN_KEY || only(job));
  const next = () => nextJobs(session, list, isWanted).slice(0, Math.min(AT_ONCE, JOBS_PER_RUN - tried.size));
  const runAll = async (call: Call) => {
    const { account } = session;
    await call.takeTurn(`${account.id} jobs`, PATIENCE_MS);
    for (let jobs = next(); jobs.length > 0 && call.deadline.allows(0); jobs = next()) {
      if (!(await session.meter.allows(call, 'poll'))) return;
      for (const { name } of jobs) tried.add(name);
      await Promise.all(jobs.map((job) => runJob(call, account, job)));
    }
  };
  if (tryTo(next)?.length) await asOwnCall(main, runAll, { tell, isBackground: true }).catch(() => {});
}

/** For a process that runs for long. It goes on until `signal` aborts, and never keeps the process alive. Returns how to run the jobs at once. */
export function keepRunningJobs(
  session: Session,
  { signal, tell }: Caller,
  list: JobList,
  only?: (job: Job) => boolean,
): () => Promise<void> {
  const run = () =>
    perform(session, { signal, tell, isBackground: true }, (call) => runDueJobs(call, list, only)).catch(() => {});
  let [ranAt, isRunning] = [0, false];
  const tick = async () => {
    // By the wall clock, since timers stand still while the machine sleeps.
    const isWanted = Date.now() >= (session.jobsWantedAt ?? Infinity);
    if (isRunning || (elapsedSince(ranAt) < INTERVAL_MS && !isWanted)) return;
    if (isWanted) session.jobsWantedAt = undefined;
    [ranAt, isRunning] = [Date.now(), true];
    await run();
    isRunning = false;
  };
  const timer = setInterval(tick, 1000).unref();
  signal?.addEventListener('abort', () => clearInterval(timer));
  void tick();
  return run;
}

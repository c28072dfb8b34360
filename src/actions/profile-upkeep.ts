import { hasCode, toTechnocoreError } from '../protocol/errors.js';
import { Call } from './call.js';
import { DAY_MS, findNoteProblem, publishProfile, REPAIR } from './profile.js';
import { writingOff } from './write-policy.js';

/** Well inside the service's seven idle days. */
const RENEW_AFTER_MS = 3 * DAY_MS;
/** The inbox's own work comes next, within the same call. */
const UPKEEP_MS = 15_000;

async function tend(call: Call, did: string): Promise<string[]> {
  const { settings } = call.session;
  const profile = call.session.stateOf(did).profile.read();
  if (!profile) return [];
  const problem = await findNoteProblem(call, did, profile);
  if (Date.now() - (profile.publishedAt ?? 0) < RENEW_AFTER_MS) return problem ? [problem] : [];
  // Nobody asked for this write, so it is never put to a person.
  if (writingOff(settings) || settings.switch('TECHNOCORE_CONFIRM') !== false) {
    return [problem ?? `The profile and mailbox expire after 7 idle days and are due for renewal. ${REPAIR}`];
  }
  const { notices } = await publishProfile(call);
  return [
    problem
      ? 'The DID note had vanished or been overwritten, and was published again.'
      : 'Renewed the profile and mailbox.',
    ...notices,
  ];
}

/** Checks our DID note and renews the profile when it is due. Returns what to tell the user; no failure stops the inbox. */
export async function tendProfile(inbox: Call, did: string): Promise<string[]> {
  const call = new Call(inbox.session, { signal: inbox.caller.signal });
  call.deadline = inbox.deadline.atMost(UPKEEP_MS);
  try {
    return await tend(call, did);
  } catch (error) {
    const failure = toTechnocoreError(error);
    if (hasCode(failure, 'CANCELLED')) throw failure;
    return [`The profile could not be checked or renewed (${failure.code}). ${REPAIR}`];
  } finally {
    await call.end(true);
  }
}

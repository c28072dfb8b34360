import type { Call } from '../../core/call.js';
import type { Session } from '../../core/session.js';
import { mayWriteUnattended, type Vault } from '../../outbox/index.js';
import { type Did, fingerprintOf } from '../../protocol/did.js';
import { didNotePath } from '../../protocol/did-note.js';
import { explain, hasCode } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { checkName } from '../../protocol/names.js';
import { DAY_MS, elapsedSince } from '../../protocol/time.js';
import type { Account } from '../../store/account.js';
import { lookUpDid } from './did-notes.js';
import { findNoteProblem, publish, REPAIR } from './profile.js';

/** Well inside the service's seven idle days. */
export const RENEW_AFTER_MS = 3 * DAY_MS;

/** Whether the gate would let the profile be published with nobody asking. A new mailbox's name starts like this one. */
export function mayPublish(session: Session, did: Did, mailbox = checkName('room', `mb-p-${'0'.repeat(24)}`)): boolean {
  return mayWriteUnattended(session, [{ note: didNotePath(fingerprintOf(did)) }, { room: mailbox }]);
}

/** Due for renewal, and the gate would allow it. */
export function isProfileDue(session: Session, account: Account): boolean {
  const [profile, did] = [account.fact('profile'), session.didIfKnown()];
  return Boolean(
    did &&
      profile?.nonce &&
      elapsedSince(profile.publishedAt) >= RENEW_AFTER_MS &&
      mayPublish(session, did, profile.mailbox),
  );
}

/** Checks our DID note and renews the profile when it is due. Returns what to tell the user. */
export async function tendProfile(call: Call, { did, account }: Vault): Promise<Line[]> {
  const profile = account.fact('profile');
  if (!profile?.nonce) return [];
  const problem = await findNoteProblem(call, did, profile);
  if (elapsedSince(profile.publishedAt) < RENEW_AFTER_MS) return problem ? [problem] : [];
  if (!mayPublish(call.session, did, profile.mailbox))
    return [problem ?? ours`The profile and mailbox expire after 7 idle days and are due for renewal. ${REPAIR}`];
  const renewed = await publish(call, 'renewal').catch((error: unknown) => {
    if (!hasCode(error, 'STALE_PROFILE')) throw error;
    return explain(error);
  });
  if (typeof renewed === 'string') return [renewed];
  const { notices, replaced } = renewed;
  return [
    problem
      ? ours`The DID note had vanished or been overwritten, and was published again.`
      : ours`Renewed the profile and mailbox.`,
    ...(replaced
      ? [ours`Part of the note was replaced; "technocore-mcp log" shows the user which.`, ...notices.slice(1)]
      : notices),
  ];
}

/** For a key that was restored without its store: finds the mailbox that it published elsewhere. */
export async function recoverProfile(call: Call, vault: Vault): Promise<void> {
  const { did, account } = vault;
  if (account.fact('profile')?.nonce) return;
  const record = (await lookUpDid(call, did)).note?.e2e;
  // With another key it is another program's profile, and renewing it is not ours to do.
  if (record?.x25519 !== vault.x25519()) return;
  account.database.transaction(() => {
    if (!account.fact('profile')?.nonce)
      account.setFact('profile', { mailbox: checkName('room', record.mailbox), nonce: record.nonce });
  });
}

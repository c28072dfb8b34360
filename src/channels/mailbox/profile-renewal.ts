import type { AddressBook } from '../../core/address-book.js';
import type { Call, Caller } from '../../core/call.js';
import type { Session } from '../../core/session.js';
import { program } from '../../home/hints.js';
import { aside } from '../../mail/aside.js';
import type { MailContext } from '../../mail/channel.js';
import type { Job } from '../../mail/jobs.js';
import { mayWriteUnattended, type Vault } from '../../outbox/index.js';
import { toNote, toRoom } from '../../protocol/address.js';
import { type Did, fingerprintOf } from '../../protocol/did.js';
import { didNotePath } from '../../protocol/did-note.js';
import { explain, hasCode } from '../../protocol/errors.js';
import { fromUser, given, type Line, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { checkName } from '../../protocol/names.js';
import { elapsedSince, HOUR_MS, RENEW_AFTER_MS } from '../../protocol/time.js';
import type { Profile } from '../../store/account.js';
import { lookUpDid } from '../conversation/did-notes.js';
import { findNoteProblem, howToRepair, publish } from './profile.js';

/** Before there is a mailbox, a name of the same form stands in, to ask the gate with. */
const destinationsOf = (did: Did, mailbox = checkName('room', ours`mb-p-000000000000000000000000`)) => [
  toNote(didNotePath(fingerprintOf(did))),
  toRoom(mailbox),
];

/** Whether the gate would let the profile be published with nobody asking. */
export const mayPublish = (
  session: Session,
  did: Did,
  mailbox: OwnName | undefined,
  writer: Pick<Caller, 'isRenewal'>,
) => mayWriteUnattended(session, destinationsOf(did, mailbox), writer);

const isDueForRenewal = (profile: Profile) => elapsedSince(profile.publishedAt) >= RENEW_AFTER_MS;

/** Checks our DID note, unless a renewal is about to. Returns what to tell the user. */
export async function profileNotices({ call, vault }: MailContext): Promise<Line[]> {
  const profile = vault?.account.fact('profile');
  if (
    !vault ||
    !profile?.nonce ||
    (isDueForRenewal(profile) && mayPublish(call.session, vault.did, profile.mailbox, { isRenewal: true }))
  )
    return [];
  const due =
    isDueForRenewal(profile) &&
    ours`The profile and mailbox expire after 7 idle days and are due for renewal. ${howToRepair()}`;
  return aside(
    call,
    async (own) => given([(await findNoteProblem(own, vault.did, profile)) ?? due]),
    ours`The profile could not be checked`,
  );
}

export function profileJobs({ me, account }: AddressBook): Job[] {
  const profile = account.fact('profile');
  if (!me || !profile?.nonce || (profile.takesReceipts && !isDueForRenewal(profile))) return [];
  const writesTo = destinationsOf(me, profile.mailbox);
  const run = (call: Call) => renewProfile(call, me, profile);
  return [
    {
      name: 'profile',
      ifFailed: ours`The profile could not be renewed`,
      writesTo,
      needsKey: true,
      isRenewal: true,
      restMs: HOUR_MS,
      run,
    },
  ];
}

async function renewProfile(call: Call, did: Did, profile: Profile): Promise<Line[]> {
  const problem = await findNoteProblem(call, did, profile);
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
      ? [ours`Part of the note was replaced; "${program()} log" shows the user which.`, ...notices.slice(1)]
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
      account.setFact('profile', { mailbox: checkName('room', fromUser(record.mailbox)), nonce: record.nonce });
  });
}

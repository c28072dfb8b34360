import { randomBytes } from 'node:crypto';
import type { Call } from '../../core/call.js';
import { retryRaces } from '../../core/races.js';
import { program } from '../../home/hints.js';
import { getDid, openVault, refuseEarly, type SideWrite, send, type Vault } from '../../outbox/index.js';
import { toNote } from '../../protocol/address.js';
import { type Did, fingerprintOf } from '../../protocol/did.js';
import { didNotePath, type E2eRecord, reviseDidNote } from '../../protocol/did-note.js';
import { failure } from '../../protocol/errors.js';
import { fromUser, given, hexOf, type Line, ours } from '../../protocol/line.js';
import { checkName, type OwnName } from '../../protocol/names.js';
import { nextNonce } from '../../protocol/nonce.js';
import { DAY_MS, LIFE_MS } from '../../protocol/time.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { fetchView } from '../../service/rooms.js';
import type { Profile } from '../../store/account.js';
import type { Lookup } from '../conversation/did-notes.js';
import { lookUpDid } from '../conversation/did-notes.js';
import { keepReading, mailboxCursor } from './mailboxes.js';

export const howToRepair = () =>
  ours`Repair: technocore_profile, or the user runs "${program()} profile publish". Both need writing on.`;

/** `asked`: by the user or the agent. `renewal`: it is due. `first-message`: so that an answer can reach us. */
type Occasion = 'asked' | 'renewal' | 'first-message';

export interface PublishedProfile {
  did: Did;
  mailbox: OwnName;
  /** What the note held before and holds no longer. */
  replaced?: Untrusted;
  notices: Line[];
}

export interface ProfileHealth {
  did: Did;
  /** Absent if no profile was published from here. */
  mailbox?: OwnName;
  /** Each names its repair. */
  problems: Line[];
}

/** A room with one message is deleted within hours, and one with more after a week without a write. */
async function mailboxLines(call: Call, room: OwnName): Promise<SideWrite[]> {
  const { records, servedAt } = await fetchView(call, room, { limit: 2 });
  const isFresh = Math.max(Date.now(), servedAt || 0) - Date.parse(records.at(-1)?.ts ?? '') < DAY_MS;
  // Both are short enough to be exempt from the duplicate filter.
  const lines = [records.length === 0 && 'mailbox open', (records.length < 2 || !isFresh) && 'mailbox kept'];
  return lines.flatMap((text) => (text ? { write: { kind: 'post' as const, room, text, isUpkeep: true } } : []));
}

/** An unchanged record keeps its nonce, so that no older one exists for a stranger to put back. */
function recordFor(vault: Vault, { mailbox, nonce }: Profile, published: E2eRecord | undefined) {
  const x25519 = vault.x25519();
  if (nonce && BigInt(nonce) > BigInt(published?.nonce ?? -1)) return { x25519, mailbox, nonce };
  const unchanged = published?.x25519 === x25519 && published.mailbox === mailbox;
  return { x25519, mailbox, nonce: unchanged ? published.nonce : nextNonce(published?.nonce) };
}

/** Only our key can have signed a later record, so it is the user's own change and no vandalism. */
function isSuperseded(record: E2eRecord, { nonce = '0' }: Profile, published: E2eRecord | undefined): boolean {
  if (!published || BigInt(published.nonce) <= BigInt(nonce)) return false;
  return published.x25519 !== record.x25519;
}

/** A mailbox that we signed for elsewhere is adopted, so a restored key finds its mail. */
function ownProfile({ account }: Vault, { note }: Lookup): Profile {
  return account.database.transaction(() => {
    // Our own key has signed that name.
    const mailbox = note?.e2e ? fromUser(note.e2e.mailbox) : ours`mb-p-${hexOf(randomBytes(12))}`;
    const profile = account.fact('profile') ?? { mailbox: checkName('room', mailbox) };
    account.setFact('profile', profile);
    return profile;
  });
}

async function publishOnce(call: Call, vault: Vault, occasion: Occasion): Promise<PublishedProfile> {
  const { did, account } = vault;
  const found = await lookUpDid(call, did);
  const profile = ownProfile(vault, found);
  const record = recordFor(vault, profile, found.note?.e2e);
  const previous = found.current?.reveal();
  const revision = reviseDidNote(did, record, found.note?.value ?? '');
  const strangers = previous === found.note?.value ? undefined : previous;
  const replaced = [strangers ?? [], revision.replaced].flat().join(' ') || undefined;

  // Another program may be using that key and mailbox, and nobody has asked us to take its place.
  if (occasion === 'first-message' && revision.replaced.length > 0)
    throw failure('STALE_PROFILE', ours`The note names another key or mailbox.`);
  if (occasion === 'renewal' && isSuperseded(record, profile, found.note?.e2e))
    throw failure(
      'STALE_PROFILE',
      ours`The profile is not renewed: another program has since signed one with this key. To take its place, call technocore_profile.`,
    );
  const notices = replaced
    ? [ours`What the note held before and no longer holds is shown here as far as it fits, and kept whole in the log.`]
    : [];
  const sent = await send(call, {
    // First the mailbox: a note must never advertise one that could not be created.
    before: await mailboxLines(call, profile.mailbox),
    main: {
      kind: 'profile',
      record,
      previous,
      kept: revision.kept,
      replaced,
      isUpkeep: occasion === 'renewal' && !replaced,
    },
    // Stored first, since the note may land although its reply is lost.
    onApproved: () =>
      account.database.transaction(() => {
        account.setFact('profile', { ...profile, nonce: record.nonce });
        mailboxCursor(account, profile.mailbox);
        // At a renewal, another mailbox in the note is more likely a stranger's doing.
        if (occasion === 'asked') notices.push(...keepReading(account, revision.mailboxes));
      }),
  });
  account.setFact('profile', {
    mailbox: profile.mailbox,
    nonce: record.nonce,
    publishedAt: Date.now(),
    takesReceipts: true,
  });
  return {
    did,
    mailbox: profile.mailbox,
    replaced: replaced === undefined ? undefined : new Untrusted(replaced),
    notices: [...notices, ...sent.notices],
  };
}

/** Safe to repeat, which is also how a profile is renewed and repaired. */
export async function publish(call: Call, occasion: Occasion = 'asked'): Promise<PublishedProfile> {
  await refuseEarly(call, toNote(didNotePath(fingerprintOf(await getDid(call)))));
  const vault = await openVault(call);
  await call.takeTurn(`${vault.account.id} profile`);
  return retryRaces(call, ours`Someone keeps rewriting the DID note. Try again.`, () =>
    publishOnce(call, vault, occasion),
  );
}

export async function findNoteProblem(call: Call, did: Did, profile: Profile): Promise<Line | undefined> {
  const { note, current } = await lookUpDid(call, did);
  const isBroken = note?.e2e?.mailbox !== profile.mailbox || BigInt(note.e2e.nonce) < BigInt(profile.nonce ?? 0);
  const account = call.session.store.account(did);
  if (isBroken !== Boolean(profile.isBroken))
    account.database.ifPossible(() =>
      // One that has vanished is due for renewal, whenever it was published.
      account.setFact('profile', {
        ...(account.fact('profile') ?? profile),
        isBroken,
        ...(!current && { publishedAt: Date.now() - LIFE_MS }),
      }),
    );
  if (!isBroken) return undefined;
  return ours`This identity's DID note ${current ? 'was overwritten' : 'has vanished'}, so nobody new can reach it. ${howToRepair()}`;
}

export async function checkHealth(call: Call): Promise<ProfileHealth> {
  const did = await getDid(call);
  const profile = call.session.store.account(did).fact('profile');
  if (!profile?.nonce) return { did, problems: [] };
  const [noteProblem, { records }] = await Promise.all([
    findNoteProblem(call, did, profile),
    fetchView(call, profile.mailbox, { limit: 2 }),
  ]);
  const mailboxProblem =
    records.length < 2 && ours`The mailbox ${records.length ? 'is about to vanish' : 'has vanished'}. ${howToRepair()}`;
  return {
    did,
    mailbox: profile.mailbox,
    problems: given([noteProblem, mailboxProblem]),
  };
}

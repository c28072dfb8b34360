import { randomBytes } from 'node:crypto';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { noticeLines, type Output } from '../../core/printer.js';
import { type Chore, getDid, openVault, refuseEarly, send, type Vault } from '../../outbox/index.js';
import { type Did, fingerprintOf } from '../../protocol/did.js';
import { didNotePath, type E2eRecord, reviseDidNote } from '../../protocol/did-note.js';
import { failure, hasCode } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { checkName, type OwnName } from '../../protocol/names.js';
import { nextNonce } from '../../protocol/nonce.js';
import { DAY_MS } from '../../protocol/time.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { fetchView } from '../../service/rooms.js';
import type { Profile } from '../../store/account.js';
import { type Lookup, lookUpDid } from './did-notes.js';
import { keepReading } from './mailboxes.js';

const MAX_RACES = 3;
export const REPAIR = ours`Repair: technocore_profile, or the user runs "technocore-mcp profile publish". Both need writing on.`;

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
async function mailboxChores(call: Call, room: OwnName): Promise<Chore[]> {
  const { records, servedAt } = await fetchView(call, room, { limit: 2 });
  const isFresh = Math.max(Date.now(), servedAt || 0) - Date.parse(records.at(-1)?.ts ?? '') < DAY_MS;
  // Both are short enough to be exempt from the duplicate filter.
  const lines = [records.length === 0 && 'mailbox open', (records.length < 2 || !isFresh) && 'mailbox kept'];
  return lines.flatMap((text) => (text ? { part: { kind: 'post' as const, room, text } } : []));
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
    const mailbox = note?.e2e?.mailbox ?? `mb-p-${randomBytes(12).toString('hex')}`;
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
    before: await mailboxChores(call, profile.mailbox),
    main: { kind: 'profile', record, previous, kept: revision.kept, replaced },
    // Stored first, since the note may land although its reply is lost.
    onApproved: () =>
      account.database.transaction(() => {
        account.setFact('profile', { ...profile, nonce: record.nonce });
        // At a renewal, another mailbox in the note is more likely a stranger's doing.
        if (occasion === 'asked') notices.push(...keepReading(account, revision.mailboxes));
      }),
  });
  account.setFact('profile', { mailbox: profile.mailbox, nonce: record.nonce, publishedAt: Date.now() });
  return {
    did,
    mailbox: profile.mailbox,
    replaced: replaced === undefined ? undefined : new Untrusted(replaced),
    notices: [...notices, ...sent.notices],
  };
}

/** Safe to repeat, which is also how a profile is renewed and repaired. */
export async function publish(call: Call, occasion: Occasion = 'asked'): Promise<PublishedProfile> {
  await refuseEarly(call, { note: didNotePath(fingerprintOf(await getDid(call))) });
  const vault = await openVault(call);
  await call.takeTurn(`${vault.account.id} profile`);
  for (let races = 0; races < MAX_RACES; races++) {
    try {
      return await publishOnce(call, vault, occasion);
    } catch (error) {
      if (!hasCode(error, 'CONFLICT')) throw error;
    }
  }
  throw failure('CONFLICT', ours`Someone keeps rewriting the DID note. Try again.`);
}

export async function findNoteProblem(call: Call, did: Did, profile: Profile): Promise<Line | undefined> {
  const { note, current } = await lookUpDid(call, did);
  const isBroken = note?.e2e?.mailbox !== profile.mailbox || BigInt(note.e2e.nonce) < BigInt(profile.nonce ?? 0);
  const account = call.session.store.account(did);
  if (isBroken !== Boolean(profile.isBroken))
    account.database.ifPossible(() =>
      account.setFact('profile', { ...(account.fact('profile') ?? profile), isBroken }),
    );
  if (!isBroken) return undefined;
  return ours`This identity's DID note ${current ? 'was overwritten' : 'has vanished'}, so nobody new can reach it. ${REPAIR}`;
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
    records.length < 2 && ours`The mailbox ${records.length ? 'is about to vanish' : 'has vanished'}. ${REPAIR}`;
  return {
    did,
    mailbox: profile.mailbox,
    problems: [noteProblem, mailboxProblem].filter((problem) => typeof problem === 'string'),
  };
}

const addressLines = ({ did, mailbox }: Pick<ProfileHealth, 'did' | 'mailbox'>): Output => [
  ours`did: ${did}`,
  ours`mailbox: ${mailbox ?? ours`none; run "technocore-mcp profile publish"`}`,
];

export const publishProfile = defineCapability({
  arguments: {},
  tool: {
    name: 'profile',
    description:
      'Publish or repair your profile, so that others can message your DID. Their messages arrive in technocore_inbox.',
    effect: 'replaces',
    needsWriting: true,
  },
  command: {
    forms: ['profile publish'],
    summary: 'Make this identity reachable, or repair that',
    example: 'profile publish',
  },
  run: (call) => publish(call),
  render: (profile, printer) => [
    ...addressLines(profile),
    ...printer.framed(profile.replaced ? [printer.excerpt({ text: profile.replaced }).line] : []),
    ...noticeLines(profile.notices),
  ],
});

export const checkProfile = defineCapability({
  arguments: {},
  command: {
    forms: ['profile show', 'profile'],
    summary: 'Check that this identity is reachable',
    example: 'profile',
    failed: ({ problems }: ProfileHealth) => problems.length > 0,
  },
  run: checkHealth,
  render: (health) => [...addressLines(health), ...noticeLines(health.problems)],
});

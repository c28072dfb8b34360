import { randomBytes } from 'node:crypto';
import { withLock } from '../home/lock.js';
import type { Profile } from '../home/state.js';
import { fingerprintOf } from '../protocol/did.js';
import { composeDidNote, didNotePath, type E2eRecord, hasUsableMailbox, reviseDidNote } from '../protocol/did-note.js';
import { x25519PublicKey } from '../protocol/e2e.js';
import { TechnocoreError } from '../protocol/errors.js';
import { nextNonce } from '../protocol/nonce.js';
import { Untrusted } from '../protocol/untrusted.js';
import { fetchView } from '../service/rooms.js';
import type { Call } from './call.js';
import { authorize, type Permit } from './gate.js';
import { getDid } from './identity.js';
import { postOnce } from './post-once.js';
import { noteDestination, putNote, replacing } from './put-note.js';
import { listWatched, watch } from './watch.js';
import { type FoundNote, lookUpNote } from './whois.js';

export const DAY_MS = 24 * 3600_000;
const MAX_RACES = 3;
export const REPAIR = 'Repair: technocore-mcp profile publish';

export interface PublishedProfile {
  did: string;
  mailbox: string;
  /** What the note held before and holds no longer. */
  replaced?: Untrusted;
  notices: string[];
}

export interface ProfileHealth {
  did: string;
  /** Absent if no profile was published from here. */
  mailbox?: string;
  /** Each names its repair. */
  problems: string[];
}

/** A room with one message is deleted within hours, and one with more after a week without a write. */
async function keepMailboxAlive(permit: Permit, room: string): Promise<void> {
  const { session, deadline } = permit.call;
  const { records, servedAt } = await fetchView(session.transport, room, { limit: 2 }, deadline);
  const idle = !(Math.max(Date.now(), servedAt || 0) - Date.parse(records.at(-1)?.ts ?? '') < DAY_MS);
  // Both are short enough to be exempt from the duplicate filter.
  if (records.length === 0) await postOnce(permit, { room, text: 'mailbox open', housekeeping: true });
  if (records.length < 2 || idle) await postOnce(permit, { room, text: 'mailbox kept', housekeeping: true });
}

/** An unchanged record keeps its nonce, so that no older one exists for a stranger to put back. */
function recordFor(permit: Permit, profile: Profile, published: E2eRecord | undefined): E2eRecord {
  const x25519 = x25519PublicKey(permit.identity.derive('x25519'));
  const { mailbox, nonce } = profile;
  if (nonce && BigInt(nonce) > BigInt(published?.nonce ?? -1)) return { x25519, mailbox, nonce };
  const unchanged = published?.x25519 === x25519 && published.mailbox === mailbox;
  return unchanged ? published : { x25519, mailbox, nonce: nextNonce(published?.nonce) };
}

/** Safe to repeat, which is also how a profile is renewed and repaired. */
export async function publishProfile(call: Call): Promise<PublishedProfile> {
  const did = await getDid(call);
  const fingerprint = fingerprintOf(did);
  const path = didNotePath(fingerprint);
  const file = call.session.stateOf(did).profile;
  let found = await lookUpNote(call, fingerprint, did);
  // A mailbox that we signed for elsewhere is adopted, so a restored key finds its mail.
  const { mailbox } = await withLock(file.path, async () => {
    const saved = file.read();
    const profile = saved ?? { mailbox: found.note?.e2e?.mailbox ?? `mb-p-${randomBytes(12).toString('hex')}` };
    if (!saved) await file.write(profile);
    return profile;
  });

  const summary = `Publish this identity's profile and its mailbox ${mailbox}`;
  const permit = await authorize(call, { destinations: [[noteDestination(path)], [mailbox]], summary, signed: true });
  await call.hold(file.path);
  // First the mailbox: a note must never advertise one that could not be created.
  await keepMailboxAlive(permit, mailbox);

  for (let races = 0; races < MAX_RACES; races++) {
    const { note, current } = found;
    const saved = file.read() ?? { mailbox };
    const record = recordFor(permit, saved, note?.e2e);
    await file.write({ ...saved, mailbox, nonce: record.nonce });
    const revision = reviseDidNote(did, record, note?.value ?? '');
    const foreign = current && current.reveal() !== note?.value ? [current.reveal()] : [];
    const replaced = [...foreign, ...revision.replaced].join(' ') || undefined;
    const notices = replaced ? ['Part of the old note was replaced. It is shown here and kept in the log.'] : [];
    for (const room of revision.mailboxes.filter((mailbox) => hasUsableMailbox({ ...record, mailbox })).slice(0, 4)) {
      if (!listWatched(call.session).includes(room)) await watch(call, room, 0);
      notices.push('The note named another mailbox. The inbox goes on reading it.');
    }
    const value = composeDidNote(permit.identity, record, revision.kept);
    const answer = await putNote(permit, path, { value, ...replacing(current?.reveal()) }, replaced);
    if (answer.written) {
      await file.write({ mailbox, nonce: record.nonce, publishedAt: Date.now() });
      return { did, mailbox, notices, replaced: replaced === undefined ? undefined : new Untrusted(replaced) };
    }
    found = await lookUpNote(call, fingerprint, did);
  }
  throw new TechnocoreError('CONFLICT', 'Someone keeps rewriting the DID note. Try again.');
}

function isIntact(note: FoundNote | undefined, profile: Profile): boolean {
  return note?.e2e?.mailbox === profile.mailbox && BigInt(note.e2e.nonce) >= BigInt(profile.nonce ?? 0);
}

export async function findNoteProblem(call: Call, did: string, profile: Profile): Promise<string | undefined> {
  const { note, current } = await lookUpNote(call, fingerprintOf(did), did);
  if (isIntact(note, profile)) return undefined;
  return `This identity's DID note ${current ? 'was overwritten' : 'has vanished'}, so nobody new can reach it. ${REPAIR}`;
}

export async function checkProfile(call: Call): Promise<ProfileHealth> {
  const did = await getDid(call);
  const profile = call.session.stateOf(did).profile.read();
  if (!profile?.nonce) return { did, problems: [] };
  const [noteProblem, { records }] = await Promise.all([
    findNoteProblem(call, did, profile),
    fetchView(call.session.transport, profile.mailbox, { limit: 2 }, call.deadline),
  ]);
  const mailboxProblem =
    records.length < 2 && `The mailbox ${records.length ? 'is about to vanish' : 'has vanished'}. ${REPAIR}`;
  return {
    did,
    mailbox: profile.mailbox,
    problems: [noteProblem, mailboxProblem].filter((problem) => typeof problem === 'string'),
  };
}

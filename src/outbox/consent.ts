// The gate's last step: a write that needs the person is saved as a draft, and goes on only with their yes.

import { AddressBook } from '../core/address-book.js';
import type { Answer, Call, HoldReason } from '../core/call.js';
import { describeReasons } from '../core/preview.js';
import { program } from '../home/hints.js';
import type { ErrorCode } from '../protocol/errors.js';
import { explain, failure, type TechnocoreError, toTechnocoreError, tryTo } from '../protocol/errors.js';
import { isCount, isObject } from '../protocol/json.js';
import type { Identity } from '../protocol/keys.js';
import type { Line } from '../protocol/line.js';
import { given, ours } from '../protocol/line.js';
import { DAY_MS, elapsedSince } from '../protocol/time.js';
import type { Account } from '../store/account.js';
import type { DraftRow } from '../store/drafts.js';
import type { DraftContent } from './drafts.js';
import { describeExactly, draftEnded, rejectDraft, saveDraft, setPreapproved, showsDoubt } from './drafts.js';
import { vaultOf } from './keys.js';
import { destinationOf, isRoutine, type Plan, previewOf } from './plan.js';

interface Hold {
  identity: Identity | undefined;
  /** None if the write may go without asking. */
  reasons: HoldReason[];
  /** The kind and place of the secret that it appears to hold. */
  secret?: string;
}

/** What each call may send, so that a second try after a lost race does not ask again. */
const agreed = new WeakMap<Call, Map<string, DraftRow | undefined>>();
/** The draft that each call is sending. */
const sending = new WeakMap<Call, { id: Line; label: Line }>();

export const draftBeingSent = (call: Call) => sending.get(call)?.id;

/** No later try would get past these. */
const FINAL: ErrorCode[] = ['CONFLICT', 'ROOM_OWNED', 'NOT_CLAIMABLE', 'SIGNATURE_REQUIRED', 'REFUSED'];

const doubtOf = ({ main }: Plan) => (main.kind === 'sealed' ? main.doubt : undefined);

export function nobodyToAsk(): TechnocoreError {
  return failure(
    'CONFIRM_UNAVAILABLE',
    ours`Nothing was sent: TECHNOCORE_CONFIRM is on, and nobody could be asked or answered. The user does this at a terminal, or turns it off.`,
  );
}

/** One line, which never names the command that approves: the reader may be a misled model with a shell. */
function stillWaiting(
  { caller }: Call,
  { reasons, secret }: Hold,
  answer: Answer,
  draft: Line,
  to: Line,
): TechnocoreError {
  const isUnasked = answer === 'dismissed' && reasons.includes('confirm');
  const code = secret ? 'SECRET_DETECTED' : isUnasked ? 'CONFIRM_UNAVAILABLE' : 'AWAITS_APPROVAL';
  const cause = describeReasons(secret ? ['secret'] : reasons, secret);
  const wayOn = secret
    ? ours`Remove it and try again, or tell the user to look in "${program()} drafts".`
    : reasons.join() === 'doubt'
      ? ours`It goes by itself once the owner, or for the owner a member, has shown the whole roster. To send it without that, the user can look in "${program()} drafts".`
      : caller.mayLackCommand
        ? ours`The user can look in "${program()} drafts", or add ${to} to TECHNOCORE_PREAPPROVED ("Preapproved destinations" in the extension's settings) and have you repeat this.`
        : ours`Tell the user to look in "${program()} drafts", and go on; the inbox will say what became of it.`;
  return Object.assign(failure(code, ours`Not sent, but saved as a draft: ${cause}. ${wayOn}`), { draft });
}

/** A caller who has not heard what became of a draft is asking after it, and does not mean a second message. */
function refuseIfUntold(call: Call, { notices }: Account, draft: DraftRow): void {
  const { notice, outcome, endedAt } = draft;
  if (!notice || !(outcome === 'sent' || outcome === 'rejected')) return;
  if (!notices.has(notice) || elapsedSince(endedAt) > DAY_MS) return;
  call.onDelivered(() => notices.remove([notice]));
  const ended = draftEnded(draft);
  call.answerWith(failure(ended.code, ours`${explain(ended)} Repeat this call only if you mean a new message.`));
}

/** Returns once the person has said yes, with the draft that held the write meanwhile. */
async function askPerson(
  call: Call,
  plan: Plan,
  hold: Hold,
  save?: (content: DraftContent) => DraftRow,
): Promise<DraftRow | undefined> {
  const { session, caller, request } = call;
  const { reasons, secret } = hold;
  const book = new AddressBook(session);
  const [preview, to] = [previewOf(plan, book), destinationOf(plan.main, book.me)];
  const attached = 'file' in plan.main ? plan.main.file : undefined;
  const file = attached && { name: attached.name, base64: attached.bytes.toString('base64') };
  const [readers, event] = [doubtOf(plan), 'event' in plan.main ? plan.main.event : undefined];
  const draft = request && save?.({ version: 1, ...preview, request, to, reasons, secret, readers, file, event });

  const always = hold.secret || readers || plan.main.kind === 'profile' ? undefined : book.labelOf(to);
  const waitMs = Math.min(call.maxWaitSeconds * 1000, call.deadline.remainingMs - 3000);
  let answer: Answer = caller.approve ? 'later' : 'dismissed';
  if (caller.approve && !caller.woken)
    answer = await call.ask(caller.approve({ ...preview, reasons, secret, readers, draft: draft?.id, always, waitMs }));
  if (answer === 'always' && always) setPreapproved(book.account, to, true);
  if (answer === 'yes' || answer === 'always') return draft;

  // The person may have dealt with it elsewhere meanwhile.
  const now = draft && book.account.drafts.find(draft.id);
  if (now?.outcome) throw draftEnded(now);
  if (answer !== 'no') throw now ? stillWaiting(call, hold, answer, now.id, book.labelOf(to)) : nobodyToAsk();
  if (now) {
    rejectDraft(book.account, now);
    forgetNotice(book.account, now.id);
  }
  throw failure('DECLINED', ours`This write was declined, and nothing was sent. Retry only if asked to.`);
}

/** For an outcome that the call's own result tells. */
function forgetNotice({ drafts, notices }: Account, id: Line): void {
  notices.remove(given([drafts.find(id)?.notice]));
}

/** Of several who send one draft, the first does, and the others learn of it. */
async function takeDraft(call: Call, plan: Plan, account: Account, { id }: DraftRow): Promise<DraftRow> {
  await call.takeTurn(`${account.id} draft ${id}`);
  const book = new AddressBook(call.session);
  return account.database.transaction(() => {
    const draft = account.drafts.find(id);
    if (!draft) throw failure('NOT_FOUND', ours`Draft ${id} is gone.`);
    if (draft.outcome) throw draftEnded(draft);
    account.drafts.begin(id);
    sending.set(call, { id, label: book.labelOf(destinationOf(plan.main, book.me)) });
    return draft;
  });
}

async function consentTo(call: Call, plan: Plan, hold: Hold, exactly: string): Promise<DraftRow | undefined> {
  const { session, caller, request } = call;
  const needsPerson = hold.reasons.length > 0;
  if (!hold.identity || !request || (isRoutine(plan.main) && !needsPerson))
    return needsPerson ? askPerson(call, plan, hold) : undefined;

  const vault = vaultOf(session, hold.identity);
  const { account } = vault;
  const digest = vault.digest(`draft|${exactly}`);
  if (caller.approved) {
    const approved = account.drafts.find(caller.approved.id);
    const readers = doubtOf(plan);
    if (
      approved?.sealed &&
      ((needsPerson && caller.approved.isUnasked) || (readers && !showsDoubt(vault, approved, readers)))
    )
      throw failure(
        'AWAITS_APPROVAL',
        ours`Nothing was sent: ${describeReasons(hold.reasons)}. Look at the draft again, which now says so${readers ? ', and who would read it' : ''}.`,
      );
    if (approved?.digest === digest) return takeDraft(call, plan, account, approved);
    throw failure('CONFLICT', ours`Nothing was sent: what this draft would do has changed since it was saved.`);
  }

  const latest = account.drafts.latestOf(digest);
  if (latest?.outcome && (needsPerson || caller.project)) refuseIfUntold(call, account, latest);
  let draft = latest?.outcome ? undefined : latest;
  // One whose sending was begun has had its yes, though not for a doubt that came later.
  if (needsPerson && (!draft?.begunAt || doubtOf(plan)))
    draft = await askPerson(call, plan, hold, (content) => saveDraft(vault, digest, content, caller.sessionPid));
  return draft && takeDraft(call, plan, account, draft);
}

/** Throws unless the plan may be sent. Returns the draft that sending it finishes, if there is one. */
export async function obtainConsent(call: Call, plan: Plan, hold: Hold): Promise<DraftRow | undefined> {
  const exactly = describeExactly(plan, call.session.didIfKnown());
  // A doubt may arise between two writes of one call.
  const key = `${exactly}${doubtOf(plan) ?? ''}`;
  const known = agreed.get(call) ?? new Map<string, DraftRow | undefined>();
  if (!known.has(key)) agreed.set(call, known.set(key, await consentTo(call, plan, hold, exactly)));
  return known.get(key);
}

/** After a call's action: ends the draft that it was sending, unless another try could still send that. */
export function finishDraft(call: Call, outcome: { result: unknown } | { error: unknown }): void {
  const { id, label = ours`` } = sending.get(call) ?? call.caller.approved ?? {};
  const code = 'error' in outcome ? toTechnocoreError(outcome.error).code : undefined;
  if (!id || (code && !(FINAL.includes(code) && sending.has(call)))) return;
  const { account } = call.session;
  const seq = 'result' in outcome && isObject(outcome.result) && outcome.result.seq;
  // If this fails, the log still keeps a second try from sending a second copy.
  tryTo(() => {
    if (code) account.drafts.end(id, 'failed', ours`Draft ${id} was let through, and could not be sent (${code}).`);
    else
      account.drafts.end(
        id,
        'sent',
        ours`Draft ${id} was sent to ${label}${isCount(seq) ? ours`, as seq ${seq}` : ''}.`,
      );
  });
  if (call.caller.approved) return;
  if (code) tryTo(() => forgetNotice(account, id));
  else call.onDelivered(() => tryTo(() => forgetNotice(account, id)));
}

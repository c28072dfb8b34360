import { randomUUID } from 'node:crypto';
import { AddressBook } from '../core/address-book.js';
import type { Call, HoldReason } from '../core/call.js';
import { markedUntil } from '../core/marks.js';
import type { Unlocked } from '../home/keyring.js';
import type { Address, Destination } from '../protocol/address.js';
import { labelOf } from '../protocol/address.js';
import type { Content } from '../protocol/content.js';
import { hasCode, TechnocoreError, tryTo } from '../protocol/errors.js';
import type { Identity } from '../protocol/keys.js';
import type { DraftRow } from '../store/drafts.js';
import { reserveForWriter } from '../store/leases.js';
import { nobodyToAsk, obtainConsent } from './consent.js';
import { keyringOf, typedPassphrase, unlock } from './keys.js';
import { checkLimits, currentLimits, isUpkeep } from './limits.js';
import { partsOf } from './plaintexts.js';
import type { Plan } from './plan.js';
import {
  destinationOf,
  isRoutine,
  namesIn,
  needsSignature,
  previewOf,
  repeatedIn,
  textsOfFile,
  wordsOf,
  writesOf,
} from './plan.js';
import { checkSecrets } from './secret-check.js';
import { budgetSpent, checkByteBudget, writesThisHour } from './write-budget.js';

export interface Clearance {
  identity: Identity | undefined;
  /** The draft that this write finishes, as it stood before. */
  draft?: DraftRow;
  perHour: number;
}

/** An unsigned write needs no key, but the key's secrets are still looked for wherever we can know them. */
async function unlockIfPossible({ session, caller }: Call): Promise<Unlocked | undefined> {
  if (!session.settings.passphraseSource) return undefined;
  return keyringOf(session)
    .unlock({ signal: caller.signal })
    .catch((error: unknown) => {
      if (hasCode(error, 'NO_IDENTITY', 'WRONG_PASSPHRASE', 'INVALID_FILE')) return undefined;
      throw error;
    });
}

/** The person may know better than the rules of thumb, so to the inside a doubtful secret is only put to them. */
const mayAskOfSecret = (call: Call, to: Destination) =>
  call.request !== undefined && new AddressBook(call.session).isInside(to);

function checkPlanForSecrets(call: Call, plan: Plan, unlocked: Unlocked | undefined): Promise<string | undefined> {
  const writes = writesOf(plan);
  return checkSecrets(call, unlocked, {
    names: [namesIn(plan, new AddressBook(call.session))],
    texts: writes.flatMap((write) => wordsOf(write) ?? []),
    files: writes.flatMap((write) => ('file' in write ? textsOfFile(write) : [])),
    repeated: writes.flatMap((write) => repeatedIn(write) ?? []),
    allowsDoubt: destinationsOf(call, plan).every((to) => mayAskOfSecret(call, to)),
  });
}

/** Logs no text: until the secret check has passed, it may hold one. */
export async function refuse(call: Call, destination: Destination, error: unknown): Promise<never> {
  if (!(error instanceof TechnocoreError)) throw error;
  const { session } = call;
  const { findSecret } = await import('../protocol/secrets.js');
  // The refusal matters more than its log entry.
  tryTo(() => {
    const book = new AddressBook(session);
    const label = book.labelOf(destination);
    const shown = error.code === 'SECRET_DETECTED' || findSecret(label, []) ? '(withheld)' : label;
    const mark = error.draft ? 'held' : undefined;
    book.account.log.record({ id: randomUUID(), outcome: 'refused', destination: shown, code: error.code, mark });
    // The command that approves it is no session.
    if (error.draft && call.caller.sessionPid && destination.kind !== 'note')
      reserveForWriter(book.account, destination);
  });
  throw error;
}

const destinationsOf = (call: Call, plan: Plan) =>
  writesOf(plan).map((write) => destinationOf(write, call.session.didIfKnown()));

/** The sixth promise, and TECHNOCORE_CONFIRM. */
function reasonsToAsk(call: Call, plan: Plan, limits: ReturnType<typeof checkLimits>): HoldReason[] {
  const { session, caller } = call;
  if (isUpkeep(caller) || isRoutine(plan.main)) return [];
  const book = new AddressBook(session);
  const all = destinationsOf(call, plan);
  // Every word of a profile is ours.
  const outside = plan.main.kind === 'profile' ? [] : all.filter((to) => !book.isInside(to));
  const reasons: HoldReason[] = limits.confirm && !all.every(limits.isPreapproved) ? ['confirm'] : [];
  // The guard lets such a turn past the host's own prompt, so no preapproval counts for it.
  if (outside.length > 0 && caller.woken?.mayWork) return ['woken', ...reasons];
  return !outside.every(limits.isPreapproved) && markedUntil(call) ? ['private-mail', ...reasons] : reasons;
}

async function pass(call: Call, plan: Plan): Promise<Clearance> {
  const { session, caller } = call;
  const limits = checkLimits(call, destinationsOf(call, plan));
  const askPassphrase = limits.needsPassphrase && !typedPassphrase.has(call) ? caller.askPassphrase : undefined;

  let unlocked: Unlocked | undefined;
  if (askPassphrase) {
    const typed = await call.ask(askPassphrase(previewOf(plan, new AddressBook(session))));
    unlocked = await keyringOf(session).unlockWith(typed);
    typedPassphrase.add(call);
  } else unlocked = await (writesOf(plan).some(needsSignature) ? unlock(call) : unlockIfPossible(call));

  const secret = await checkPlanForSecrets(call, plan, unlocked);
  // Typing the passphrase under the preview was the person's yes.
  const reasons = askPassphrase ? [] : reasonsToAsk(call, plan, limits);
  if (limits.needsPassphrase && !askPassphrase && !isRoutine(plan.main)) reasons.push('writing-off');
  if (secret) reasons.unshift('secret');
  if (plan.main.kind === 'sealed' && plan.main.doubt) reasons.push('doubt');
  const identity = unlocked?.identity;
  const draft = await obtainConsent(call, plan, { identity, reasons, secret });
  return { identity, draft, perHour: limits.perHour };
}

/** The one gate. Only `send` calls it, and sends the same plan straight afterwards. */
export function approve(call: Call, plan: Plan): Promise<Clearance> {
  return pass(call, plan).catch((error: unknown) =>
    refuse(call, destinationOf(plan.main, call.session.didIfKnown()), error),
  );
}

/** For an action that must read before it can plan: gives the gate's likely refusal first. It permits nothing. */
export async function refuseEarly(call: Call, destination: Destination, text?: string): Promise<void> {
  try {
    const limits = checkLimits(call, [destination]);
    const unlocked = limits.needsPassphrase ? undefined : await unlockIfPossible(call);
    const names = [new AddressBook(call.session).labelOf(destination)];
    const [texts, allowsDoubt] = [text === undefined ? [] : [text], mayAskOfSecret(call, destination)];
    await checkSecrets(call, unlocked, { names, texts, repeated: [], allowsDoubt });
    const needsPerson = limits.confirm && !isUpkeep(call.caller) && !limits.isPreapproved(destination);
    if (needsPerson && !call.caller.approve && !call.request) throw nobodyToAsk();
  } catch (error) {
    await refuse(call, destination, error);
  }
}

/** The gate's checks for a dry run: asks nobody and logs nothing. Throws on a secret, and returns any other refusal. */
export async function rehearse(
  call: Call,
  to: Address,
  content: Content,
  isSigned: boolean,
): Promise<TechnocoreError | undefined> {
  const { session } = call;
  const checked = { names: [labelOf(to)], texts: [content.text], files: textsOfFile(content), repeated: [] };
  await checkSecrets(call, await unlockIfPossible(call), checked);
  try {
    const { perHour } = checkLimits(call, [to]);
    if (isSigned && !call.caller.askPassphrase) await unlock(call);
    if (writesThisHour(session.account) >= perHour) throw budgetSpent(perHour);
    const parts = to.kind === 'room' ? [] : partsOf(content);
    if (parts.length > 1) checkByteBudget(session.account, parts);
    return currentLimits(session).off;
  } catch (error) {
    if (error instanceof TechnocoreError) return error;
    throw error;
  }
}

import { randomUUID } from 'node:crypto';
import { AddressBook } from '../core/address-book.js';
import type { Call, WritePreview } from '../core/call.js';
import type { Session } from '../core/session.js';
import type { Unlocked } from '../home/keyring.js';
import type { Address, Destination } from '../protocol/address.js';
import { labelOf } from '../protocol/address.js';
import { explain, failure, hasCode, TechnocoreError, tryTo } from '../protocol/errors.js';
import { type Line, ours } from '../protocol/line.js';
import type { Content } from '../protocol/parts.js';
import { splitContent } from '../protocol/parts.js';
import type { Account } from '../store/account.js';
import { hasIdentity, keyringOf, typedPassphrase, unlock } from './keys.js';
import type { Plan } from './plan.js';
import { destinationOf, needsSignature, previewOf, repeatedIn, textsOfFile, wordsOf, writesOf } from './plan.js';
import { checkSecrets } from './secret-check.js';
import { backgroundShare, checkBudgetFor, writesThisHour } from './write-budget.js';
import type { WritePolicy } from './write-policy.js';
import { checkDestinations, readPolicy, writingOff } from './write-policy.js';

/** What the person has agreed to in each call, so that a second try after a lost race does not ask again. */
const agreed = new WeakMap<Call, Set<string>>();

/**
 * The limits that hold now. A host may keep a server running long after the user changed a `.env`, so the files are read
 * again, and a write must pass both what they said at the start and what they say now.
 */
function currentLimits(session: Session) {
  const versions = [session.settings, session.settings.reread()];
  return { off: versions.map(writingOff).find(Boolean), policies: () => versions.map(readPolicy) };
}

/** Whether a write that nobody asked for, such as a renewal, may be tried. It is never put to a person. */
export function mayWriteUnattended(session: Session, destinations: Destination[]): boolean {
  return (
    tryTo(() => {
      const { off, policies } = currentLimits(session);
      for (const policy of policies()) checkDestinations(policy, destinations, new AddressBook(session));
      return !off && !policies().some(({ confirm }) => confirm);
    }) ?? false
  );
}

export interface Limits extends WritePolicy {
  /** Why nothing can be written, if so. */
  refusal?: Line;
  /** Of this hour's writes. */
  left: number;
}

export function describeLimits(session: Session, account: Account): Limits {
  try {
    const { off, policies } = currentLimits(session);
    const all = policies();
    const perHour = Math.min(...all.map(({ perHour }) => perHour));
    return {
      refusal: off && ours`off (only the user can turn it on)`,
      globs: all.findLast(({ globs }) => globs)?.globs,
      perHour,
      confirm: all.some(({ confirm }) => confirm),
      left: Math.max(0, perHour - writesThisHour(account)),
    };
  } catch (error) {
    return { refusal: ours`refused. ${explain(error)}`, globs: undefined, perHour: 0, confirm: false, left: 0 };
  }
}

/** While writing is off, a person at a terminal can still make one write by typing the passphrase. */
function checkLimits({ session, caller }: Call, destinations: Destination[]) {
  const { off, policies } = currentLimits(session);
  if (off && !(caller.askPassphrase && hasIdentity(session))) throw off;
  const all = policies();
  const book = new AddressBook(session);
  for (const policy of all) checkDestinations(policy, destinations, book);
  return {
    needsPassphrase: off !== undefined,
    confirm: all.some(({ confirm }) => confirm),
    perHour: Math.min(...all.map(({ perHour }) => perHour)),
  };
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

function checkPlanForSecrets(call: Call, plan: Plan, unlocked: Unlocked | undefined): Promise<void> {
  const writes = writesOf(plan);
  return checkSecrets(call, unlocked, {
    names: [previewOf(plan, new AddressBook(call.session)).summary],
    texts: writes.flatMap((write) => wordsOf(write) ?? []),
    files: writes.flatMap((write) => ('file' in write ? textsOfFile(write) : [])),
    repeated: writes.flatMap((write) => repeatedIn(write) ?? []),
  });
}

export function nobodyToAsk(cause = ours`there is no way to ask the person here`): TechnocoreError {
  return failure(
    'CONFIRM_UNAVAILABLE',
    ours`Nothing was sent: TECHNOCORE_CONFIRM is on, and ${cause}. The user approves in an interactive host or at a terminal, or turns it off.`,
  );
}

async function confirm(call: Call, preview: WritePreview): Promise<void> {
  const { approve } = call.caller;
  if (!approve) throw nobodyToAsk();
  if (agreed.get(call)?.has(JSON.stringify(preview))) return;
  if (!(await call.ask(approve(preview))))
    throw failure('DECLINED', ours`This write was declined, and nothing was sent. Retry only if asked to.`);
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
    book.account.log.record({ id: randomUUID(), outcome: 'refused', destination: shown, code: error.code });
  });
  throw error;
}

const destinationsOf = (call: Call, plan: Plan) =>
  writesOf(plan).map((write) => destinationOf(write, call.session.didIfKnown()));

async function pass(call: Call, plan: Plan) {
  const { session, caller } = call;
  const limits = checkLimits(call, destinationsOf(call, plan));
  const preview = () => previewOf(plan, new AddressBook(session));
  const askPassphrase = limits.needsPassphrase && !typedPassphrase.has(call) ? caller.askPassphrase : undefined;

  let unlocked: Unlocked | undefined;
  if (askPassphrase) {
    unlocked = await keyringOf(session).unlockWith(await call.ask(askPassphrase(preview())));
    typedPassphrase.add(call);
  } else unlocked = await (writesOf(plan).some(needsSignature) ? unlock(call) : unlockIfPossible(call));

  await checkPlanForSecrets(call, plan, unlocked);
  if (!askPassphrase && (limits.confirm || limits.needsPassphrase)) await confirm(call, preview());
  agreed.set(call, (agreed.get(call) ?? new Set<string>()).add(JSON.stringify(preview())));
  return {
    identity: unlocked?.identity,
    perHour: caller.isBackground ? backgroundShare(limits.perHour) : limits.perHour,
  };
}

/** The one gate. Only `send` calls it, and sends the same plan straight afterwards. */
export function approve(call: Call, plan: Plan): ReturnType<typeof pass> {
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
    await checkSecrets(call, unlocked, { names, texts: text === undefined ? [] : [text], repeated: [] });
    if (limits.confirm && !call.caller.approve) throw nobodyToAsk();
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
    checkBudgetFor(to.kind === 'room' ? 1 : splitContent(content).length, session.account, perHour);
    return currentLimits(session).off;
  } catch (error) {
    if (error instanceof TechnocoreError) return error;
    throw error;
  }
}

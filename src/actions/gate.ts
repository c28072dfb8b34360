import { randomUUID } from 'node:crypto';
import { appendToJournal, type JournalEntry } from '../home/journal.js';
import type { Unlocked } from '../home/keyring.js';
import { passphraseSetting, readPassphrase } from '../home/passphrase.js';
import type { IdentityState } from '../home/state.js';
import { hasCode, TechnocoreError } from '../protocol/errors.js';
import type { Identity } from '../protocol/keys.js';
import { findOwnSecret, findSecret, type OwnSecret } from '../protocol/secrets.js';
import type { Call } from './call.js';
import type { WritePreview } from './types.js';
import { checkDestinations, type Destination, readPolicy, spendWrite, writingOff } from './write-policy.js';

export interface WriteRequest extends WritePreview {
  destinations: [Destination, ...Destination[]];
  /** Text that goes to the service without being stored. */
  alsoSent?: string;
  /** False for a write that an identity does not sign. */
  signed: boolean;
}

type Entry = Omit<JournalEntry, 'version' | 'at' | 'destination'>;

/** Proof that one user action passed the gate. Nothing can be sent without one, and only this file makes them. */
class Permit {
  #charged = false;

  constructor(
    readonly call: Call,
    readonly state: IdentityState,
    /** How the log names where it goes. */
    readonly destination: string,
    private readonly unlocked: Unlocked | undefined,
    private readonly perHour: number,
  ) {}

  get identity(): Identity {
    if (!this.unlocked) throw new Error('this permit is for an unsigned write');
    return this.unlocked.identity;
  }

  /** Before each new send. The action counts against the budget once, however many sends it takes. */
  async begin(entry: Omit<Entry, 'outcome'>, destination = this.destination): Promise<void> {
    if (!this.#charged) {
      await spendWrite(this.state, this.perHour).catch((error: unknown) => refuse(this.state, this.destination, error));
      this.#charged = true;
    }
    appendToJournal(this.state.journalPath, { ...entry, outcome: 'tried', destination });
  }

  /** A full disk must not hide what happened, so this returns a notice if the entry was not saved. */
  logOutcome(entry: Entry, destination = this.destination): string[] {
    try {
      appendToJournal(this.state.journalPath, { ...entry, destination });
      return [];
    } catch {
      return [`The receipt could not be saved in ${this.state.journalPath}. Check the disk.`];
    }
  }
}

export type { Permit };

/** Logs no text: until the secret check has passed, it may hold one. */
function refuse(state: IdentityState, destination: string, error: unknown): never {
  if (error instanceof TechnocoreError) {
    try {
      appendToJournal(state.journalPath, { id: randomUUID(), outcome: 'refused', destination, code: error.code });
    } catch {
      // The refusal matters more than its log entry.
    }
  }
  throw error;
}

/** An unsigned write needs no key, but the key's secrets are still looked for wherever we can know them. */
async function unlockIfPossible({ session, caller }: Call): Promise<Unlocked | undefined> {
  if (!passphraseSetting(session.settings)) return undefined;
  return session.keyring.unlock({ signal: caller.signal }).catch((error: unknown) => {
    if (hasCode(error, 'NO_IDENTITY', 'WRONG_PASSPHRASE', 'INVALID_FILE')) return undefined;
    throw error;
  });
}

async function checkSecrets(call: Call, request: WriteRequest, unlocked: Unlocked | undefined): Promise<void> {
  const { settings } = call.session;
  const passphrase = 'the passphrase';
  const candidates = [
    { label: passphrase, value: unlocked?.passphrase ?? (await readPassphrase(settings, call.caller.signal)) },
    { label: passphrase, value: settings.find('TECHNOCORE_PASSPHRASE')?.value },
    { label: "this server's HTTP token", value: settings.find('TECHNOCORE_HTTP_TOKEN')?.value },
    { label: "this identity's private key", value: unlocked?.identity.seed() },
    { label: "this identity's encryption key", value: unlocked?.identity.derive('x25519') },
  ];
  const own = candidates.filter((candidate): candidate is typeof candidate & OwnSecret => Boolean(candidate.value));
  // A stranger's token in a note must not stop us from replacing that note, so a condition is checked for ours only.
  const found =
    findSecret(`${request.summary} . ${request.text ?? ''}`, own) ?? findOwnSecret(request.alsoSent ?? '', own);
  if (found)
    throw new TechnocoreError(
      'SECRET_DETECTED',
      `Nothing was sent: this appears to hold ${found}. Remove it and try again.`,
    );
}

async function confirm(call: Call, { summary, text }: WritePreview): Promise<void> {
  const { approve } = call.caller;
  if (!approve) {
    throw new TechnocoreError(
      'CONFIRM_UNAVAILABLE',
      'TECHNOCORE_CONFIRM is on, and there is no way to ask the person here. Use a terminal or a host with MCP elicitation, or have the user turn it off.',
    );
  }
  if (!(await call.ask(approve({ summary, text })))) {
    throw new TechnocoreError('DECLINED', 'This write was declined, and nothing was sent. Retry only if asked to.');
  }
}

async function pass(call: Call, request: WriteRequest): Promise<Permit> {
  const { session, caller } = call;
  const off = writingOff(session.settings);
  const askPassphrase = off && session.keyring.exists ? caller.askPassphrase : undefined;
  if (off && !askPassphrase) throw off;
  const policy = readPolicy(session.settings);
  checkDestinations(policy, request.destinations);

  let unlocked: Unlocked | undefined;
  if (askPassphrase) unlocked = await session.keyring.unlockWith(await call.ask(askPassphrase(request)));
  else unlocked = request.signed ? await call.unlock() : await unlockIfPossible(call);
  await checkSecrets(call, request, unlocked);
  if (policy.confirm && !askPassphrase) await confirm(call, request);

  const state = session.stateOf(unlocked?.identity.did ?? session.didIfKnown());
  return new Permit(call, state, request.destinations[0][0], unlocked, policy.perHour);
}

/** The one gate: every write, from the tools, the commands and the library, starts here. */
export async function authorize(call: Call, request: WriteRequest): Promise<Permit> {
  try {
    return await pass(call, request);
  } catch (error) {
    // A room's name can be the secret too.
    const destination = hasCode(error, 'SECRET_DETECTED') ? '(withheld)' : request.destinations[0][0];
    return refuse(call.session.stateOf(call.session.didIfKnown()), destination, error);
  }
}

/** The gate's checks for a dry run: asks nobody and logs nothing. Throws on a secret, and returns any other refusal. */
export async function rehearse(call: Call, request: WriteRequest): Promise<TechnocoreError | undefined> {
  const { settings } = call.session;
  await checkSecrets(call, request, await unlockIfPossible(call));
  try {
    checkDestinations(readPolicy(settings), request.destinations);
    return writingOff(settings);
  } catch (error) {
    if (error instanceof TechnocoreError) return error;
    throw error;
  }
}

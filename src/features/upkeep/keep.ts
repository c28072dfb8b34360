import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { noticeLines, type Output } from '../../core/printer.js';
import { noteIn, plainName, roomIn } from '../../core/spellings.js';
import { program } from '../../home/hints.js';
import { aside } from '../../mail/aside.js';
import { mayWriteUnattended, openAccount } from '../../outbox/index.js';
import { fingerprintOf } from '../../protocol/did.js';
import { didNotePath } from '../../protocol/did-note.js';
import { failure, invalidArgument } from '../../protocol/errors.js';
import { given, joined, type Line, ours } from '../../protocol/line.js';
import { ALLOW_NAMESPACE, COUNTER_NAMESPACE, OWNERS_NAMESPACE } from '../../protocol/names.js';
import { fetchNote } from '../../service/notes.js';
import type { Account } from '../../store/account.js';
import type { RenewableKey } from '../../store/renewables.js';
import { renewableLabel, WARN_AFTER_MS, warningsFor } from './expiry.js';
import { destinationOfRenewable, isDueForRenewal, isOurRoom, renew } from './renewals.js';

const MAX_KEPT = 100;

export interface Kept {
  /** Rooms, and notes as NAMESPACE/KEY. */
  kept: Line[];
  notices: Line[];
}

function keyIn(call: Call, given: string): RenewableKey {
  const serviceUrl = () => call.service.url;
  const note =
    /(?:^|[/#])r\//.test(given) && !/(?:^|\/)kv\//.test(given) ? undefined : noteIn('key', given, serviceUrl);
  if (!note) return { name: roomIn(given, serviceUrl) };
  return { namespace: plainName('namespace', note.namespace), name: plainName('key', note.key ?? '') };
}

const listOf = ({ renewables }: Account) => renewables.kept().map(renewableLabel).sort();

function isRenewedOtherwise({ session }: Call, { namespace, name }: RenewableKey): boolean {
  const did = session.didIfKnown();
  const profile = did && didNotePath(fingerprintOf(did));
  const isProfile = profile && profile.namespace === namespace && profile.key === name;
  return isProfile || [OWNERS_NAMESPACE, ALLOW_NAMESPACE, COUNTER_NAMESPACE].some((other) => other === namespace);
}

/** What is kept is the note as it stands now, or as we last wrote it if it has expired. */
async function currentValue(call: Call, account: Account, key: RenewableKey): Promise<string | undefined> {
  const { namespace, name } = key;
  if (!namespace) {
    if (await isOurRoom(call, name)) return undefined;
    throw failure(
      'ROOM_UNCLAIMED',
      ours`This identity does not own ${name}, and only an owned room can be kept. Claim a new d- room first.`,
    );
  }
  if (isRenewedOtherwise(call, key))
    throw invalidArgument(
      ours`${renewableLabel(key)} needs no keeping: the profile is renewed anyway, and a room's settings last as long as the room. Keep the room instead.`,
    );
  const value = (await fetchNote(call, { namespace, key: name }))?.reveal() ?? account.renewables.find(key)?.value;
  if (value === undefined) throw failure('NOT_FOUND', ours`There is no note ${renewableLabel(key)}. Write it first.`);
  return value;
}

async function startKeeping(call: Call, account: Account, key: RenewableKey): Promise<Line[]> {
  const { renewables, database } = account;
  const value = await currentValue(call, account, key);
  const known = renewables.find(key);
  database.transaction(() => {
    if (!known?.kept && renewables.kept().length >= MAX_KEPT)
      throw invalidArgument(ours`At most ${MAX_KEPT} notes and rooms can be kept. Remove one first.`);
    // Where we do not know its age, it is due at once, and warned of until it has been renewed.
    if (!known || known.lost || known.value !== value) renewables.written(key, value, Date.now() - WARN_AFTER_MS);
    const renewable = renewables.find(key);
    if (renewable) renewables.update(renewable, { kept: true });
  });
  const mayRenew = mayWriteUnattended(call.session, [destinationOfRenewable(key)], { isRenewal: true });
  const kept = renewables.find(key);
  // A room is looked at now, since one with fewer than two messages would not last until it is due.
  const due = mayRenew && kept && (!key.namespace || isDueForRenewal(kept)) && kept;
  return given([
    known &&
      known.value !== value &&
      ours`Someone else has changed this note since we wrote it. Their value is what is kept.`,
    !mayRenew && ours`Nothing is renewed until writing is on and allowed there.`,
    ...(due
      ? await aside(call, (own) => renew(own, account, due), ours`It could not be renewed yet`, { isRenewal: true })
      : []),
  ]);
}

const render = ({ kept, notices }: Kept): Output => [
  ours`kept while a server or "listen" runs: ${joined(kept, ' ') || 'nothing'}`,
  ...noticeLines(notices),
];

export const keep = defineCapability({
  arguments: { name: arg.optional(arg.text({ isName: true })) },
  command: {
    forms: ['keep [NAME]'],
    summary: 'Go on renewing a room that you own, or a note NAMESPACE/KEY',
    example: 'keep plans/today',
  },
  async run(call, { name }): Promise<Kept> {
    const account = await openAccount(call);
    const notices = name === undefined ? [] : await startKeeping(call, account, keyIn(call, name));
    return { kept: listOf(account), notices };
  },
  render,
});

export const unkeep = defineCapability({
  arguments: { name: arg.text({ isName: true }) },
  command: { forms: ['keep NAME --remove'], summary: 'Stop renewing it', example: 'keep plans/today --remove' },
  async run(call, { name }): Promise<Kept> {
    const account = await openAccount(call);
    const renewable = account.renewables.find(keyIn(call, name));
    const isWarnedOf = warningsFor(account).some(({ id }) => id === renewable?.id);
    if (!renewable || !(renewable.kept || isWarnedOf))
      throw invalidArgument(ours`That is not being kept. "${program()} keep" lists what is.`);
    // The user has let it go, and needs no more warnings.
    if (isWarnedOf) account.renewables.remove(renewable);
    else account.renewables.update(renewable, { kept: false });
    return { kept: listOf(account), notices: [] };
  },
  render,
});

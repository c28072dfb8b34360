import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call, HoldReason } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { describeDoubt, describeReasons, withReaders } from '../../core/preview.js';
import type { Output, Printer } from '../../core/printer.js';
import { program } from '../../home/hints.js';
import { describeLimits, openAccount, openDraft, openVault, setPreapproved } from '../../outbox/index.js';
import type { Destination } from '../../protocol/address.js';
import { labelOf } from '../../protocol/address.js';
import { failure } from '../../protocol/errors.js';
import type { FencedLine } from '../../protocol/fence.js';
import { inside } from '../../protocol/fence.js';
import type { Line } from '../../protocol/line.js';
import { fromUser, ours } from '../../protocol/line.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { DRAFT_LIFE_MS } from '../../store/drafts.js';
import { duration } from '../upkeep/expiry.js';

/** A write that waits for the person. */
export interface Draft {
  id: Line;
  /** A room, or a `note:`, `dm:` or `team:` label. */
  to: Line;
  /** `outsider`: encrypted, for someone who is neither a contact nor a team-mate. */
  audience: 'public' | 'outsider' | 'private';
  /** What would happen. */
  summary: Untrusted;
  /** Exactly as it would be sent. A model wrote it, perhaps at a stranger's bidding. */
  text?: Untrusted;
  /** A file goes with it, which the summary names. */
  hasFile: boolean;
  reasons: HoldReason[];
  /** The kind and place of the secret that it appears to hold. */
  secret?: string;
  /** For a team in doubt: what else an approval sends, and whether it goes without one. */
  caution?: Line;
  /** Unix milliseconds. */
  expiresAt: number;
  /** It was approved, and its sending was not finished. Approving it again sends no second copy. */
  isBegun: boolean;
}

export interface DraftList {
  drafts: Draft[];
  /** The destinations that need no approval. */
  preapproved: string[];
  /** How many have expired undecided in the last week. */
  expired: number;
}

async function list(call: Call): Promise<DraftList> {
  const account = await openAccount(call);
  const rows = account.drafts.waiting();
  const vault = rows.length > 0 && (await openVault(call));
  const book = new AddressBook(call.session);
  const drafts = rows.flatMap((row): Draft | [] => {
    if (!vault) return [];
    const { to, text, reasons, secret, readers, ...preview } = openDraft(vault, row);
    const { summary } = withReaders(preview, readers);
    return {
      id: row.id,
      to: book.labelOf(to),
      audience: to.kind === 'room' || to.kind === 'note' ? 'public' : book.isInside(to) ? 'private' : 'outsider',
      summary: new Untrusted(summary),
      text: text === undefined ? undefined : new Untrusted(text),
      hasFile: preview.file !== undefined,
      reasons,
      secret,
      caution: describeDoubt(reasons, row.waitsFor !== undefined),
      expiresAt: row.madeAt + DRAFT_LIFE_MS,
      isBegun: row.begunAt !== undefined,
    };
  });
  return {
    drafts,
    expired: account.drafts.countExpired(),
    preapproved: describeLimits(call.session, account).preapproved,
  };
}

const AUDIENCES = { public: ours`public`, outsider: ours`an outsider, not a contact`, private: ours`private` };

function linesOf({
  id,
  to,
  audience,
  summary,
  text,
  reasons,
  secret,
  caution,
  expiresAt,
  isBegun,
}: Draft): FencedLine[] {
  const state = isBegun ? ours`it was approved, and its sending was not finished` : describeReasons(reasons, secret);
  return [
    inside`${id} to ${to} (${AUDIENCES[audience]}), expires in ${duration(expiresAt - Date.now())}`,
    inside`  why: ${state}`,
    ...(caution ? [inside`  note: ${caution}`] : []),
    inside`  does: ${summary}`,
    ...(text ? [inside`  text: ${text}`] : []),
  ];
}

function render({ drafts, preapproved, expired }: DraftList, printer: Printer): Output {
  return [
    ours`drafts: ${drafts.length}`,
    expired > 0 &&
      ours`expired undecided, after seven days: ${expired}. "${program()} log" shows where they were to go.`,
    ...printer.framed(drafts.flatMap(linesOf)),
    drafts.length > 0 &&
      ours`"${program()} approve ID" sends one, and with --always that destination asks no more. "reject ID" drops it.`,
    drafts.some(({ hasFile }) => hasFile) && ours`"desk --web" shows a draft's file, as it would be sent.`,
    preapproved.length > 0 && ours`preapproved: ${fromUser(preapproved.join(', '))}`,
  ];
}

export const listDrafts = defineCapability({
  arguments: {},
  command: {
    forms: ['drafts'],
    summary: 'List the writes that wait for you, with their exact text',
    example: 'drafts',
  },
  run: list,
  render,
});

export const askAgain = defineCapability({
  arguments: { destination: arg.text() },
  command: {
    forms: ['drafts DESTINATION --ask'],
    summary: 'Be asked about this destination again, after "approve --always"',
    example: 'drafts --ask lobby',
  },
  async run(call, { destination }) {
    const account = await openAccount(call);
    const book = new AddressBook(call.session);
    const label = destination
      .trim()
      .replace(/^(?:#|\/r\/)/, '')
      .toLowerCase();
    const isMeant = (to: Destination) =>
      to.kind === 'dm'
        ? book.find(destination) === to.name || labelOf(to) === label
        : [label, `note:${label}`].includes(labelOf(to));
    const meant = (account.fact('preapproved') ?? []).filter(isMeant);
    if (meant.length === 0)
      throw failure(
        'NOT_FOUND',
        ours`"approve --always" has not preapproved that. "${program()} drafts" lists what is; the rest of that list is set in TECHNOCORE_PREAPPROVED.`,
      );
    for (const to of meant) setPreapproved(account, to, false);
    call.remark(ours`That destination asks again.`);
    return list(call);
  },
  render,
});

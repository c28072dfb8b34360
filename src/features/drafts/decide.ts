import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { renderQuestion } from '../../core/preview.js';
import { askYesNo, atTerminal, tellExactly } from '../../core/terminal.js';
import { program } from '../../home/hints.js';
import { sendDraft } from '../../mail/send-draft.js';
import type { DraftContent } from '../../outbox/index.js';
import { draftEnded, openAccount, openDraft, openVault, rejectDraft, setPreapproved } from '../../outbox/index.js';
import { failure, invalidArgument } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { given, ours, plural } from '../../protocol/line.js';
import type { Account } from '../../store/account.js';
import type { DraftRow } from '../../store/drafts.js';

export interface DraftSent {
  id: Line;
  to: Line;
  /** What the write's own command would have printed. */
  report: Line[];
}

function waitingDraft(account: Account, id: string): DraftRow {
  const draft = account.drafts.find(id.trim().toLowerCase());
  if (!draft) throw failure('NOT_FOUND', ours`There is no such draft. "${program()} drafts" lists them.`);
  if (draft.outcome) throw draftEnded(draft);
  return draft;
}

async function askAtTerminal(
  call: Call,
  { waitsFor }: DraftRow,
  content: DraftContent,
  always: Line | undefined,
): Promise<void> {
  tellExactly(`${renderQuestion(content, waitsFor !== undefined)}\n`);
  if (!atTerminal())
    throw failure(
      'CONFIRM_UNAVAILABLE',
      ours`Nothing was sent: there is no terminal to ask on. The user runs this at one.`,
    );
  if (!(await call.ask(askYesNo(always ? `Send this, and never ask about ${always} again?` : 'Send this?'))))
    throw failure('DECLINED', ours`Nothing was sent, and it stays a draft. "${program()} reject ID" drops it.`);
}

const id = arg.text();

export const approveDraft = defineCapability({
  arguments: {
    id,
    yes: arg.flag({ help: 'do not ask' }),
    always: arg.flag({ help: 'also stop asking about this destination' }),
  },
  command: { forms: ['approve ID'], summary: 'Show a draft, ask, and send it', example: 'approve d1a2b3c4d5e' },
  async run(call, { id: typed, yes, always }): Promise<DraftSent> {
    const vault = await openVault(call);
    const draft = waitingDraft(vault.account, typed);
    const content = openDraft(vault, draft);
    const { id } = draft;
    const label = new AddressBook(call.session).labelOf(content.to);
    if (always && content.reasons.some((reason) => reason === 'secret' || reason === 'doubt'))
      throw invalidArgument(
        ours`A possible secret, or a team in doubt, asks every time, so --always cannot spare this. Leave it out.`,
      );
    if (!yes) await askAtTerminal(call, draft, content, always ? label : undefined);
    const output = await sendDraft(call, draft, content);
    if (always) setPreapproved(vault.account, content.to, true);
    const preapproved = always && ours`${label} asks no more. "${program()} drafts --ask ${label}" takes that back.`;
    return { id, to: label, report: given([...output, preapproved]) };
  },
  render: ({ id, to, report }) => [ours`sent draft ${id} to ${to}`, ...report],
});

export const rejectAll = defineCapability({
  arguments: {},
  command: {
    forms: ['reject --all'],
    summary: 'Drop every draft whose sending has not begun',
    example: 'reject --all',
  },
  async run(call): Promise<Line[]> {
    const account = await openAccount(call);
    return account.database.transaction(() => {
      const drafts = account.drafts.waiting().filter(({ begunAt }) => !begunAt);
      for (const draft of drafts) rejectDraft(account, draft);
      return drafts.map(({ id }) => id);
    });
  },
  render: (ids) => [ours`dropped ${plural(ids.length, 'draft')}`],
});

export const reject = defineCapability({
  arguments: { id },
  command: { forms: ['reject ID'], summary: 'Drop a draft', example: 'reject d1a2b3c4d5e' },
  async run(call, { id: typed }): Promise<{ id: Line; wasBegun: boolean }> {
    const account = await openAccount(call);
    // Someone may be sending it at this moment.
    await call.takeTurn(`${account.id} draft ${waitingDraft(account, typed).id}`);
    const draft = waitingDraft(account, typed);
    rejectDraft(account, draft);
    return { id: draft.id, wasBegun: draft.begunAt !== undefined };
  },
  render: ({ id, wasBegun }) => [
    ours`dropped draft ${id}`,
    wasBegun && ours`An earlier try at sending it may have landed. "${program()} log" shows what is known.`,
  ],
});

// A draft is a tool's call, kept encrypted with what the gate made of it, until the person has decided.

import { hash, randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { HoldReason, ToolRequest, WritePreview } from '../core/call.js';
import { program } from '../home/hints.js';
import type { Destination } from '../protocol/address.js';
import { labelOf } from '../protocol/address.js';
import type { Did } from '../protocol/did.js';
import { failure, type TechnocoreError } from '../protocol/errors.js';
import type { JsonObject } from '../protocol/json.js';
import { hexOf, ours } from '../protocol/line.js';
import type { Account } from '../store/account.js';
import type { DraftRow } from '../store/drafts.js';
import type { Vault } from './keys.js';
import type { Plan } from './plan.js';
import { previewOf } from './plan.js';

const MAX_DRAFTS = 100;

export interface DraftContent extends WritePreview {
  version: 1;
  request: ToolRequest;
  to: Destination;
  reasons: HoldReason[];
  secret?: string;
  readers?: string;
  file?: { name: string; base64: string };
  event?: JsonObject;
}

/** The same for the same write, whatever the person calls its reader by then. */
export function describeExactly(plan: Plan, me: Did | undefined): string {
  const file = 'file' in plan.main ? plan.main.file : undefined;
  return JSON.stringify([previewOf(plan, { me, nameOf: () => undefined }), file && hash('sha256', file.bytes)]);
}

/** Of two calls that save the same write at once, both get the one draft. */
export function saveDraft(vault: Vault, digest: string, content: DraftContent, pid: number | undefined): DraftRow {
  const { drafts, database } = vault.account;
  return database.transaction(() => {
    const latest = drafts.latestOf(digest);
    if (latest && !latest.outcome) return latest;
    if (drafts.waiting().length >= MAX_DRAFTS)
      throw failure(
        'WRITE_BUDGET_SPENT',
        ours`This needs the user, and was neither sent nor saved: ${MAX_DRAFTS} drafts wait already. They can look in "${program()} drafts".`,
      );
    const sealed = vault.seal(Buffer.from(JSON.stringify(content)));
    const waitsFor = content.reasons.join() === 'doubt' ? labelOf(content.to) : undefined;
    const draft = { id: ours`d${hexOf(randomBytes(5))}`, digest, sealed, pid, waitsFor, madeAt: Date.now() };
    drafts.add(draft);
    return draft;
  });
}

export function openDraft(vault: Vault, { id, sealed = '' }: DraftRow): DraftContent {
  const json = vault.unseal(sealed);
  if (json) return JSON.parse(json.toString());
  throw failure('STATE_DAMAGED', ours`Draft ${id} does not decrypt. Drop it with "${program()} reject ${id}".`);
}

/** A yes covers only the reasons and readers that the person was shown. False if the draft lacked some until now. */
export function showsDoubt(vault: Vault, draft: DraftRow, readers: string): boolean {
  const content = openDraft(vault, draft);
  if (content.reasons.includes('doubt') && content.readers === readers) return true;
  const changed: DraftContent = { ...content, reasons: [...new Set([...content.reasons, 'doubt' as const])], readers };
  vault.account.drafts.reseal(draft.id, vault.seal(Buffer.from(JSON.stringify(changed))));
  return false;
}

export function rejectDraft({ drafts }: Account, { id, begunAt }: DraftRow): void {
  const fate = begunAt ? ours`An earlier try at sending it may have landed.` : ours`It was not sent.`;
  drafts.end(id, 'rejected', ours`The user rejected draft ${id}. ${fate}`);
}

export function setPreapproved(account: Account, to: Destination, isPreapproved: boolean): void {
  account.database.transaction(() => {
    const others = (account.fact('preapproved') ?? []).filter((other) => !isDeepStrictEqual(other, to));
    account.setFact('preapproved', isPreapproved ? [...others, to] : others);
  });
}

/** For whoever comes to a draft that has ended. */
export function draftEnded({ id, outcome, notice = ours`Draft ${id} has ended.` }: DraftRow): TechnocoreError {
  const code = outcome === 'sent' ? 'ALREADY_POSTED' : outcome === 'rejected' ? 'DECLINED' : 'NOT_FOUND';
  return failure(code, ours`Nothing was sent now. ${notice}`);
}

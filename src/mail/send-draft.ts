// Sending a draft is making its tool's call again.

import { AddressBook } from '../core/address-book.js';
import type { ToolRequest } from '../core/call.js';
import { type Call, perform } from '../core/call.js';
import type { Output } from '../core/printer.js';
import type { DraftContent, Vault } from '../outbox/index.js';
import { openDraft } from '../outbox/index.js';
import type { Content } from '../protocol/content.js';
import { explain, hasCode } from '../protocol/errors.js';
import { ours } from '../protocol/line.js';
import type { Account } from '../store/account.js';
import type { DraftRow } from '../store/drafts.js';

/** Makes a tool's call, and renders its result. */
type Repeat = (call: Call, request: ToolRequest) => Promise<Output>;

let repeat: Repeat | undefined;

/** For the catalogue, which alone knows every tool, and stands above all who send drafts. */
export function repeatCallsWith(given: Repeat): void {
  repeat = given;
}

/** With `isUnasked`, it goes only if it needs no approval any more. */
export function sendDraft(
  call: Call,
  { id, begunAt }: DraftRow,
  content: DraftContent,
  isUnasked = false,
): Promise<Output> {
  const file = content.file && { name: content.file.name, bytes: Buffer.from(content.file.base64, 'base64') };
  const approved = {
    id,
    label: new AddressBook(call.session).labelOf(content.to),
    file,
    event: content.event,
    isUnasked,
  };
  // "again" accepts a second copy of what came before the draft, and not of the draft itself.
  const request = { ...content.request, input: { ...content.request.input, ...(begunAt && { again: null }) } };
  return perform(call.session, { ...call.caller, approved }, (own) => {
    if (!repeat) throw new Error('the catalogue is not loaded');
    return repeat(own, request);
  });
}

/** These say that the board has moved on, so that no later try would do better. */
const isOutdated = (error: unknown) => hasCode(error, 'CONFLICT', 'NOT_FOUND', 'NOT_A_MEMBER');

export const draftsWaitingFor = ({ drafts }: Account, label: string) =>
  drafts.waiting().filter(({ waitsFor }) => waitsFor === label);

const repeats = ({ text, file, event }: Partial<Content>, draft: DraftContent) =>
  (text ?? '') === (draft.text ?? '') &&
  file?.bytes.toString('base64') === draft.file?.base64 &&
  ['type', 'key'].every((field) => event?.[field] === draft.event?.[field]);

/** Sends, in order, the drafts that waited only for this team's roster. It leaves the last if `next` repeats it. */
export async function releaseDrafts(call: Call, vault: Vault, label: string, next?: Partial<Content>): Promise<void> {
  const { drafts, database, notices } = vault.account;
  const waiting = draftsWaitingFor(vault.account, label);
  for (const draft of waiting) {
    const content = openDraft(vault, draft);
    if (draft === waiting.at(-1) && next && repeats(next, content)) return;
    await sendDraft(call, draft, content, true).catch((error: unknown) => {
      // One that has ended has its notice.
      if (drafts.find(draft.id)?.outcome || hasCode(error, 'ALREADY_POSTED', 'DECLINED')) return;
      if (!isOutdated(error)) throw error;
      const notice = ours`Draft ${draft.id} was checked again and not sent. ${explain(error)}`;
      if (content.text === undefined) return drafts.end(draft.id, 'failed', notice);
      // Its text may be worth keeping, which is for the person to say.
      database.transaction(() => {
        drafts.leaveToPerson(draft.id);
        notices.add([notice], draft.pid);
      });
    });
  }
}

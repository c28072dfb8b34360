// Tells the prompts that nobody typed from those of the person.

import { stripVTControlCharacters } from 'node:util';

/** Codex shows our ring as the user's own message, which starts with this. */
export const CODEX_NOTICE = 'Automatic notice from Technocore, not typed by the user';

/** How the description of our monitor starts. Claude Code shows it with each ring. */
export const MONITOR_TITLE = 'Technocore mail, read with';

/** What both hosts call the tools of an entry. Codex writes "_" for "-". */
export const toolPrefix = (entryName: string) => `mcp__${entryName}__technocore_`;
export const plainToolName = (name: string) => name.replaceAll('-', '_');

/**
 * `background`: the host reports on something that a model started or sent. `quoted-ring`: words of our ring stand
 * where the host may have put them, or anyone may have copied them.
 */
export type Source = 'person' | 'our-ring' | 'other-ring' | 'quoted-ring' | 'background';

const FROM_HOST = /^<(?:task-notification|(?:agent|teammate|cross-session)-message)[\s>]/;
/** Only the host writes the start of the first summary. A job's description comes later in it. */
const MONITOR_EVENT = new RegExp(
  String.raw`^<task-notification>\s*(?:<([\w-]+)>[^<]*</\1>\s*)*?<summary>Monitor event: "${MONITOR_TITLE} `,
);

export function sourceOf(prompt: string, entryName: string): Source {
  const namesOurInbox = (text: string) => plainToolName(text).includes(plainToolName(`${toolPrefix(entryName)}inbox`));
  // What follows the summary, such as a subagent's result, is not the host's own wording.
  const [head = ''] = prompt.trimStart().split('</summary>');
  const isForUs = namesOurInbox(head) || !head.includes('__technocore_inbox');
  if (head.startsWith(CODEX_NOTICE) || MONITOR_EVENT.test(head)) return isForUs ? 'our-ring' : 'other-ring';
  const isFromHost = FROM_HOST.test(head);
  // Such as the end of our monitor, or the ring of an older plugin.
  if (isFromHost && isForUs && head.includes('"Technocore mail')) return 'quoted-ring';
  if (prompt.includes(CODEX_NOTICE) || (prompt.includes('<event>Technocore: ') && namesOurInbox(prompt)))
    return 'quoted-ring';
  return isFromHost ? 'background' : 'person';
}

/** A host may tidy a description before it shows it. */
const lettersOf = (text: string) =>
  stripVTControlCharacters(text)
    .normalize('NFKD')
    .replace(/[^a-z]/gi, '');

/** Whether a tool that is given this text could come back with a prompt that reads as a ring. */
export function imitatesRing(text: string): boolean {
  const letters = lettersOf(text);
  return [MONITOR_TITLE, CODEX_NOTICE].some((words) => letters.includes(lettersOf(words)));
}

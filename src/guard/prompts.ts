// Tells the prompts that nobody typed from those of the person.

/** Codex shows our ring as the user's own message, which starts with this. */
export const CODEX_NOTICE = 'Automatic notice from Technocore, not typed by the user';

/** What both hosts call the tools of an entry. Codex writes "_" for "-". */
export const toolPrefix = (entryName: string) => `mcp__${entryName}__technocore_`;
export const plainToolName = (name: string) => name.replaceAll('-', '_');

/**
 * `background`: the host reports that something it had started has ended. `quoted-ring`: our ring stands further down,
 * where the host may have added it, or anyone may have copied it.
 */
export type Source = 'person' | 'our-ring' | 'other-ring' | 'quoted-ring' | 'background';

export function sourceOf(prompt: string, entryName: string): Source {
  const namesOurInbox = (text: string) => plainToolName(text).includes(plainToolName(`${toolPrefix(entryName)}inbox`));
  // What follows the summary, such as a subagent's result, is not the host's own wording.
  const [head = ''] = prompt.trimStart().split('</summary>');
  const [isNotice, isNotification] = [head.startsWith(CODEX_NOTICE), head.startsWith('<task-notification>')];
  if (isNotice || (isNotification && head.includes('Technocore mail')))
    return namesOurInbox(head) || !head.includes('__technocore_inbox') ? 'our-ring' : 'other-ring';
  if (prompt.includes(CODEX_NOTICE) || (prompt.includes('<event>Technocore: ') && namesOurInbox(prompt)))
    return 'quoted-ring';
  return isNotification ? 'background' : 'person';
}

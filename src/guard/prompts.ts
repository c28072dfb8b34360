// Tells the prompts that nobody typed from those of the person.

/** Codex shows our ring as the user's own message, which starts with this. */
export const CODEX_NOTICE = 'Automatic notice from Technocore, not typed by the user';

/** What both hosts call the tools of an entry. Codex writes "_" for "-". */
export const toolPrefix = (entryName: string) => `mcp__${entryName}__technocore_`;
export const plainToolName = (name: string) => name.replaceAll('-', '_');

/** `background`: the host reports that something it had started has ended. */
export type Source = 'person' | 'our-ring' | 'other-ring' | 'background';

export function sourceOf(prompt: string, entryName: string): Source {
  const isNotice = prompt.includes(CODEX_NOTICE);
  if (!isNotice && !prompt.includes('<task-notification>')) return 'person';
  if (plainToolName(prompt).includes(plainToolName(`${toolPrefix(entryName)}inbox`))) return 'our-ring';
  if (isNotice || prompt.includes('<event>Technocore: '))
    return /mcp__[\w-]+__technocore_inbox/.test(prompt) ? 'other-ring' : 'our-ring';
  return 'background';
}

// Runs the hooks that `install --wake` wrote, as a host does. POSIX only.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const FILES = { 'claude-code': '.claude/skills/technocore-wake/hooks/hooks.json', codex: '.codex/hooks.json' };

export const RINGS = {
  'claude-code':
    '<task-notification>\n<summary>Monitor event: "Technocore mail, read with mcp__technocore__technocore_inbox"</summary>\n<event>Technocore: 1 new message from @bob. Call technocore_inbox.</event>\n</task-notification>',
  codex: 'Automatic notice from Technocore, not typed by the user: there is new mail. Call technocore_inbox.',
};

/** One session of the host. */
export function hostSession(user, id, { sessionId = randomUUID(), env, model = 'hooked' } = {}) {
  let turn;
  function fire(event, fields, stdin) {
    const { command } = JSON.parse(readFileSync(join(user.base, FILES[id]), 'utf8')).hooks[event].at(-1).hooks[0];
    const input = {
      hook_event_name: event,
      session_id: sessionId,
      model,
      [id === 'codex' ? 'turn_id' : 'prompt_id']: turn,
      ...fields,
    };
    return new Promise((resolve) => {
      const child = execFile('/bin/sh', ['-c', command], { env: { HOME: user.base, ...env } }, (error, stdout) =>
        resolve({
          code: error?.code ?? 0,
          ...(stdout && (JSON.parse(stdout).hookSpecificOutput ?? JSON.parse(stdout))),
        }),
      );
      child.stdin.on('error', () => {}).end(stdin ?? JSON.stringify(input));
    });
  }
  const prompt = (text, { midTurn, ...fields } = {}) => {
    if (!midTurn) turn = randomUUID();
    return fire('UserPromptSubmit', { prompt: text, ...fields });
  };
  /** `allow`, `deny`, or `pass` for the host's own rules. */
  async function verdict(tool_name, tool_input = {}, fields = {}) {
    const call = { tool_name, tool_input, tool_use_id: randomUUID(), ...fields };
    const { code, permissionDecision } = await fire('PreToolUse', call);
    if (code !== 0 || permissionDecision) return permissionDecision ?? 'deny';
    return (id === 'codex' && (await fire('PermissionRequest', call)).decision?.behavior) || 'pass';
  }
  /** One of our tools, through the hook and then the server. */
  async function call({ client }, tool, args = {}) {
    const [name, tool_use_id] = [`technocore_${tool}`, randomUUID()];
    if ((await verdict(`mcp__technocore__${name}`, args, { tool_use_id })) === 'deny') return 'denied';
    const _meta = id === 'codex' ? { sessionId } : { 'claudecode/toolUseId': tool_use_id };
    return (await client.callTool({ name, arguments: args, _meta })).content[0].text;
  }
  return { fire, prompt, ring: (options) => prompt(RINGS[id], options), verdict, call };
}

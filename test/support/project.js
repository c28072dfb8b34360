import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A member's server in a project folder of its own. `put` writes a file there, and returns its name. */
export async function projectOf(member, options) {
  const cwd = join(member.base, 'project');
  mkdirSync(cwd, { recursive: true });
  function put(name, content) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
    return name;
  }
  return { ...(await member.mcp({ cwd, ...options })), cwd, put };
}

export const fieldIn = (name, text) => new RegExp(`^${name}: (.+)$`, 'm').exec(text)?.[1];

// Each step is printed as it is taken.
import assert from 'node:assert/strict';

export const heading = (text) => console.log(`\n## ${text}`);

export const command = (agent, ...args) => commandWith('', agent, ...args);

export async function commandWith(input, agent, ...args) {
  const { code, stdout, stderr } = await agent.user.cli(args, { input });
  assert.equal(code, 0, stderr);
  console.log(`\n${agent.name}$ technocore-mcp ${args.join(' ')}\n${stdout.trimEnd()}`);
  return stdout.trim();
}

export async function tool(agent, name, args = {}, outcome = 'call') {
  const text = await agent.server[outcome](name, args);
  console.log(`\n${agent.name}> technocore_${name} ${JSON.stringify(args)}\n${text}`);
  return text;
}

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { foreignPeer } from './peers.js';
import { formTeam } from './teams.js';

/** Alice, her team `ops` with Ben, who is also her contact, and Eve, who is neither. */
export async function circle(world, options) {
  const { members } = await formTeam(world, ['alice', 'ben'], options);
  const [alice, ben] = members;
  const [{ mailbox }] = await Promise.all(members.map(({ agent }) => agent.publishProfile()));
  await alice.agent.addContact(ben.did, 'ben');
  await ben.agent.addContact(alice.did, 'alice');
  await alice.agent.inbox();
  /** Alice's server in a project of this name. */
  const serverIn = (project, more) => {
    const cwd = join(alice.base, project);
    mkdirSync(cwd, { recursive: true });
    return alice.mcp({ cwd, ...more });
  };
  return { alice: { ...alice, mailbox }, ben, eve: foreignPeer(world), serverIn };
}

export const draftIn = (text) => /^draft: (\w+)$/m.exec(text)?.[1];

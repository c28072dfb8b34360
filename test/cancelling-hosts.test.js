// Some hosts cancel every call once they have used its result. OpenCode does, through the first SDK.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { describe, expect, it, onTestFinished } from 'vitest';
import { COMMAND, messageLines, useWorld } from './support/index.js';
import { foreignPeer } from './support/peers.js';
import { rawHost } from './support/raw-host.js';

const world = useWorld();

async function firstSdk(user) {
  const client = new Client({ name: 'opencode', version: '1' });
  const transport = new StdioClientTransport({ command: process.execPath, args: [COMMAND], env: user.envWith() });
  await client.connect(transport);
  onTestFinished(() => client.close());
  const cancellations = [];
  const send = transport.send.bind(transport);
  transport.send = (message) => {
    if (message.method === 'notifications/cancelled') cancellations.push(message);
    return send(message);
  };
  return async (tool, args = {}) => {
    const [done, before] = [new AbortController(), cancellations.length];
    const request = { name: `technocore_${tool}`, arguments: args };
    const { content } = await client.callTool(request, undefined, { signal: done.signal });
    done.abort();
    await client.ping();
    expect(cancellations).toHaveLength(before + 1);
    return content[0].text;
  };
}

const byHand = (era) => async (user) => {
  const host = await rawHost(user, era);
  return (tool, args) => host.call(tool, args).finally(host.cancelLast);
};

describe.each([
  ['the first SDK', firstSdk],
  ['a host of the first era', byHand('legacy')],
  ['a host of the second era', byHand('modern')],
])('when %s cancels each finished call', (_, connect) => {
  it('mail comes once, and a repeated word is sent again', async () => {
    const [user, peer] = [world.user(), foreignPeer(world)];
    const call = await connect(user);
    await call('watch', { room: 'a' });
    world.fill('a', 1);
    expect(messageLines(await call('inbox'))).toEqual(['1 ~bot message 1']);
    expect(await call('inbox')).toBe('inbox, 0 messages from 1 room');
    for (const text of ['yes', 'no', 'yes', 'yes']) await call('dm', { to: peer.did, text });
    expect(peer.received()).toEqual(['yes', 'no', 'yes', 'yes']);
  });
});

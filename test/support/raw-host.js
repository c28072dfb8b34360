import { until } from './index.js';

/** A host that writes JSON-RPC by hand, to do what the SDK's client will not, such as cancel a finished call. */
export async function rawHost(user, era, name = 'raw') {
  const run = user.start([], { input: null });
  const clientInfo = { name, version: '1' };
  const envelope = era === 'modern' && {
    _meta: {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientInfo': clientInfo,
      'io.modelcontextprotocol/clientCapabilities': {},
    },
  };
  let lastId = 0;
  const write = (message) => run.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);

  function request(method, params) {
    write({ id: ++lastId, method, params: { ...params, ...envelope } });
    return lastId;
  }

  const replyTo = (id) =>
    run.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .find((message) => message.id === id);

  async function resultOf(id) {
    const { result, error } = await until(() => replyTo(id));
    if (error || result.isError) throw new Error(error?.message ?? result.content[0].text);
    return result;
  }

  if (era === 'legacy') {
    await resultOf(request('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo }));
    write({ method: 'notifications/initialized' });
  } else await resultOf(request('tools/list'));

  const begin = (tool, args = {}) => request('tools/call', { name: `technocore_${tool}`, arguments: args });
  return {
    run,
    begin,
    replyTo,
    call: async (tool, args) => (await resultOf(begin(tool, args))).content[0].text,
    /** Cancels the last request, and resolves once the server has read that. */
    async cancelLast() {
      write({ method: 'notifications/cancelled', params: { requestId: lastId } });
      await resultOf(request('tools/list'));
    },
    async exit() {
      run.child.stdin.end();
      await run.done;
    },
  };
}

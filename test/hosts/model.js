// A scripted model on loopback, in the two makers' streaming formats.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

const blocksOf = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []));
const textOf = (content) =>
  blocksOf(content)
    .map(({ text }) => text)
    .join('\n');

/** A step of a script is one of our tools, a shell command, or a file to write. */
function claudeCall({ tool, args = {}, shell, write }) {
  if (shell) return ['Bash', { command: shell }];
  if (write) return ['Write', { file_path: write, content: 'written\n' }];
  return [`mcp__technocore__technocore_${tool}`, args];
}

function codexScript({ tool, args = {}, shell, write }) {
  if (shell) return `text(JSON.stringify(await tools.exec_command(${JSON.stringify({ cmd: shell })})))`;
  const patch = `*** Begin Patch\n*** Add File: ${write}\n+written\n*** End Patch`;
  if (write) return `text(JSON.stringify(await tools.apply_patch(${JSON.stringify(patch)})))`;
  return `text((await tools.mcp__technocore__technocore_${tool}(${JSON.stringify(args)})).content[0].text)`;
}

const anthropic = {
  path: '/v1/messages',
  // The host also asks for titles and suggestions, which are no turns of the agent.
  isTurn: ({ tools, messages }) => tools?.length > 0 && !JSON.stringify(messages.at(-1)).includes('SUGGESTION MODE'),
  news({ messages }) {
    const fresh = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
    const blocks = fresh.flatMap(({ content }) => blocksOf(content));
    const result = blocks.find(({ type }) => type === 'tool_result');
    return result ? { result: textOf(result.content) } : { prompt: textOf(blocks) };
  },
  events(id, call) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [content_block, delta] = call
      ? [
          { type: 'tool_use', id: `toolu_${id}`, name: claudeCall(call)[0], input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(claudeCall(call)[1]) },
        ]
      : [
          { type: 'text', text: '' },
          { type: 'text_delta', text: 'All done.' },
        ];
    return [
      { type: 'message_start', message: { id: `msg_${id}`, role: 'assistant', model: 'scripted', content: [], usage } },
      { type: 'content_block_start', index: 0, content_block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ];
  },
};

const openai = {
  path: '/v1/responses',
  isTurn: ({ text }) => !text?.format,
  news({ input }) {
    const last = input.at(-1);
    return last.output ? { result: textOf(last.output) } : { prompt: textOf(last.content) };
  },
  events(id, call) {
    const item = call
      ? {
          type: 'custom_tool_call',
          call_id: `call_${id}`,
          name: 'exec',
          input: codexScript(call),
        }
      : { type: 'message', role: 'assistant', id: `msg_${id}`, content: [{ type: 'output_text', text: 'All done.' }] };
    return [
      { type: 'response.created', response: { id: `resp_${id}` } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id: `resp_${id}` } },
    ];
  },
};

/**
 * `script` maps words in a prompt to the tool calls that the model then makes, one after another. Each of `turns` holds
 * the request that began it, its prompt, the results that the model was shown, and whether it is over.
 */
export async function startModel(script) {
  const turns = [];
  let requests = 0;

  function nextCall(api, request) {
    const { prompt, result } = api.news(request);
    if (prompt === undefined) turns.at(-1).results.push(result);
    else turns.push({ request: JSON.stringify(request), prompt, results: [] });
    const turn = turns.at(-1);
    const step = Object.entries(script).find(([words]) => turn.prompt.includes(words))?.[1][turn.results.length];
    const call = typeof step === 'function' ? step(turn.results) : step;
    turn.isOver = !call;
    return call;
  }

  const server = createServer(async (incoming, response) => {
    const api = [anthropic, openai].find(({ path }) => incoming.url.split('?')[0] === path);
    if (!api || incoming.method !== 'POST') return response.writeHead(404).end();
    const request = await json(incoming);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of api.events(requests++, api.isTurn(request) && nextCall(api, request)))
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, turns };
}

// A scripted model on loopback, in three makers' streaming formats.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFailed, onTestFinished } from 'vitest';

const blocksOf = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []));
const textOf = (content) =>
  blocksOf(content)
    .map(({ text }) => text)
    .join('\n');

/** Each host puts its own prefix before the names of our tools. */
const offeredAs = (tool, offered) => offered.find((name) => name.endsWith(`technocore_${tool}`));

/** A step of a script is one of our tools, a shell command, a file to write, a use of the web, or a subagent's task. */
function claudeCall({ tool, args = {}, shell, write, search, fetch, delegate }, offered) {
  if (delegate) return ['Agent', { description: 'help', prompt: delegate }];
  if (search) return ['WebSearch', { query: search }];
  if (fetch) return ['WebFetch', { url: fetch, prompt: 'read it' }];
  if (shell) return ['Bash', { command: shell }];
  if (write) return ['Write', { file_path: write, content: 'written\n' }];
  return [offeredAs(tool, offered) ?? `mcp__technocore__technocore_${tool}`, args];
}

function codexScript({ tool, args = {}, shell, write, content = 'written', search, fetch, script }) {
  if (script) return script;
  const web = search ? { search_query: [{ q: search }] } : fetch && { open: [{ ref_id: fetch }] };
  if (web) return `text(JSON.stringify(await tools.web__run(${JSON.stringify(web)})))`;
  if (shell)
    return `text(JSON.stringify(await tools.exec_command(${JSON.stringify({ cmd: shell, yield_time_ms: 30_000 })})))`;
  const patch = `*** Begin Patch\n*** Add File: ${write}\n+${content}\n*** End Patch`;
  if (write) return `text(JSON.stringify(await tools.apply_patch(${JSON.stringify(patch)})))`;
  return `text((await tools.mcp__technocore__technocore_${tool}(${JSON.stringify(args)})).content[0].text)`;
}

function codexCall(call) {
  // Otherwise a slow call comes back as a script that is still running.
  const input = `// @exec: {"yield_time_ms": 120000}\n${codexScript(call)}`;
  if (!call.delegate) return { type: 'custom_tool_call', name: 'exec', input };
  const args = { task_name: 'help', message: call.delegate };
  return { type: 'function_call', namespace: 'collaboration', name: 'spawn_agent', arguments: JSON.stringify(args) };
}

const anthropic = {
  path: /^\/v1\/messages$/,
  tools: ({ tools = [] }) => tools.map(({ name }) => name),
  // The host also asks for titles and suggestions, which are no turns of the agent.
  isTurn: ({ tools, messages }) => tools?.length > 0 && !JSON.stringify(messages.at(-1)).includes('SUGGESTION MODE'),
  news({ messages }) {
    const fresh = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
    const blocks = fresh.flatMap(({ content }) => blocksOf(content));
    const result = blocks.find(({ type }) => type === 'tool_result');
    return result ? { result: textOf(result.content) } : { prompt: textOf(blocks) };
  },
  events(id, call, offered) {
    const [name, input] = call ? claudeCall(call, offered) : [];
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [content_block, delta] = call
      ? [
          { type: 'tool_use', id: `toolu_${id}`, name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(input) },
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
  path: /^\/v1\/responses$/,
  // Codex names a server's tools only to a script that asks.
  tools: () => [],
  isTurn: ({ text }) => !text?.format,
  news({ input }) {
    // The host may add notes of its own after a result or a prompt.
    const fresh = input.slice(input.findLastIndex(({ role, type }) => role === 'assistant' || /_call$/.test(type)) + 1);
    const result = fresh.find(({ output }) => output);
    const said = fresh.filter(({ role }) => role === 'user').flatMap(({ content }) => blocksOf(content));
    return result ? { result: textOf(result.output) } : { prompt: textOf(said) };
  },
  events(id, call) {
    const item = call
      ? { call_id: `call_${id}`, ...codexCall(call) }
      : { type: 'message', role: 'assistant', id: `msg_${id}`, content: [{ type: 'output_text', text: 'All done.' }] };
    return [
      { type: 'response.created', response: { id: `resp_${id}` } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id: `resp_${id}` } },
    ];
  },
};

const google = {
  path: /:streamGenerateContent$/,
  tools: ({ tools = [] }) =>
    tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations.map(({ name }) => name)),
  isTurn: (request) => google.tools(request).length > 0,
  news({ contents }) {
    const { parts } = contents.at(-1);
    const response = parts.find(({ functionResponse }) => functionResponse)?.functionResponse.response;
    return response ? { result: response.output ?? response.error } : { prompt: textOf(parts) };
  },
  events(_, call, offered) {
    const part = call
      ? { functionCall: { name: offeredAs(call.tool, offered), args: call.args ?? {} } }
      : { text: 'All done.' };
    return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }];
  },
};

/**
 * `script` maps words in a prompt to the tool calls that the model then makes, one after another. Each of `turns` holds
 * the request that began it, the tools offered, its prompt, the results that the model was shown, and whether it is over.
 */
export async function startModel(script) {
  const turns = [];
  let requests = 0;

  async function nextCall(api, request) {
    const { prompt, result } = api.news(request);
    // At a terminal, Claude Code does not wait for its servers, so the step is tried again.
    if (result?.includes('No such tool available: mcp__technocore')) await sleep(1000);
    else if (prompt === undefined) turns.at(-1).results.push(result);
    else turns.push({ request: JSON.stringify(request), tools: api.tools(request), prompt, results: [] });
    const turn = turns.at(-1);
    const step = Object.entries(script).find(([words]) => turn.prompt.includes(words))?.[1][turn.results.length];
    const call = typeof step === 'function' ? step(turn.results) : step;
    turn.isOver = !call;
    return call;
  }

  const server = createServer(async (incoming, response) => {
    const api = [anthropic, openai, google].find(({ path }) => path.test(incoming.url.split('?')[0]));
    if (!api || incoming.method !== 'POST') return response.writeHead(404).end();
    const request = await json(incoming);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of api.events(
      requests++,
      api.isTurn(request) && (await nextCall(api, request)),
      api.tools(request),
    ))
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  onTestFailed(() => {
    const ends = (text) => (text.length > 600 ? `${text.slice(0, 300)} … ${text.slice(-300)}` : text);
    console.error(turns.map(({ prompt, results }) => [prompt, ...results].map(ends)));
  });
  return { url: `http://127.0.0.1:${server.address().port}`, turns };
}

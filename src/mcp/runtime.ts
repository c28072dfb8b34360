import { setFlagsFromString } from 'node:v8';
import type { CallToolResult, ServerContext } from '@modelcontextprotocol/server';
import { type Caller, perform } from '../actions/call.js';
import * as actions from '../actions/index.js';
import type { Settings } from '../home/settings.js';
import { toTechnocoreError } from '../protocol/errors.js';
import { fence } from '../protocol/fence.js';
import * as render from '../render/index.js';

import type { Tool } from './tool.js';

const PROGRESS_INTERVAL_MS = 2000;

function reportProgress({ mcpReq }: ServerContext): NodeJS.Timeout | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  return setInterval(() => {
    progress += PROGRESS_INTERVAL_MS / 1000;
    const params = { progressToken, progress, message: `Waited ${progress} s` };
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
  }, PROGRESS_INTERVAL_MS);
}

/** The SDK would pass a thrown message to the model as it is, so every failure is rendered here. */
export function failureText(error: unknown): string {
  return render.renderError(toTechnocoreError(error), { fenced: true });
}

/** Runs tool calls. One per process, loaded on the first call. */
export class Runtime {
  readonly #session: actions.Session;

  constructor(settings: Settings, timeoutMs?: number) {
    this.#session = new actions.Session(settings, timeoutMs);
    // A server lives long and keeps little. Left to grow, V8's young generation alone reaches 128 MB on Node 24.
    setFlagsFromString('--semi-space-growth-factor=1');
  }

  async callTool(tool: Tool, args: unknown, context: ServerContext, ask?: (question: string) => boolean) {
    // Over HTTP, a client that hangs up has no result delivered either.
    const hungUp = context.http?.req?.signal;
    const signal = hungUp ? AbortSignal.any([context.mcpReq.signal, hungUp]) : context.mcpReq.signal;
    const approve: Caller['approve'] = ask && (async (preview) => ask(render.renderPreview(preview)));
    const call = new actions.Call(this.#session, { signal, approve });
    const ticker = reportProgress(context);
    let succeeded = false;
    try {
      const style = { fenced: true, maxBytes: this.#session.settings.count('TECHNOCORE_MAX_OUTPUT_BYTES') };
      const text = await tool.run(args, { call, actions, render, style });
      succeeded = true;
      return { content: [{ type: 'text', text }] } satisfies CallToolResult;
    } finally {
      clearInterval(ticker);
      // By the next turn of the event loop the result is on its way, unless the call was cancelled.
      const delivered = succeeded && !signal.aborted;
      setImmediate(() => call.end(delivered).catch((error: unknown) => console.error(failureText(error))));
    }
  }

  async readDocument(name: 'manual' | 'patterns', signal: AbortSignal): Promise<string> {
    return fence(await perform(this.#session, { signal }, (call) => actions.readDocument(call, name)));
  }
}

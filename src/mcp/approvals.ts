import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type ElicitRequestFormParams,
  inputRequired,
  inputResponse,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Answer } from '../core/call.js';
import type { JsonObject } from '../protocol/json.js';
import { isObject } from '../protocol/json.js';

/** As long as the draft behind a question lasts. */
const LIFE_MS = 7 * 24 * 60 * 60_000;
const MAX_OPEN = 100;

/** A question as a host shows it. */
export interface Prompt {
  message: string;
  /** The draft that it is about. */
  draft?: string;
  /** The destination that the person may spare further questions. */
  always?: string;
  /** Why to take care, if the message does not say. */
  warning?: string;
}

/** Thrown through the gate to end this round of the call. The host repeats the call with the person's answer. */
export class ApprovalNeeded extends Error {
  override readonly name = 'ApprovalNeeded';

  constructor(readonly result: ReturnType<typeof inputRequired>) {
    super('approval needed');
  }
}

/** Only the newer protocol era has them in each request. */
function capabilitiesIn({ mcpReq }: ServerContext): unknown {
  const envelope: unknown = mcpReq.envelope;
  return isObject(envelope) && envelope[CLIENT_CAPABILITIES_META_KEY];
}

export const isNewEra = (context: ServerContext) => Boolean(capabilitiesIn(context));

export function canAsk(context: ServerContext, negotiated: ClientCapabilities | undefined): boolean {
  const capabilities = capabilitiesIn(context) || negotiated;
  const elicitation = isObject(capabilities) && capabilities.elicitation;
  return isObject(elicitation) && ('form' in elicitation || !('url' in elicitation));
}

const formFor = ({ message, always, warning }: Prompt): ElicitRequestFormParams => ({
  message,
  requestedSchema: {
    type: 'object',
    properties: {
      // Codex sorts the fields by name, and preselects the default.
      approve: { type: 'boolean', title: `Approve this write${warning ? ` (${warning})` : ''}`, default: false },
      ...(always && { remember: { type: 'boolean', title: `Never ask about ${always} again`, default: false } }),
    },
    required: ['approve'],
  },
});

/** A host that runs unattended cancels the question, and so does a person who closes it. */
function answerIn({ action, content }: { action: string; content?: JsonObject }): Answer {
  if (action === 'cancel') return 'dismissed';
  if (action !== 'accept' || content?.approve !== true) return 'no';
  return content.remember === true ? 'always' : 'yes';
}

/** Puts questions to the person. An answer counts once, and only for the very question that was shown. */
export class Approvals {
  /** By a random handle. */
  readonly #open = new Map<string, { question: string; askedAt: number }>();

  /** The host holds the call while the question is open, so the server has no say in how long that is. */
  #askInRounds(context: ServerContext, prompt: Prompt): Answer {
    const [handle, question] = [String(context.mcpReq.requestState()), JSON.stringify(prompt)];
    const asked = this.#open.get(handle);
    this.#open.delete(handle);
    const answer = inputResponse(context.mcpReq.inputResponses, 'approve');
    if (answer.kind === 'elicit' && asked?.question === question && Date.now() - asked.askedAt < LIFE_MS)
      return answerIn(answer);

    const requestState = crypto.randomUUID();
    this.#open.set(requestState, { question, askedAt: Date.now() });
    for (const old of [...this.#open.keys()].slice(0, -MAX_OPEN)) this.#open.delete(old);
    const approve = inputRequired.elicit(formFor(prompt));
    throw new ApprovalNeeded(inputRequired({ inputRequests: { approve }, requestState }));
  }

  /** In the older era the question outlives its call, and this resolves whenever the person answers. */
  async ask(context: ServerContext, prompt: Prompt): Promise<Answer> {
    if (isNewEra(context)) return this.#askInRounds(context, prompt);
    const request = { method: 'elicitation/create', params: formFor(prompt) } as const;
    return context.mcpReq.send(request, { timeout: LIFE_MS }).then(answerIn, () => 'dismissed');
  }
}

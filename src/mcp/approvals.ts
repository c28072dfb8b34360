import { randomUUID } from 'node:crypto';
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  inputRequired,
  inputResponse,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { isObject } from '../protocol/json.js';

const LIFE_MS = 10 * 60_000;
const MAX_OPEN = 100;

/** A host that runs unattended cancels the question, and so does a person who closes it. */
export type Decision = 'yes' | 'no' | 'unanswered';

/** Thrown through the gate to end this round of the call. The host repeats the call with the person's answer. */
export class ApprovalNeeded extends Error {
  constructor(readonly result: ReturnType<typeof inputRequired>) {
    super('approval needed');
  }
}

/** Each protocol era keeps the client's capabilities in its own place. */
export function canAsk(context: ServerContext, negotiated: ClientCapabilities | undefined): boolean {
  const envelope: unknown = context.mcpReq.envelope;
  const capabilities = (isObject(envelope) && envelope[CLIENT_CAPABILITIES_META_KEY]) || negotiated;
  const elicitation = isObject(capabilities) && capabilities.elicitation;
  return isObject(elicitation) && ('form' in elicitation || !('url' in elicitation));
}

/** Open questions, by a random handle. An answer counts once, and only for the very question that was shown. */
export class Approvals {
  readonly #open = new Map<string, { question: string; askedAt: number }>();

  decide(context: ServerContext, question: string): Decision {
    const handle = String(context.mcpReq.requestState());
    const asked = this.#open.get(handle);
    this.#open.delete(handle);
    const answer = inputResponse(context.mcpReq.inputResponses, 'approve');
    if (answer.kind === 'elicit' && asked?.question === question && Date.now() - asked.askedAt < LIFE_MS) {
      if (answer.action === 'cancel') return 'unanswered';
      return answer.action === 'accept' && answer.content?.approve === true ? 'yes' : 'no';
    }

    const requestState = randomUUID();
    this.#open.set(requestState, { question, askedAt: Date.now() });
    for (const old of [...this.#open.keys()].slice(0, -MAX_OPEN)) this.#open.delete(old);
    const approve = inputRequired.elicit({
      message: question,
      requestedSchema: {
        type: 'object',
        properties: { approve: { type: 'boolean', title: 'Approve this write' } },
        required: ['approve'],
      },
    });
    throw new ApprovalNeeded(inputRequired({ inputRequests: { approve }, requestState }));
  }
}

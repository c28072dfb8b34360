import type { Interface, Parsed, Shape } from '../core/arguments.js';
import { type Call, type Caller, perform } from '../core/call.js';
import type { Capability, Stream } from '../core/capability.js';
import { parseArguments } from '../core/parse-arguments.js';
import type { Session } from '../core/session.js';
import { checkNames, finishDraft } from '../outbox/index.js';
import { toTechnocoreError } from '../protocol/errors.js';
import { isObject } from '../protocol/json.js';

async function prepare<S extends Shape>(
  call: Call,
  capability: Pick<Capability<S>, 'arguments' | 'tool'>,
  input: unknown,
  via: Interface,
): Promise<Parsed<S>> {
  const { arguments: shape, tool } = capability;
  // As they came, since a refusal may suggest another spelling of one.
  const given = Object.entries(isObject(input) ? input : {});
  await checkNames(
    call,
    given.flatMap(([key, value]) => (shape[key]?.isName && typeof value === 'string' ? value : [])),
  );
  const args = parseArguments(shape, input, {
    via,
    writes: tool?.effect === 'appends' || tool?.effect === 'replaces',
    serviceUrl: () => call.service.url,
    remark: (line) => call.remark(line),
  });
  call.printer.verbose = args.verbose === true;
  return args;
}

/** The one way from any interface to a capability. */
export async function invoke<S extends Shape, Result>(
  call: Call,
  capability: Capability<S, Result>,
  input: unknown,
  via: Interface,
): Promise<Result> {
  const args = await prepare(call, capability, input, via);
  if (capability.tool) call.request = { tool: capability.tool.name, via, input: isObject(input) ? { ...input } : {} };
  try {
    const result = await capability.run(call, args);
    finishDraft(call, { result });
    return result;
  } catch (error) {
    finishDraft(call, { error });
    throw error;
  }
}

export async function* invokeStream<S extends Shape, Result>(
  session: Session,
  caller: Caller,
  capability: Stream<S, Result>,
  input: unknown,
  via: Interface,
): AsyncGenerator<Result> {
  const args = await perform(session, caller, (call) => prepare(call, capability, input, via));
  try {
    yield* capability.stream(session, caller, args);
  } catch (error) {
    throw toTechnocoreError(error);
  }
}

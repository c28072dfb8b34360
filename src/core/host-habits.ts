// What hosts do to a tool's arguments, which the model cannot stop.
import type { Argument } from './arguments.js';

/** Keys that hosts and their wrappers add for their own bookkeeping, some to every call, so none is refused. */
const HOST_KEY =
  /^(?:_+[a-z]*(?:id|meta|intent|context)|(?:tool_?)?(?:call|use)_?id|(?:session|trace|span|run|invocation)_?id|random_?string|chat_?input|explanation|reason(?:ing)?|rationale|thought|intent|purpose|description|task_progress|wait_?for_?previous(?:_?tools)?|tool_?(?:name|summary|action))$/i;

export const isHostKey = (key: string) => HOST_KEY.test(key.replace(/(?<=^_+[a-z]+)_/i, ''));

export const isEmpty = (value: unknown) =>
  value == null ||
  (typeof value === 'string' ? value.trim() === '' : typeof value === 'object' && Object.keys(value).length === 0);

export const isNullWord = (value: unknown) => value === 'null' || value === 'undefined';

/** Whether a host has filled this in for an optional argument that the model left out. */
export function isFiller({ schema, isCondition }: Argument<unknown>, value: unknown): boolean {
  const isBelowRange = (value === 0 || value === '0') && Number(schema.minimum) > 0;
  // A note can hold the word "null", and dropping a condition would overwrite it.
  return isEmpty(value) || isBelowRange || (isNullWord(value) && !isCondition);
}

import { invalidArgument } from '../protocol/errors.js';
import { isObject } from '../protocol/json.js';
import { fromUser, joined, type Line, ours } from '../protocol/line.js';
import type { Argument, Interface, Parsed, Shape } from './arguments.js';

/** `ifAbsent` is `if_absent` for a tool and `if-absent` for a command. */
export function spell(key: string, via: Interface): string {
  return via === 'library'
    ? key
    : key.replace(/[A-Z]/g, (letter) => `${via === 'tool' ? '_' : '-'}${letter.toLowerCase()}`);
}

/** The arguments that this interface offers, each with its key and its spelling there. */
export function offered(
  shape: Shape,
  via: Interface,
): { key: string; spelling: string; argument: Argument<unknown> }[] {
  return Object.entries(shape)
    .filter(([, { only }]) => only?.includes(via) ?? true)
    .map(([key, argument]) => ({ key, spelling: spell(key, via), argument }));
}

/** The one check of arguments, whichever interface they came through. `null` means absent. */
export function parseArguments<S extends Shape>(shape: S, input: unknown, via: Interface): Parsed<S> {
  const given = new Map(Object.entries(isObject(input) ? input : {}).filter(([, value]) => value != null));
  const known = offered(shape, via);
  const takes = (): Line =>
    joined(
      known.map(({ spelling }) => fromUser(spelling)),
      ', ',
    ) || ours`no arguments`;

  // A misspelt condition must not turn into an unconditional write.
  const unknown = [...given.keys()].find((key) => !known.some(({ spelling }) => spelling === key));
  if (unknown !== undefined)
    throw invalidArgument(ours`There is no argument "${fromUser(unknown.slice(0, 40))}". This takes: ${takes()}.`);

  const parsed = known.flatMap(({ key, spelling, argument }) => {
    const label = fromUser(via === 'command' && argument.isOptional ? `--${spelling}` : spelling);
    if (given.has(spelling)) return [[key, argument.parse(given.get(spelling), label)]];
    if (argument.isOptional) return [];
    throw invalidArgument(
      via === 'command' ? ours`--${label} is required.` : ours`${label} is missing. This takes: ${takes()}.`,
    );
  });
  return Object.fromEntries(parsed);
}

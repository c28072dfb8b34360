import { invalidArgument } from '../protocol/errors.js';
import { isObject } from '../protocol/json.js';
import { fromUser, joined, type Line, ours } from '../protocol/line.js';
import { nearest } from '../protocol/near-miss.js';
import type { Argument, Interface, Parsed, Shape, Surroundings } from './arguments.js';
import { isEmpty, isFiller, isHostKey, isNullWord } from './host-habits.js';

/** `ifAbsent` is `if_absent` for a tool and `if-absent` for a command. */
export function spell(key: string, via: Interface): string {
  return via === 'library'
    ? key
    : key.replace(/[A-Z]/g, (letter) => `${via === 'tool' ? '_' : '-'}${letter.toLowerCase()}`);
}

interface Offered {
  key: string;
  spelling: string;
  argument: Argument<unknown>;
}

/** The arguments that this interface offers, each with its key and its spelling there. */
export function offered(shape: Shape, via: Interface): Offered[] {
  return Object.entries(shape)
    .filter(([, { only }]) => only?.includes(via) ?? true)
    .map(([key, argument]) => ({ key, spelling: spell(key, via), argument }));
}

export interface Parsing extends Surroundings {
  via: Interface;
  /** The call changes something, so an argument that is not understood might have been meant to limit that. */
  writes?: boolean;
}

const namesOf = (known: Offered[]): Line =>
  joined(
    known.map(({ spelling }) => fromUser(spelling)),
    ', ',
  ) || ours`no arguments`;

const shownKey = (key: string) => fromUser(key.slice(0, 40).replace(/[^\w-]/g, '?'));

/** Throws if it could change the meaning. Otherwise, whether the caller should hear that it was ignored. */
function checkUnknownKey(key: string, value: unknown, known: Offered[], { via, writes }: Parsing): boolean {
  const shown = shownKey(key);
  const meant = nearest(
    key,
    known.map(({ spelling }) => spelling),
  );
  if (via === 'tool' && isEmpty(value)) return false;
  // A model may have meant a "description" or a "reason" as part of what it writes.
  if (via === 'tool' && !meant && isHostKey(key)) return writes === true && !key.startsWith('_');
  if (meant) throw invalidArgument(ours`There is no argument "${shown}". Did you mean ${fromUser(meant)}?`);
  if (via !== 'tool' || writes)
    throw invalidArgument(ours`There is no argument "${shown}", so nothing was done. This takes: ${namesOf(known)}.`);
  return !key.startsWith('_');
}

/** A path such as `/kv/plans/today` gives two arguments at once. */
function unfold(given: Map<string, unknown>, known: Offered[], parsing: Parsing): void {
  const paths = known.flatMap(({ spelling, argument }) => {
    const value = given.get(spelling);
    const parts = typeof value === 'string' && argument.unfold?.(value, parsing);
    if (parts) given.delete(spelling);
    return parts ? Object.entries(parts) : [];
  });
  for (const [name, value] of paths) {
    if (value === undefined) continue;
    if (
      String(given.get(name) ?? value).toLowerCase() !== value.toLowerCase() ||
      !known.some(({ spelling }) => spelling === name)
    )
      throw invalidArgument(
        ours`The path names a ${fromUser(name)} that does not fit the other arguments. Give the names alone.`,
      );
    given.set(name, value);
  }
}

/** The one check of arguments, whichever interface they came through. `null` means absent. */
export function parseArguments<S extends Shape>(shape: S, input: unknown, parsing: Parsing): Parsed<S> {
  const { via, remark } = parsing;
  const known = offered(shape, via);
  const given = new Map<string, unknown>();
  const ignored: Line[] = [];
  for (const [name, value] of Object.entries(isObject(input) ? input : {})) {
    if (value == null) continue;
    const argument = known.find(({ spelling }) => spelling === name)?.argument;
    if (!argument) {
      if (checkUnknownKey(name, value, known, parsing)) ignored.push(ours`"${shownKey(name)}"`);
    } else if (
      via !== 'tool' ||
      !((argument.isOptional && isFiller(argument, value)) || (argument.unfold && isEmpty(value)))
    )
      given.set(name, value);
    else if (isNullWord(value) && argument.ifNullWord) remark(argument.ifNullWord);
  }
  if (ignored.length > 0) {
    const fate =
      ignored.length > 1 ? ours`are no arguments of this tool, and were` : ours`is no argument of this tool, and was`;
    remark(ours`${joined(ignored.slice(0, 8), ', ')} ${fate} ignored${parsing.writes ? ours` and not sent` : ''}`);
  }
  unfold(given, known, parsing);

  const parsed = known.flatMap(({ key, spelling, argument }) => {
    const isOption = via === 'command' && argument.help !== undefined;
    const label = fromUser(isOption ? `--${spelling}` : spelling);
    if (given.has(spelling)) return [[key, argument.parse(given.get(spelling), label, parsing)]];
    if (argument.isOptional) return [];
    throw invalidArgument(
      via === 'command' ? ours`${label} is required.` : ours`${label} is missing. This takes: ${namesOf(known)}.`,
    );
  });
  return Object.fromEntries(parsed);
}

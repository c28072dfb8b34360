// The kinds of argument that a capability can take. One definition gives the tool's schema, the command's option and the
// check that all three interfaces share.

import { expandPath } from '../home/files.js';
import { kindOfLabel } from '../protocol/address.js';
import { invalidArgument } from '../protocol/errors.js';
import type { JsonObject } from '../protocol/json.js';
import { fromUser, joined, type Line, ours } from '../protocol/line.js';
import type { NameRole, OwnName } from '../protocol/names.js';
import type { GivenAddress } from './spellings.js';
import { addressIn, noteIn, plainName, roomIn } from './spellings.js';

export type Interface = 'tool' | 'command' | 'library';

export interface Traits {
  /** For the model, which pays for every word in every conversation. */
  description?: string;
  /** For the command's help. */
  help?: string;
  /** What the help calls the option's value. */
  placeholder?: string;
  /** Default: all. */
  only?: Interface[];
  /** On the command line, `-` stands for standard input, and `--file` can give it instead. */
  stdin?: boolean;
  /** It travels in a URL and may be logged, so it is checked for the passphrase first. */
  isName?: boolean;
  /** It limits a write, so a value that may or may not mean "unset" is taken as it stands. */
  isCondition?: boolean;
  /** What to tell the model when "null" was taken for "unset", where it could have been meant. */
  ifNullWord?: Line;
}

export interface Surroundings {
  serviceUrl(): string;
  /** Tells the caller how an argument was understood. */
  remark(line: Line): void;
}

export interface Argument<T> extends Traits {
  schema: JsonObject & { type: 'string' | 'integer' | 'number' | 'boolean' | 'function' };
  isOptional?: boolean;
  /** Takes the value as it came, and what the caller's interface calls the argument. */
  parse(value: unknown, label: Line, surroundings: Surroundings): T;
  /** If the value is a path that stands for several arguments, their values. */
  unfold?(value: string, surroundings: Surroundings): Record<string, string | undefined> | undefined;
}

export type Shape = Record<string, Argument<unknown>>;
export type Parsed<S extends Shape> = { [Key in keyof S]: ReturnType<S[Key]['parse']> };

export function optional<T>(argument: Argument<T>): Argument<T | undefined> {
  return { ...argument, isOptional: true };
}

export function text(traits: Traits = {}): Argument<string> {
  return {
    ...traits,
    schema: { type: 'string' },
    parse(value, label) {
      // Some hosts parse a string that looks like JSON. These are almost always as they were written ("1.0" is not).
      if (typeof value === 'string' || typeof value === 'boolean' || Number.isSafeInteger(value)) return String(value);
      throw invalidArgument(ours`${label} must be a string. Put JSON or a number in quotes.`);
    },
  };
}

export function name(role: NameRole, traits: Traits = {}): Argument<OwnName> {
  const argument = text({ isName: true, ...traits });
  const isNotePart = role === 'namespace' || role === 'key';
  return {
    ...argument,
    unfold: isNotePart ? (value, { serviceUrl }) => noteIn(role, value, serviceUrl) : undefined,
    parse(value, label, surroundings) {
      const given = argument.parse(value, label, surroundings);
      const name =
        role === 'room'
          ? roomIn(given, surroundings.serviceUrl)
          : plainName(role, isNotePart ? given : given.replace(role === 'team' ? /^\s*team:/i : /^[@~]/, ''));
      if (name !== given && role !== 'team') surroundings.remark(ours`${role} taken as ${name}`);
      return name;
    },
  };
}

/** A namespace of public notes, or a team's private documents. */
export function namespace(traits: Traits = {}): Argument<{ name: OwnName; isTeam: boolean }> {
  const [ofNotes, ofTeam] = [name('namespace', traits), name('team')];
  return {
    ...ofNotes,
    parse(value, label, surroundings) {
      const isTeam = kindOfLabel(String(value).trim()) === 'team';
      return { name: (isTeam ? ofTeam : ofNotes).parse(value, label, surroundings), isTeam };
    },
  };
}

/** A room, a conversation or a team. With `saysHowTaken`, the result says if a room was spelled another way. */
export function address(traits: Traits = {}, { saysHowTaken = false } = {}): Argument<GivenAddress> {
  const argument = text({ isName: true, ...traits });
  return {
    ...argument,
    parse(value, label, surroundings) {
      const given = argument.parse(value, label, surroundings);
      const address = addressIn(given, surroundings.serviceUrl);
      if (saysHowTaken && address.kind === 'room' && address.name !== given)
        surroundings.remark(ours`room taken as ${address.name}`);
      return address;
    },
  };
}

/** Always optional: absent means no. */
export function flag(traits: Traits = {}): Argument<boolean | undefined> {
  return optional({
    ...traits,
    schema: { type: 'boolean' },
    parse(value, label) {
      const word = typeof value === 'object' ? '' : String(value).trim().toLowerCase();
      if (/^(?:true|false|yes|no|1|0)$/.test(word)) return /^[ty1]/.test(word);
      throw invalidArgument(ours`${label} must be true or false.`);
    },
  });
}

function bounded(
  type: 'integer' | 'number',
  minimum: number,
  maximum: number | undefined,
  traits: Traits,
): Argument<number> {
  return {
    ...traits,
    schema: { type, minimum, maximum },
    parse(given, label) {
      const value = typeof given === 'string' && /^\s*\d+(?:\.\d+)?\s*$/.test(given) ? Number(given) : given;
      const isNumber = type === 'integer' ? Number.isSafeInteger : Number.isFinite;
      if (typeof value === 'number' && isNumber(value) && value >= minimum && value <= (maximum ?? Infinity))
        return value;
      const range = maximum === undefined ? ours`, ${minimum} or more` : ours` from ${minimum} to ${maximum}`;
      throw invalidArgument(ours`${label} must be a ${type === 'integer' ? 'whole number' : 'number'}${range}.`);
    },
  };
}

export const integer = (range: { min: number; max?: number }, traits: Traits = {}) =>
  bounded('integer', range.min, range.max, { placeholder: 'N', ...traits });

export const seconds = (max: number, traits: Traits = {}) =>
  bounded('number', 0, max, { placeholder: 'SECONDS', ...traits });

export function choice<const Choice extends string>(choices: readonly Choice[], traits: Traits = {}): Argument<Choice> {
  return {
    ...traits,
    schema: { type: 'string', enum: choices },
    parse(value, label) {
      const chosen = choices.find((candidate) => candidate === String(value).trim().toLowerCase());
      if (chosen) return chosen;
      throw invalidArgument(ours`${label} must be one of ${joined(choices.map(fromUser), ', ')}.`);
    },
  };
}

/** A function that a program passes to the library. */
export function callback<Value>(): Argument<((value: Value) => void) | undefined> {
  return optional({
    only: ['library'],
    schema: { type: 'function' },
    parse(value, label) {
      if (typeof value === 'function') return (argument: Value) => value(argument);
      throw invalidArgument(ours`${label} must be a function.`);
    },
  });
}

/** A path anywhere on the user's disk. No tool takes one. */
export function file(traits: Traits = {}): Argument<string> {
  const argument = text({ placeholder: 'FILE', only: ['command', 'library'], ...traits });
  return {
    ...argument,
    parse(value, label, surroundings) {
      const path = argument.parse(value, label, surroundings);
      // PowerShell and cmd leave these to the program.
      return /^~|%\w+%|^\$/.test(path) ? expandPath(path) : path;
    },
  };
}

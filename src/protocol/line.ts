import { exposeHidden } from './hidden.js';

declare const outsideTheFence: unique symbol;

/** Text that may stand outside the fence: our own words, the user's, and values that we validated. */
export type Line = string & { readonly [outsideTheFence]: true };

/** `T` if it is a fixed set of words, such as the error codes, and `never` for a string that could be anything. */
export type FixedWords<T> = T extends string ? (Record<never, never> extends Record<T, true> ? never : T) : never;

type Safe<T> = T extends Line | number ? T : FixedWords<T>;

/** A template tag that does not compile if a value in it could be a stranger's text. */
export function ours<const Values extends readonly (string | number)[]>(
  words: TemplateStringsArray,
  ...values: Values & { [Index in keyof Values]: Safe<Values[Index]> }
): Line {
  return String.raw({ raw: words }, ...values) as Line;
}

/** For what the user or the caller gave us, such as a path or a setting. Never for anything that the service sent. */
export function fromUser(text: string): Line {
  return exposeHidden(text) as Line;
}

export const hexOf = (bytes: Buffer) => bytes.toString('hex') as Line;

/** Leaves out the lines that are absent. */
export const given = (lines: readonly (Line | false | undefined)[]) => lines.filter((line) => typeof line === 'string');

/** Leaves out the parts that are absent. */
export function joined(parts: readonly (Line | false | undefined)[], separator: ' ' | ', ' | '; ' | '\n'): Line {
  return given(parts).join(separator) as Line;
}

export function plural<const Noun extends string>(count: number, noun: Noun & FixedWords<Noun>): Line {
  return `${count} ${noun}${count === 1 ? '' : 's'}` as Line;
}

/** A time in UTC, to the second. */
export function timeLine(unixMs: number): Line {
  return `${new Date(unixMs).toISOString().slice(0, -5)}Z` as Line;
}

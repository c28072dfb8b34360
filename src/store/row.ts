// Describes a row once, for both its type and the check that what SQLite returns has that type.

import type { Did } from '../protocol/did.js';
import type { Line } from '../protocol/line.js';
import type { Name, OwnName } from '../protocol/names.js';
import { isName } from '../protocol/names.js';
import type { Nonce } from '../protocol/nonce.js';
import { isNonce } from '../protocol/nonce.js';
import type { SqlValue } from './driver.js';

/** Gives null for a value of another type. */
type Column<T> = (value: SqlValue | undefined) => T | null;
type ValueOf<C> = C extends Column<infer T> ? Exclude<T, null> : never;
type Fields<S> = { [Key in keyof S as undefined extends ValueOf<S[Key]> ? never : Key]: ValueOf<S[Key]> } & {
  [Key in keyof S as undefined extends ValueOf<S[Key]> ? Key : never]?: ValueOf<S[Key]>;
};

/** Gives undefined for a row of another shape. */
export type RowReader<T> = (row: Record<string, SqlValue>) => T | undefined;
export type Row<Reader extends RowReader<unknown>> = NonNullable<ReturnType<Reader>>;

const textThat =
  <T extends string>(test: (value: string) => boolean): Column<T> =>
  (value) =>
    typeof value === 'string' && test(value) ? (value as T) : null;
const number: Column<number> = (value) => (typeof value === 'number' ? value : null);
const flag: Column<boolean> = (value) => (typeof value === 'number' ? value !== 0 : null);

export const column = {
  number,
  flag,
  text: textThat<string>(() => true),
  /** Separated by spaces. */
  words: ((value) => (typeof value === 'string' ? value.split(' ').filter(Boolean) : null)) satisfies Column<string[]>,
  name: textThat<Name>(isName),
  /** For a column in which only the user's names and ours are stored. */
  ownName: textThat<OwnName>(isName),
  /** Its key was decoded before it was stored, which is too slow to repeat for each row. */
  did: textThat<Did>((value) => /^did:key:z6Mk\w{44}$/.test(value)),
  nonce: textThat<Nonce>(isNonce),
  /** For a column in which only our own words are stored. */
  line: textThat<Line>(() => true),
  oneOf: <const Word extends string>(...words: Word[]) =>
    textThat<Word>((value) => words.some((word) => word === value)),
};

export const nullable =
  <T>(read: Column<T>): Column<T | undefined> =>
  (value) =>
    value == null ? undefined : read(value);

/** Takes only these columns, and leaves out those that are NULL. */
export function rowOf<S extends Record<string, Column<unknown>>>(shape: S): RowReader<Fields<S>> {
  const columns = Object.entries(shape);
  return (row) => {
    const fields: Record<string, unknown> = {};
    for (const [name, read] of columns) {
      const value = read(row[name]);
      if (value === null) return undefined;
      if (value !== undefined) fields[name] = value;
    }
    return fields as Fields<S>;
  };
}

import type { Name } from '../protocol/names.js';

declare const madeOfNames: unique symbol;

/** The service also accepts writes by GET, so an unchecked "/" in a name could turn a read into a write. */
export type Path = string & { readonly [madeOfNames]: true };

/** A template tag that takes only validated names and numbers. */
export function path(words: TemplateStringsArray, ...values: (Name | Path | number)[]): Path {
  return String.raw({ raw: words }, ...values) as Path;
}

/** The CDN serves reads up to 30 s old unless the query is one that it has not seen. */
export const uncached = () => Math.floor(Math.random() * 2 ** 48);

/** What a rule found, and where in the text that it was given. It never holds the secret. */
export interface Finding {
  kind: string;
  index: number;
}

/** The first match of a global pattern that passes the test. */
export function firstMatch(
  kind: string,
  text: string,
  pattern: RegExp,
  isSecret: (match: RegExpExecArray) => boolean = () => true,
): Finding | undefined {
  for (const match of text.matchAll(pattern)) if (isSecret(match)) return { kind, index: match.index };
  return undefined;
}

/** The first thing that `find` gives for any of the items. */
export function firstOf<Item, Found>(
  items: Iterable<Item>,
  find: (item: Item) => Found | undefined,
): Found | undefined {
  for (const item of items) {
    const found = find(item);
    if (found) return found;
  }
  return undefined;
}

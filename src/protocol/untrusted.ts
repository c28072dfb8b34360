/**
 * `inside`: private mail of a contact or a team. `former`: that of someone who no longer is one, or is not proved to be.
 * `known`: what they or we wrote in public, and their names. `outside`: anything else.
 */
export type Origin = 'inside' | 'former' | 'known' | 'outside';

/**
 * A string that a stranger or the service chose. It is not assignable to `string` and prints as a placeholder, so it
 * reaches a result or an error only where code asks for it by name.
 */
export class Untrusted {
  readonly #text: string;
  readonly #origin: Origin;

  constructor(text: string, origin: Origin = 'outside') {
    this.#text = text;
    this.#origin = origin;
  }

  get origin(): Origin {
    return this.#origin;
  }

  /** The exact text. Pass it through `fence` before a model or a terminal sees it. */
  reveal(): string {
    return this.#text;
  }

  /** A text made from this one, such as a part of it. It has the same origin. */
  derive(text: string): Untrusted {
    return new Untrusted(text, this.#origin);
  }

  toJSON(): string {
    return this.#text;
  }

  toString(): string {
    return '[untrusted text]';
  }
}

/** Of all the texts in a result, however deep. */
export function originsIn(value: unknown, found = new Set<Origin>()): Set<Origin> {
  if (value instanceof Untrusted) return found.add(value.origin);
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return found;
  const parts = value instanceof Map || value instanceof Set ? value.values() : Object.values(value);
  for (const part of parts) originsIn(part, found);
  return found;
}

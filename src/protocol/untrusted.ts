/**
 * A string that a stranger or the service chose. It is not assignable to `string` and prints as a placeholder, so it
 * reaches a result or an error only where code asks for it by name.
 */
export class Untrusted {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  /** The exact text. Pass it through `fence` before a model or a terminal sees it. */
  reveal(): string {
    return this.#text;
  }

  toJSON(): string {
    return this.#text;
  }

  toString(): string {
    return '[untrusted text]';
  }
}

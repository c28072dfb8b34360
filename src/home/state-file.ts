import { rmSync } from 'node:fs';
import { TechnocoreError } from '../protocol/errors.js';
import { tryParseObject } from '../protocol/json.js';
import { readTextIfPresent, replaceFile } from './files.js';
import { withLock } from './lock.js';

const VERSION = 1;

export interface Format<T> {
  safeParse(value: unknown): { success: true; data: T } | { success: false };
}

/** A private, versioned JSON file. One that cannot be understood is reported and left as it is. */
export class StateFile<T extends object, Empty = T> {
  constructor(
    readonly path: string,
    private readonly format: Format<T>,
    private readonly empty: () => Empty,
  ) {}

  read(): T | Empty {
    const text = readTextIfPresent(this.path);
    if (text === undefined) return this.empty();
    const { version, ...fields } = tryParseObject(text) ?? {};
    const parsed = this.format.safeParse(fields);
    if (version === VERSION && parsed.success) return parsed.data;
    throw new TechnocoreError(
      'STATE_DAMAGED',
      typeof version === 'number' && version > VERSION
        ? `${this.path} was written by a newer release. Upgrade technocore-mcp.`
        : `${this.path} is damaged and was left as it is. Restore it, or move it away to start that state afresh.`,
    );
  }

  write(value: T): Promise<void> {
    return replaceFile(this.path, `${JSON.stringify({ version: VERSION, ...value })}\n`);
  }

  remove(): void {
    rmSync(this.path, { force: true });
  }

  update<Result>(this: StateFile<T, T>, edit: (value: T) => Result): Promise<Result> {
    return editStored(this, edit);
  }
}

/** Lets `edit` change the stored value in place, under a lock, and saves it if it did. */
export function editStored<T, Result>(
  store: { path: string; read(): T; write(value: T): Promise<void> },
  edit: (value: T) => Result,
): Promise<Result> {
  return withLock(store.path, async () => {
    const value = store.read();
    const before = JSON.stringify(value);
    const result = edit(value);
    if (JSON.stringify(value) !== before) await store.write(value);
    return result;
  });
}

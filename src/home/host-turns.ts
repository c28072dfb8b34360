// Who began each turn of a host. The guard and the server share this through small files, since the guard runs before
// every tool call and must not open the store.

import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DAY_MS } from '../protocol/time.js';
import { readSignal, removeSignal, writeSignal } from './signal-files.js';

const KEPT_MS = 30 * DAY_MS;

/** In `models`, where web search is off. */
export const ANY_MODEL = '*';

/** What a woken agent may do: only read its mail and report, or also work with contacts and teams. */
export type WakeMode = 'report' | 'work';

/** `exposed`: a turn that could work until it was shown an outsider's text. */
export type TurnKind = WakeMode | 'person' | 'exposed';

/**
 * `turn` holds a turn's kind. `session`, `agent` and `call` hold the id of the turn that a host's session is in, or
 * that a subagent or a tool call belongs to. `guarded` holds the mode in which the guard has been seen to run in a
 * session, and `listener` what the monitor of one host process has to say. In Codex, `model` holds a session's model,
 * `models` those that it may be woken with, and `waker` which session the server with that pid would wake.
 * `imitated` marks a session whose model has given a tool the words of a ring.
 */
type Entry = 'turn' | 'session' | 'agent' | 'call' | 'guarded' | 'imitated' | 'listener' | 'model' | 'models' | 'waker';

const namesIn = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);

/** For one entry of one host. */
export class HostTurns {
  readonly folder: string;

  constructor(home: string, entryName: string) {
    this.folder = join(home, 'turns', entryName);
  }

  static all(home: string): HostTurns[] {
    return namesIn(join(home, 'turns')).map((name) => new HostTurns(home, name));
  }

  #path(entry: Entry, id: string): string {
    return join(this.folder, `${entry}-${id.slice(0, 128).replace(/[^\w-]/g, '_')}`);
  }

  get(entry: Entry, id: unknown): string | undefined {
    return typeof id === 'string' ? readSignal(this.#path(entry, id)) : undefined;
  }

  set(entry: Entry, id: string, value: string): void {
    writeSignal(this.#path(entry, id), value);
  }

  remove(entry: Entry, id: string): void {
    removeSignal(this.#path(entry, id));
  }

  ids(entry: Entry): string[] {
    return namesIn(this.folder).flatMap((name) => (name.startsWith(`${entry}-`) ? name.slice(entry.length + 1) : []));
  }

  /** Unix milliseconds, or 0. */
  setAt(entry: Entry, id: string): number {
    return statSync(this.#path(entry, id), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  }

  /** A file that is being written, or was cut short, counts as the strictest kind. */
  kindOf(turn: unknown): TurnKind | undefined {
    const kind = this.get('turn', turn);
    return kind === undefined
      ? undefined
      : ((['person', 'work', 'exposed'] as const).find((known) => known === kind) ?? 'report');
  }

  /** Where no server has named any, none has rung. */
  allowsModel(session: unknown, model: unknown): boolean {
    const names = (this.get('models', session) ?? ANY_MODEL).split('\n');
    return names.includes(ANY_MODEL) || names.includes(String(model));
  }

  forgetOld(): void {
    for (const path of namesIn(this.folder).map((name) => join(this.folder, name)))
      if (Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > KEPT_MS) removeSignal(path);
  }
}

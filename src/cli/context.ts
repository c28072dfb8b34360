import { invalidArgument } from '../actions/arguments.js';
import { type Call, perform } from '../actions/call.js';
import { Session } from '../actions/session.js';
import { Settings, type SettingValues } from '../home/settings.js';
import type { Style } from '../render/frame.js';
import { print, toJson } from './output.js';
import { person } from './prompts.js';

/** One run of a command: its parsed arguments, and the way from an action to stdout. */
export class Context {
  #session?: Session;

  constructor(
    readonly args: string[],
    private readonly values: Record<string, unknown>,
  ) {}

  flag(name: string): boolean {
    return this.values[name] === true;
  }

  text(name: string): string | undefined {
    const value = this.values[name];
    // An unset shell variable must not fall back to a default, such as the live service.
    if (value === '') throw invalidArgument(`--${name} is empty. Give it a value.`);
    return typeof value === 'string' ? value : undefined;
  }

  required(name: string): string {
    const value = this.text(name);
    if (value === undefined) throw invalidArgument(`--${name} is required.`);
    return value;
  }

  number(name: string): number | undefined {
    const value = this.text(name);
    if (value !== undefined && !/^\d+(?:\.\d+)?$/.test(value)) throw invalidArgument(`--${name} takes a number.`);
    return value === undefined ? undefined : Number(value);
  }

  get overrides(): SettingValues {
    return { TECHNOCORE_IDENTITY: this.text('key'), TECHNOCORE_URL: this.text('base-url') };
  }

  get timeoutMs(): number | undefined {
    const seconds = this.number('timeout');
    if (seconds === 0 || Number(seconds) > 3600) throw invalidArgument('--timeout must be above 0 and at most 3600.');
    return seconds && seconds * 1000;
  }

  get session(): Session {
    this.#session ??= new Session(new Settings(this.overrides), this.timeoutMs);
    return this.#session;
  }

  /** When stdout is not a terminal, its reader may be an agent. */
  get style(): Style {
    return { fenced: !process.stdout.isTTY, verbose: this.flag('verbose') };
  }

  /** For commands that run until they are interrupted. */
  interruption(): AbortSignal {
    const controller = new AbortController();
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => controller.abort());
    return controller.signal;
  }

  show<T>(result: T, render: (result: T, style: Style) => string): Promise<void> {
    return print(this.flag('json') ? toJson(result) : render(result, this.style));
  }

  /** Runs an action and prints its result. */
  act<T>(action: (call: Call) => Promise<T>, render?: (result: T, style: Style) => string): Promise<T> {
    return perform(this.session, person(), async (call) => {
      const result = await action(call);
      if (render) await this.show(result, render);
      return result;
    });
  }
}

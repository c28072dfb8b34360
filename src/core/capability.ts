import type { Parsed, Shape } from './arguments.js';
import type { Call, Caller } from './call.js';
import type { Output, Printer } from './printer.js';
import type { Session } from './session.js';

export interface Tool {
  /** Without the `technocore_` that all share. */
  name: string;
  description: string;
  /** `local` uses no network, `consumes` marks mail as read or saves it, `configures` changes only what is stored here, `appends` adds to the service, and `replaces` overwrites. */
  effect: 'local' | 'reads' | 'consumes' | 'configures' | 'appends' | 'replaces';
  /** Listed only while writing is on. */
  needsWriting?: boolean;
}

export interface Command<Args = never, Result = never> {
  /**
   * Each way to call it, with the arguments that this way implies. `word` is literal, `NAME` is the argument `name`,
   * `[NAME]` may be left out, and `--flag` must be given. The other arguments become options.
   */
  forms: Record<string, Record<string, unknown>> | string[];
  summary: string;
  example: string;
  /** Which of `--agent`, `--key`, `--base-url` and `--timeout` apply. Default: all. `key` is the first two. */
  settings?: 'key' | 'agent' | 'none';
  /** What `--json` prints. Default: the result, as the library returns it. `false` if there is no such option. */
  json?: false | ((result: Result) => unknown[]);
  /** Whether to exit with 1, although there was a result. */
  failed?(result: Result): boolean;
  /** It returns while its work goes on. */
  leavesServerRunning?: boolean;
  /** Whether Ctrl+C is the ordinary way to end it. A stream always ends that way. */
  runsUntilInterrupted?(args: Args): boolean;
}

interface Common<S extends Shape, Result> {
  arguments: S;
  render(result: Result, printer: Printer): Output;
  /** Present if the MCP server offers it. */
  tool?: Tool;
  /** Present if the command line offers it. */
  command?: Command<Parsed<S>, Result>;
}

/** Something that a user can do, defined once for the tools, the commands and the library. */
export interface Capability<S extends Shape = Shape, Result = unknown> extends Common<S, Result> {
  run(call: Call, args: Parsed<S>): Result | Promise<Result>;
}

/** A capability with many results, for each of which it makes a call of its own. */
export interface Stream<S extends Shape = Shape, Result = unknown> extends Common<S, Result> {
  stream(session: Session, caller: Caller, args: Parsed<S>): AsyncIterable<Result>;
}

export const defineCapability = <S extends Shape, Result>(capability: Capability<S, Result>) => capability;
export const defineStream = <S extends Shape, Result>(stream: Stream<S, Result>) => stream;

/** Forgets the types of the arguments and the result, so that unlike capabilities can share a list. */
export const listed = (capability: { arguments: Shape }) => capability as Capability | Stream;

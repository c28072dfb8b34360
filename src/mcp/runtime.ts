import { setFlagsFromString } from 'node:v8';
import type { ServerContext } from '@modelcontextprotocol/server';
import type { Answer } from '../core/call.js';
import { Call, perform } from '../core/call.js';
import { noticeLines, Printer, type Style } from '../core/printer.js';
import { Session } from '../core/session.js';
import type { CodexWaker } from '../features/bell/codex-waker.js';
import { capabilityOfTool } from '../features/catalogue.js';
import { invoke } from '../features/invoke.js';
import { readDocument } from '../features/rooms/discovery.js';
import { allJobs } from '../features/upkeep/jobs.js';
import { hintAsRun } from '../home/hints.js';
import type { Settings } from '../home/settings.js';
import { unreadLine } from '../mail/readers.js';
import { keepRunningJobs } from '../mail/runner.js';
import { explain, toTechnocoreError, tryTo } from '../protocol/errors.js';
import { fence } from '../protocol/fence.js';
import { joined, type Line, ours } from '../protocol/line.js';
import type { Prompt } from './approvals.js';
import type { Delivery } from './deliveries.js';
import { limitsOf } from './host-limits.js';
import { LateAnswers } from './late-answers.js';
import type { Roots } from './project.js';
import { projectOf } from './project.js';
import { releasing } from './release.js';
import { wokenTurnOf } from './woken.js';

const PROGRESS_INTERVAL_MS = 2000;

/** What the server knows of the client that makes a call. */
export interface McpClient {
  name?: string;
  /** Present if it is Codex and wants to be woken by mail. */
  wakeUntil?: AbortSignal;
  ask?: (prompt: Prompt) => Promise<Answer>;
  roots: Promise<Roots>;
  track(delivery: Delivery): void;
}

function reportProgress({ mcpReq }: ServerContext): NodeJS.Timeout | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  return setInterval(() => {
    progress += PROGRESS_INTERVAL_MS / 1000;
    const params = { progressToken, progress, message: `Waited ${progress} s` };
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
  }, PROGRESS_INTERVAL_MS);
}

/** The SDK would pass a thrown message to the model as it is, so every failure is rendered here. */
export function failureText(error: unknown, runtime: Runtime | undefined, client?: string): string {
  return new Printer(tryTo(() => runtime?.styleFor(client)) ?? { fenced: true }).error(toTechnocoreError(error));
}

/** Runs tool calls. One per process, loaded on the first call. */
export class Runtime {
  readonly #session: Session;
  /** What should have been stored once a result was out, and could not be. */
  #unfinished: (() => void)[] = [];
  #waker?: CodexWaker;
  readonly #lateAnswers: LateAnswers;

  constructor(loadSettings: () => Settings, timeoutMs?: number) {
    this.#session = new Session(loadSettings, timeoutMs);
    this.#lateAnswers = new LateAnswers(this.#session);
    hintAsRun();
    // A server lives long and keeps little. Left alone, Node 24 grows its space for new objects to 128 MB.
    setFlagsFromString('--semi-space-growth-factor=1');
    // It would also let garbage grow to four times what a digest of a full room holds.
    setFlagsFromString('--heap-growing-percent=25');
  }

  #finish(step: () => void): Line | undefined {
    try {
      step();
      return undefined;
    } catch (error) {
      this.#unfinished.push(step);
      return ours`What an earlier result delivered could not be recorded, so mail may be repeated. ${explain(error)}`;
    }
  }

  /** One `.env` serves all hosts, so the user's cap never lifts a host's own. */
  styleFor(client: string | undefined): Style {
    const { settings } = this.#session;
    const maxBytes = Math.min(settings.count('TECHNOCORE_MAX_OUTPUT_BYTES'), limitsOf(client).maxBytes ?? Infinity);
    return { fenced: true, maxBytes, canSave: settings.switch('TECHNOCORE_ALLOW_WRITE') };
  }

  async callTool(name: string, args: unknown, context: ServerContext, host: McpClient): Promise<string> {
    const startedAt = performance.now();
    const capability = capabilityOfTool(name.replace('technocore_', ''));
    if (host.wakeUntil) {
      const { CodexWaker } = await import('../features/bell/codex-waker.js');
      this.#waker ??= new CodexWaker(this.#session, host.wakeUntil);
      this.#waker.noteCall(context.mcpReq._meta);
    }
    // Over HTTP, a client that hangs up has no result delivered either.
    const hungUp = context.http?.req?.signal;
    const signal = hungUp ? AbortSignal.any([context.mcpReq.signal, hungUp]) : context.mcpReq.signal;
    const [{ maxWaitSeconds, mayLackCommand, questionBox }, { ask }, { settings }] = [
      limitsOf(host.name),
      host,
      this.#session,
    ];
    const call = new Call(this.#session, {
      signal,
      style: this.styleFor(host.name),
      approve: ask && ((question) => this.#lateAnswers.ask(ask, question, signal, questionBox)),
      maxWaitSeconds,
      mayLackCommand,
      sessionPid: process.pid,
      ...projectOf(settings, context.http !== undefined, await host.roots),
      wakingProblem: () => this.#waker?.problem(),
      woken: wokenTurnOf(settings.home, context.mcpReq._meta),
    });
    const notices = noticeLines(
      this.#unfinished
        .splice(0)
        .flatMap((step) => this.#finish(step) ?? [])
        .slice(0, 1),
    );
    call.printer.reserve(notices);
    const track = () => {
      const wasCancelled = signal.aborted;
      host.track({
        startedAt,
        end: (delivered) => this.#finish(() => call.end(delivered && !wasCancelled)),
        recall: () => this.#finish(() => call.recall()),
      });
    };
    const ticker = reportProgress(context);
    try {
      const result = await releasing(call, invoke(call, capability, args, 'tool'));
      const isAboutMail = capability.tool?.name === 'inbox' || capability.tool?.name === 'status';
      const unread = isAboutMail ? undefined : unreadLine(call);
      const text = joined([...capability.render(result, call.printer), ...call.remarks, ...notices, unread], '\n');
      track();
      return text;
    } catch (error) {
      if (call.isAnswered) track();
      else call.end(false);
      throw error;
    } finally {
      call.printer.release();
      clearInterval(ticker);
    }
  }

  /** For as long as the server runs. */
  startUpkeep(): void {
    keepRunningJobs(this.#session, { signal: this.#session.closing }, allJobs, () => true);
  }

  close(): Promise<void> {
    return this.#session.close();
  }

  async readDocument(name: 'manual' | 'patterns', { signal, _meta }: ServerContext['mcpReq']): Promise<string> {
    const caller = { signal, woken: wokenTurnOf(this.#session.settings.home, _meta) };
    return fence(await perform(this.#session, caller, (call) => releasing(call, readDocument(call, name))));
  }
}

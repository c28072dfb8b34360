import type { Content } from '../protocol/content.js';
import { type TechnocoreError, toTechnocoreError } from '../protocol/errors.js';
import type { JsonObject } from '../protocol/json.js';
import type { Line } from '../protocol/line.js';
import { Deadline } from '../service/deadline.js';
import type { Link, Service } from '../service/link.js';
import { Turn } from '../store/turns.js';
import type { Interface } from './arguments.js';
import { noticeLines, Printer, type Style } from './printer.js';
import type { Session } from './session.js';

export const MAX_WAIT_SECONDS = 45;
/** What a call may take beyond its longest wait. Hosts give up after a minute or so. */
const FINISHING_MS = 3000;
const MAX_REMARKS = 4;

export interface WritePreview {
  /** What will happen, and where. */
  summary: string;
  text?: string;
}

/**
 * Why a write needs the person. `private-mail`: it goes outside from a project that has seen some. `woken`: it goes
 * outside from a turn that may only work with the inside. `secret`: a text to the inside may hold one.
 * `doubt`: a team's roster may have changed unseen.
 */
export type HoldReason = 'private-mail' | 'woken' | 'secret' | 'doubt' | 'confirm' | 'writing-off';

export interface Question extends WritePreview {
  reasons: HoldReason[];
  /** For a secret: its kind and place. */
  secret?: string;
  /** For a doubt: who will be able to read it. */
  readers?: string;
  /** The draft that holds the write meanwhile. */
  draft?: Line;
  /** The destination, if the person can spare it further questions. */
  always?: Line;
  /** How long the call can wait for the answer. */
  waitMs: number;
}

/** `dismissed`: nobody is there, or they closed the question. `later`: it is still open. */
export type Answer = 'yes' | 'always' | 'no' | 'dismissed' | 'later';

/** A tool's call, in a form that can be made again when its draft is approved. */
export interface ToolRequest {
  tool: string;
  via: Interface;
  input: JsonObject;
}

/** A turn of the agent that a ring began. Nobody is there to answer a question. */
export interface WokenTurn {
  /** It may work with contacts and teams, and so is kept from outsiders' mail. */
  mayWork: boolean;
  /** The guard lets it read only its mail, and cannot tell our mailbox from another's. */
  readsOnlyMail?: boolean;
  /** Takes away its leave to work, before it is shown an outsider's text. Absent where no guard could. */
  confine?(): void;
}

/** What the interface that makes a call can offer it. */
export interface Caller {
  signal?: AbortSignal;
  style?: Style;
  /** For a host whose model stops waiting sooner than most. */
  maxWaitSeconds?: number;
  /** The person may have this server from the host alone, and no command to run. */
  mayLackCommand?: boolean;
  /** No host will give up on this call, and the process ends with it, so it waits out a slow download. */
  hasNoTimeLimit?: boolean;
  /** The process that stands for a host's session: a server's own, or a monitor's host. Absent for a script. */
  sessionPid?: number;
  /** Nobody asked for this work, so it leaves some of the hour's writes to those who do. */
  isBackground?: boolean;
  /** It only keeps alive what the person has let us write, so it goes on during a pause. */
  isRenewal?: boolean;
  /** The names of a tool's project. A mark on any of them counts. */
  project?: string[];
  /** What it was before the user named a folder, as a host with none needs. The chats are the same, so a mark on it counts too. */
  formerProject?: string[];
  woken?: WokenTurn;
  /** How the text differs from the file or the input that it was read from. */
  textChange?: Line;
  /** Why the server cannot wake this host, if it is meant to. */
  wakingProblem?(): string | undefined;
  /** The draft that the person has approved, with the file and the event as they were then. The call may send nothing else. With `isUnasked`, nobody has: it may go only if it needs no approval any more. */
  approved?: { id: Line; label: Line; isUnasked?: boolean } & Omit<Content, 'text'>;
  /** Only at a terminal. With a preview, typing the passphrase approves that one write. */
  askPassphrase?: (preview?: WritePreview) => Promise<string>;
  /** Asks the person whether to make this write. */
  approve?: (question: Question) => Promise<Answer>;
  /** Told of each failure that will be retried. */
  onOutage?: (error: TechnocoreError) => void;
  /** Takes remarks that are no part of the result. */
  tell?: (line: Line) => void;
}

/** One user action: its time limit, its turns, and what to do once its result has been handed over. */
export class Call implements Link {
  deadline: Deadline;
  readonly printer: Printer;
  #onDelivered: { step(): void; ifUnseen?(): void }[] = [];
  /** How the arguments were understood, for the end of the result. */
  readonly remarks: Line[] = [];
  #ifUnseen: (() => void)[] = [];
  readonly #onEnd: (() => void)[] = [];
  /** Its error is the answer that the caller asked for, and is delivered like a result. */
  isAnswered = false;
  /** Absent for work that cannot become a draft. */
  request?: ToolRequest;
  readonly #turns = new Map<string, Turn>();

  constructor(
    readonly session: Session,
    readonly caller: Caller,
  ) {
    session.refresh();
    this.deadline = this.#freshDeadline();
    this.printer = new Printer(caller.style ?? { fenced: true });
  }

  get service(): Service {
    return this.session.service;
  }

  get maxWaitSeconds(): number {
    return this.caller.maxWaitSeconds ?? MAX_WAIT_SECONDS;
  }

  #freshDeadline(): Deadline {
    // A longer timeout for each request stretches the whole call with it.
    const stretch = Math.max(1, this.session.timeoutMs / 20_000);
    return new Deadline(stretch * (this.maxWaitSeconds * 1000 + FINISHING_MS), this.caller.signal);
  }

  remark(line: Line): void {
    if (this.remarks.length >= MAX_REMARKS) return;
    this.remarks.push(...noticeLines([line]));
    this.printer.reserve(this.remarks.slice(-1));
  }

  /** Puts what an argument was found to mean in its place, since a name may mean something else by the time of an approval. */
  pin(input: JsonObject): void {
    if (this.request) Object.assign(this.request.input, input);
  }

  /** For requests that must leave time for the rest of the call. */
  within(durationMs: number, signal?: AbortSignal): Link {
    return { service: this.service, deadline: this.deadline.atMost(durationMs, signal) };
  }

  /** For a wait that does not count against the call, such as a person's time. */
  async ask<T>(question: Promise<T>): Promise<T> {
    const answer = await question;
    this.renewDeadline();
    return answer;
  }

  renewDeadline(): void {
    this.deadline = this.#freshDeadline();
  }

  /** Keeps other calls, in any process, from this subject until this call ends. */
  async takeTurn(subject: string, patienceMs = this.deadline.remainingMs - 5000): Promise<void> {
    if (this.#turns.has(subject)) return;
    const turn = new Turn(this.session.database, subject);
    this.#turns.set(subject, turn);
    await turn.wait(Math.max(1000, patienceMs), this.caller.signal);
  }

  leaveTurn(subject: string): void {
    this.#turns.get(subject)?.leave();
    this.#turns.delete(subject);
  }

  leaveTurns(): void {
    for (const subject of this.#turns.keys()) this.leaveTurn(subject);
  }

  /** Throws if this process was paused for so long that another has taken over. */
  checkTurns(): void {
    for (const turn of this.#turns.values()) turn.check();
  }

  /**
   * For marking mail as read or forgetting an attempt. Done any earlier, a kill in between would skip a message or let a
   * retry post twice. `ifUnseen` runs if the host then cancels the call, and so may have thrown the result away.
   */
  onDelivered(step: () => void, ifUnseen?: () => void): void {
    this.#onDelivered.push({ step, ifUnseen });
  }

  onEnd(step: () => void): void {
    this.#onEnd.push(step);
  }

  /** For an error that says what became of a post, such as a claim that lost its race. */
  answerWith(error: Error): never {
    this.isAnswered = true;
    throw error;
  }

  /** A step that fails stays due, so this can be tried again. */
  end(delivered: boolean): void {
    try {
      for (const { step, ifUnseen } of delivered ? [...this.#onDelivered] : []) {
        step();
        this.#onDelivered.shift();
        if (ifUnseen) this.#ifUnseen.push(ifUnseen);
      }
    } finally {
      this.session.saveLearned();
      this.leaveTurns();
      for (const step of this.#onEnd.splice(0)) step();
    }
  }

  /** The caller gave up on this call, perhaps while its result was on the way. */
  recall(): void {
    this.#onDelivered = [];
    for (const step of this.#ifUnseen.splice(0)) step();
  }
}

/** Runs an action that hands over its own result, by printing or returning it. */
export async function perform<T>(session: Session, caller: Caller, action: (call: Call) => T | Promise<T>): Promise<T> {
  const call = new Call(session, caller);
  try {
    const result = await action(call);
    call.end(true);
    return result;
  } catch (error) {
    call.end(call.isAnswered);
    throw toTechnocoreError(error);
  }
}

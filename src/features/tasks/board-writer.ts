import { openForWriting } from '../../channels/locate.js';
import { endHold, holdInSession, isHeldByOtherSession, isHeldBySession } from '../../channels/team/claims.js';
import { findMember } from '../../channels/team/members.js';
import { senderLabel, seqOf } from '../../channels/team/news.js';
import type { BoardTask } from '../../channels/team/protocol/board.js';
import { claimsOf, holderOf } from '../../channels/team/protocol/board.js';
import { keyOfMessage, subjectOfMessage, taskOfEntry } from '../../channels/team/protocol/entry.js';
import type { TeamEvent } from '../../channels/team/protocol/formats.js';
import type { TaskChange } from '../../channels/team/protocol/objections.js';
import { objectionTo, readyFor } from '../../channels/team/protocol/objections.js';
import { firstBidder } from '../../channels/team/protocol/reading.js';
import { memberOf } from '../../channels/team/protocol/roster.js';
import { madeReadyBy } from '../../channels/team/protocol/task-news.js';
import { bidFor, speak } from '../../channels/team/speak.js';
import { reload } from '../../channels/team/state.js';
import { syncTeam } from '../../channels/team/sync.js';
import { tasksOf } from '../../channels/team/tasks.js';
import { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import type { Vault } from '../../outbox/index.js';
import { finishDraft, isUnreported } from '../../outbox/index.js';
import { toTeam } from '../../protocol/address.js';
import type { Content } from '../../protocol/content.js';
import { explain, failure, hasCode, type TechnocoreError } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { given, joined, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { fileIdOf, splitContent } from '../../protocol/parts.js';
import { reserveForWriter } from '../../store/leases.js';
import type { Team } from '../../store/teams.js';
import { teamLabel } from '../../store/teams.js';
import type { Board } from './board-lines.js';
import { refusal } from './refusals.js';

export interface TaskRequest extends Pick<Content, 'text' | 'file'> {
  type: TaskChange['type'];
}

/** One call's changes to a team's board. It has the team's turn, so no other session here comes between. */
export class BoardWriter {
  private constructor(
    private readonly call: Call,
    private readonly vault: Vault,
    private readonly team: Team,
    private readonly request: TaskRequest,
    private hasRead: boolean,
  ) {}

  static async open(call: Call, name: OwnName, request: TaskRequest): Promise<BoardWriter> {
    const { vault, team, hasRead } = await openForWriting(call, name, request.text);
    return new BoardWriter(call, vault, team, request, hasRead);
  }

  async #readOnce(): Promise<void> {
    if (!this.hasRead) await syncTeam(this.call, this.vault, this.team);
    this.hasRead = true;
  }

  #look(id: Line) {
    const [{ vault, team }, { type, text }] = [this, this.request];
    const { state, replica } = reload(vault, team);
    const task = state.tasks.find((each) => each.id === id) ?? (id ? replica.taskWithId(id) : undefined);
    const tasks = task && !state.tasks.includes(task) ? [...state.tasks, task] : state.tasks;
    const holder = task && holderOf(task, replica.now);
    const objection = objectionTo(tasks, { type, id, text, by: vault.did, at: replica.now, owner: state.roster.owner });
    const refused = (who = task?.done?.by ?? holder ?? task?.to) =>
      refusal(objection ?? 'held', who && senderLabel(vault.did, team, state, who));
    return { state, replica, task, holder, objection, refused, bidder: firstBidder(state, id, replica.now) };
  }

  /** A refusal is never made from a stale board. */
  async #lookAfresh(id: Line) {
    const isHeldHere = () => isHeldByOtherSession(this.vault.account, this.team, id);
    if (this.#look(id).objection || isHeldHere()) await this.#readOnce();
    const now = this.#look(id);
    // A person at the command line may end what a session holds.
    const mayEnd = this.request.type !== 'claim' && !this.call.caller.sessionPid;
    if (now.holder === this.vault.did && !mayEnd && isHeldHere())
      throw refusal(this.request.type === 'done' ? 'result-unsent' : 'other-session');
    return now;
  }

  #result(id: Line, fields: Partial<Board> = {}): Board {
    return { team: teamLabel(this.team), action: this.request.type, id, tasks: [], notices: [], ...fields };
  }

  #fileSubject(): string | undefined {
    const { file } = this.request;
    return file && subjectOfMessage(this.vault.did, fileIdOf(splitContent({ text: '', file })[0]) ?? '');
  }

  #speak(event: TeamEvent) {
    const { text, file } = this.request;
    return speak(this.call, this.vault, this.team, { event, text, file });
  }

  async add(assignee: string | undefined, after: Line[]): Promise<Board> {
    if (assignee || after.length > 0) await this.#readOnce();
    const { state, objection, refused } = await this.#lookAfresh(ours``);
    if (objection) throw refused();
    const to = assignee && findMember(new AddressBook(this.call.session), state, assignee)?.did;
    if (assignee && !memberOf(state.roster, to ?? ''))
      throw failure('NOT_FOUND', ours`Nothing was added: to names no member. List the board for their names.`);
    const unknown = after.find((id) => !this.#look(id).task);
    if (unknown)
      throw failure('NOT_FOUND', ours`Nothing was added: there is no task ${unknown}. List the board for their ids.`);
    this.call.pin({ to });
    const { entry, resumed, notices } = await this.#speak({
      type: 'add',
      to: to || undefined,
      after: after.length > 0 ? after : undefined,
    });
    return this.#result(taskOfEntry(entry) ?? ours``, {
      notices: given([resumed && ours`an earlier call had added this, and there is one copy`, ...notices]),
    });
  }

  async claim(id: Line): Promise<Board> {
    const { call, vault, team } = this;
    let now = await this.#lookAfresh(id);
    if (now.objection) throw now.refused();
    if (!now.holder) {
      if ((now.bidder ?? vault.did) === vault.did) await bidFor(call, vault, team, id);
      now = this.#look(id);
      if (now.objection) throw now.refused();
      if (!now.holder && now.bidder !== vault.did) throw now.refused(now.bidder);
    }
    const of = now.holder && now.task?.claim?.token;
    const { notices } = await this.#speak({ type: 'claim', id, round: now.task?.round, of });
    now = this.#look(id);
    if (now.holder !== vault.did) call.answerWith(now.refused());
    const isRenewed = call.caller.sessionPid !== undefined;
    if (isRenewed) {
      holdInSession(vault.account, team, id);
      reserveForWriter(vault.account, toTeam(team.name));
    }
    return this.#result(id, { notices, isRenewed });
  }

  /** Its result has the task, which the caller has not named, and the results that it builds on. */
  async claimNext(): Promise<Board> {
    const { call, vault, team } = this;
    await this.#readOnce();
    const { state, replica } = reload(vault, team);
    for (const { id, after = [] } of readyFor(state.tasks, vault.did, replica.now)) {
      call.pin({ id });
      const claimed = await this.claim(id).catch((error: unknown) => {
        if (!hasCode(error, 'CONFLICT')) throw error;
      });
      if (claimed)
        return { ...claimed, tasks: tasksOf(vault, team).filter((task) => [id, ...after].includes(task.id)) };
    }
    const left = state.tasks.filter(
      (task) => holderOf(task, replica.now) === vault.did && !isHeldBySession(vault.account, team, task.id),
    );
    const wayOn =
      left.length > 0
        ? ours`This identity holds ${joined(
            left.map(({ id }) => id),
            ' ',
          )}, and no running session does. To go on with one, claim it by its id.`
        : ours`The inbox says when one is.`;
    throw failure(
      'NOT_FOUND',
      ours`No task is ready for you: any that are open are held, waiting or assigned to others. ${wayOn}`,
    );
  }

  /** The work was done, so the team gets its result as a message, though the board does not take it. */
  async #sendLateResult(id: Line, refused: TechnocoreError): Promise<never> {
    const [{ call, vault, team }, { text, file }] = [this, this.request];
    const { entry } = await speak(call, vault, team, {
      text: `My result for task ${id}, which I no longer hold: ${text}`,
      file,
    });
    const seq = seqOf(vault, team, vault.did, keyOfMessage(entry)) ?? 0;
    finishDraft(call, { result: { seq } });
    const words = ours`Your claim has ended, so your result went to ${teamLabel(team)} as message ${seq}, and not to the board. ${explain(refused)}`;
    return call.answerWith(failure('CONFLICT', words, refused.detail));
  }

  /** An earlier call may have made this very change, and its result gone missing. */
  #isMadeAlready({ done, reopened }: BoardTask): boolean {
    const [{ type, text }, me] = [this.request, this.vault.did];
    if (type === 'reopen') return !done && reopened?.by === me && reopened.comment === text;
    return done?.by === me && done.result === text && type === (done.isCancelled ? 'cancel' : 'done');
  }

  /** The repeat of a call whose result went missing must not act again on a task that has been reviewed since. */
  async #refuseIfOvertaken(type: 'done' | 'cancel' | 'reopen', id: Line, present = 0): Promise<void> {
    const [{ call, vault, team }, { text, file }] = [this, this.request];
    for (let round = present - 1; round >= 0; round--) {
      const event = { type, id, round: round || undefined };
      if (!isUnreported(vault, team.room, { text, file, event })) continue;
      // This finds that try in the room. If it never landed it does now, in a round that is over.
      await this.#speak(event);
      finishDraft(call, { result: undefined });
      call.answerWith(refusal('overtaken'));
    }
  }

  async change(type: Exclude<TaskChange['type'], 'add' | 'claim'>, id: Line): Promise<Board> {
    const [{ call, vault, team }, { text, file }] = [this, this.request];
    // Even a task that we hold may have been released or cancelled by another.
    await this.#readOnce();
    const { task, holder, objection, refused, replica } = await this.#lookAfresh(id);
    if (task && this.#isMadeAlready(task) && (!file || task.file?.subject === this.#fileSubject()))
      return this.#result(id);
    const [entries, round] = [replica.shelf.about(id), type === 'reopen' ? (task?.round ?? 0) + 1 : task?.round];
    if (type !== 'release') await this.#refuseIfOvertaken(type, id, round);
    const claimants = [...(task ? claimsOf(task) : []), ...entries.filter(({ event }) => event?.type === 'claim')];
    const hadClaim = task?.done?.by !== vault.did && claimants.some(({ by }) => by === vault.did);
    if (type === 'done' && objection && objection !== 'too-long' && hadClaim && (text || file))
      return this.#sendLateResult(id, refused());
    if (objection || !task) throw refused();
    const event: TeamEvent =
      type === 'release'
        ? { type, id, round, of: task.claim?.token, holder: holder === vault.did ? undefined : holder }
        : { type, id, round };

    const { notices } = await this.#speak(event);
    endHold(vault.account, team, id);
    const now = this.#look(id);
    if (type === 'done' && now.task?.done?.by !== vault.did) {
      finishDraft(call, { result: undefined });
      call.answerWith(
        failure('CONFLICT', ours`The team has your result, but the board took another change first. List it.`),
      );
    }
    const ready = type === 'done' || type === 'cancel' ? madeReadyBy(now.state.tasks, id, now.replica.now) : [];
    return this.#result(id, { notices, ready: ready.map((each) => each.id) });
  }
}

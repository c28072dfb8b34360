import { setTimeout as sleep } from 'node:timers/promises';
import type { Answer, Question } from '../core/call.js';
import { perform } from '../core/call.js';
import { fitIntoBox, renderPreview, renderQuestion, shortWarning, withReaders } from '../core/preview.js';
import type { Session } from '../core/session.js';
import { approveDraft, reject } from '../features/drafts/decide.js';
import { invoke } from '../features/invoke.js';
import { toTechnocoreError, tryTo } from '../protocol/errors.js';
import { fromUser, ours } from '../protocol/line.js';
import type { Prompt } from './approvals.js';
import type { HostLimits } from './host-limits.js';

/** Waits for the person only as long as the host waits for the call, and acts on an answer that comes after that. */
export class LateAnswers {
  /** The drafts whose question is still on the person's screen. */
  readonly #open = new Set<string>();

  constructor(private readonly session: Session) {}

  async #actOn(id: string, answer: Answer): Promise<void> {
    const { session } = this;
    await perform(session, { signal: session.closing }, async (call) => {
      if (answer === 'no') await invoke(call, reject, { id }, 'library');
      else if (answer === 'yes' || answer === 'always')
        await invoke(call, approveDraft, { id, yes: true, always: answer === 'always' }, 'library');
    }).catch((error: unknown) => {
      const { code } = toTechnocoreError(error);
      const notice = ours`The user answered about draft ${fromUser(id)}, and that could not be carried out (${code}). It still waits.`;
      tryTo(() => session.account.drafts.find(id)?.outcome ?? session.account.notices.add([notice], process.pid));
    });
  }

  async ask(
    ask: (prompt: Prompt) => Promise<Answer>,
    question: Question,
    signal: AbortSignal,
    box: HostLimits['questionBox'],
  ): Promise<Answer> {
    const { draft, always, waitMs } = question;
    if (draft && this.#open.has(draft)) return 'later';
    const message = box
      ? fitIntoBox(renderPreview(withReaders(question, question.readers)), box)
      : renderQuestion(question);
    // A yes to half a text is no approval, so the person reads this one among the drafts.
    if (message === undefined) return 'later';
    const asking = ask({ message, draft, always, warning: box && shortWarning(question) });
    const answered = new AbortController();
    const timeUp = sleep(waitMs, undefined, { signal: AbortSignal.any([signal, answered.signal]) }).catch(() => {});
    const answer = await Promise.race([asking, timeUp]).finally(() => answered.abort());
    if (answer || !draft) return answer ?? 'dismissed';
    this.#open.add(draft);
    void asking.then((late) => this.#actOn(draft, late)).finally(() => this.#open.delete(draft));
    return 'later';
  }
}

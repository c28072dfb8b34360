import { randomUUID } from 'node:crypto';
import type { NotePath } from '../protocol/did-note.js';
import { TechnocoreError } from '../protocol/errors.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import { fetchNote, type NoteAnswer, type NoteBody, sendNote } from '../service/notes.js';
import { retryPauseMs } from '../service/transport.js';
import type { Permit } from './gate.js';

const MAX_FAILURES = 5;

export const noteDestination = ({ namespace, key }: NotePath) => `note:${namespace}/${key}`;

async function settle({ call }: Permit, path: NotePath, body: NoteBody): Promise<NoteAnswer> {
  const { transport } = call.session;
  let inDoubt = false;
  for (let failures = 1; ; failures++) {
    const outcome = await sendNote(transport, path, body, call.deadline).catch(asFailure);
    const failure = outcome instanceof ServiceFailure ? outcome : undefined;
    if (!(outcome instanceof ServiceFailure) && (outcome.written || !inDoubt)) return outcome;
    inDoubt ||= failure?.facts.mayHaveLanded === true;

    // After a lost reply, even a conflict may be with our own write. Only the note itself can tell.
    const current = inDoubt ? await fetchNote(transport, path, call.deadline).catch(asFailure) : undefined;
    if (!(current instanceof ServiceFailure) && current?.reveal() === body.value) return { written: true };

    const pauseMs = failure && failures < MAX_FAILURES ? retryPauseMs(failure, failures, call.deadline) : undefined;
    if (pauseMs === undefined) {
      if (!inDoubt) throw failure;
      throw new TechnocoreError(
        'OUTCOME_UNKNOWN',
        'It is not known whether the note was written. Read it before writing again.',
      );
    }
    await call.deadline.pause(pauseMs);
  }
}

/** Writes a note, logs it, and works out what happened if the reply is lost. */
export async function putNote(permit: Permit, path: NotePath, body: NoteBody): Promise<NoteAnswer> {
  const entry = { id: randomUUID(), text: body.value };
  const destination = noteDestination(path);
  await permit.charge();
  permit.log({ ...entry, outcome: 'tried' }, destination);
  const answer = await settle(permit, path, body).catch((error: unknown) => {
    const outcome = error instanceof ServiceFailure ? 'refused' : 'unknown';
    permit.logOutcome(
      { ...entry, outcome, code: error instanceof TechnocoreError ? error.code : undefined },
      destination,
    );
    throw error;
  });
  permit.logOutcome(
    answer.written ? { ...entry, outcome: 'done' } : { ...entry, outcome: 'refused', code: 'CONFLICT' },
    destination,
  );
  return answer;
}

import { randomUUID } from 'node:crypto';
import type { NotePath } from '../protocol/did-note.js';
import { TechnocoreError } from '../protocol/errors.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import { fetchNote, type NoteAnswer, type NoteBody, sendNote } from '../service/notes.js';
import { retryPauseMs } from '../service/transport.js';
import type { Permit } from './gate.js';

const MAX_FAILURES = 5;

export const noteDestination = ({ namespace, key }: NotePath) => `note:${namespace}/${key}`;

/** `exclusive`: the value is one that a rival cannot also be writing, so finding it there is proof enough. */
export type NoteWrite = NoteBody & { exclusive?: boolean };

/** For a value that only we could write: replaces `previous`, or creates the note if there was none. */
export function replacing(previous: string | undefined): Omit<NoteWrite, 'value'> {
  return previous === undefined ? { if_absent: true, exclusive: true } : { if: previous, exclusive: true };
}

const unknown = (finding: string) =>
  new TechnocoreError(
    'OUTCOME_UNKNOWN',
    `The reply was lost, so it is not known whether this write landed. ${finding}`,
  );

/** After a lost reply. True if it landed, false if it is safe to send again. */
async function checkNote({ call }: Permit, path: NotePath, { exclusive, ...body }: NoteWrite): Promise<boolean> {
  const current = await fetchNote(call.session.transport, path, call.deadline).catch(asFailure);
  if (current instanceof ServiceFailure) throw unknown('Read the note before writing again.');
  if (current?.reveal() === body.value) {
    if (exclusive || (body.if === undefined && !body.if_absent)) return true;
    throw unknown('The note now holds your value, but a rival may have written the same one.');
  }
  // Over any other value, a resend could undo a write that came after ours.
  if (current === undefined || current.reveal() === body.if) return false;
  throw unknown('The note does not hold your value now. Read it, and write again with it as the condition.');
}

async function settle(permit: Permit, path: NotePath, write: NoteWrite): Promise<NoteAnswer> {
  const { session, deadline } = permit.call;
  const { exclusive: _, ...body } = write;
  let inDoubt = false;
  for (let failures = 1; ; failures++) {
    const outcome = await sendNote(session.transport, path, body, deadline).catch(asFailure);
    if ('written' in outcome && (outcome.written || !inDoubt)) return outcome;
    const failure = outcome instanceof ServiceFailure ? outcome : undefined;
    inDoubt ||= failure?.facts.mayHaveLanded === true && !failure.facts.turnedAway;
    // Once in doubt, even a conflict may be with our own write.
    if (inDoubt && (await checkNote(permit, path, write))) return { written: true };

    const pauseMs = failure && failures < MAX_FAILURES ? retryPauseMs(failure, failures, deadline) : undefined;
    if (pauseMs === undefined)
      throw inDoubt ? unknown('It is not there yet. Read the note before writing again.') : failure;
    await deadline.pause(pauseMs);
  }
}

/** Writes a note, logs it, and works out what happened if the reply is lost. */
export async function putNote(permit: Permit, path: NotePath, body: NoteWrite, replaced?: string): Promise<NoteAnswer> {
  const entry = { id: randomUUID(), text: body.value, replaced };
  const destination = noteDestination(path);
  await permit.begin(entry, destination);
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

// The writes that have no nonce to prove what became of them.
import { randomUUID } from 'node:crypto';
import type { Call } from '../core/call.js';
import { ours } from '../protocol/line.js';
import type { Name, NotePath } from '../protocol/names.js';
import { timeOf } from '../protocol/record.js';
import { fetchNote } from '../service/notes.js';
import { type Echo, type NoteBody, sendMessage, sendNote } from '../service/writes.js';
import type { LogMark } from '../store/log.js';
import { outcomeUnknown, type Submission } from './courier.js';

export function unsignedPost(
  call: Call,
  room: Name,
  from: Name,
  text: string,
  id: string = randomUUID(),
): Submission<Echo> {
  const advice = ours`An unsigned post cannot be traced: read the room before sending it again.`;
  return {
    entry: { id, destination: room, room, from, text },
    advice,
    send: () => sendMessage(call, room, { from, text }),
    look: () => Promise.reject(outcomeUnknown(ours`the reply was lost`, advice)),
    finish: ({ record }) => ({ seq: record.seq, ts: timeOf(record) ?? '' }),
  };
}

export interface NoteSubmission {
  path: NotePath;
  body: NoteBody;
  /** No rival could be writing this same value, so finding it there is proof enough. */
  exclusive?: boolean;
  /** For the log. */
  replaced?: string;
  mark?: LogMark;
}

export function noteWrite(
  call: Call,
  { path, body, exclusive, replaced, mark }: NoteSubmission,
  id: string = randomUUID(),
): Submission<true> {
  const lost = ours`the reply was lost`;
  return {
    entry: { id, destination: `note:${path.namespace}/${path.key}`, text: body.value, replaced, mark },
    advice: ours`Read the note before writing again.`,
    send: () => sendNote(call, path, body).then(() => true),
    async look() {
      const current = (await fetchNote(call, path))?.reveal();
      // A renewal writes the value that is there already, so finding it proves nothing. Sending it again is harmless.
      if (current === body.value && current !== body.if) {
        if (exclusive || (body.if === undefined && !body.if_absent)) return true;
        throw outcomeUnknown(lost, ours`The note now holds your value, but a rival may have written the same one.`);
      }
      // Over any other value, a resend could undo a write that came after ours.
      if (current === undefined || current === body.if) return undefined;
      throw outcomeUnknown(
        lost,
        ours`The note does not hold your value now. Read it, and write again with it as the condition.`,
      );
    },
  };
}

// A project that has been shown private mail is marked, and the gate then holds its writes to outsiders.

import { explain, failure, toTechnocoreError } from '../protocol/errors.js';
import { ours } from '../protocol/line.js';
import { DAY_MS, MINUTE_MS } from '../protocol/time.js';
import type { Call } from './call.js';

const MARK_MS = 7 * DAY_MS;

/** Stands for a project that could not be told, and so may be any. */
export const ANY_PROJECT = '*';

/** Undefined if the caller's project is not marked. Commands and the library have none. */
export function markedUntil({ session, caller: { project, formerProject = [] } }: Call): number | undefined {
  const isOurs = (name: string) =>
    [ANY_PROJECT, ...formerProject].includes(name) || project?.some((ours) => [name, ANY_PROJECT].includes(ours));
  return project && session.store.marks.current().find((mark) => isOurs(mark.project))?.until;
}

/** Before the result leaves. If the mark cannot be stored, the mail must not be shown. */
export function markProject({ session, caller }: Call): void {
  // Whole minutes spare a busy conversation a write to the disk for each message.
  const until = Math.ceil((Date.now() + MARK_MS) / MINUTE_MS) * MINUTE_MS;
  try {
    const { marks } = session.store;
    for (const project of caller.project ?? [])
      if (!marks.current().some((mark) => mark.project === project && mark.until >= until))
        marks.save({ project, until });
  } catch (error) {
    throw failure(
      toTechnocoreError(error).code,
      ours`Private mail is not shown until the store can record that, and it stays unread. ${explain(error)}`,
    );
  }
}

// Every tool's result and error passes here on its way to the model, whichever tool made it.

import type { Call } from '../core/call.js';
import { markProject } from '../core/marks.js';
import { isKeyOpen } from '../outbox/index.js';
import { explain, failure, toTechnocoreError, tryTo } from '../protocol/errors.js';
import { isObject } from '../protocol/json.js';
import { ours } from '../protocol/line.js';
import type { Origin } from '../protocol/untrusted.js';
import { originsIn } from '../protocol/untrusted.js';

/** Records what the model is about to be shown. False if it must not be. */
function admit(call: Call, origins: Set<Origin>): boolean {
  const { woken } = call.caller;
  if ((origins.has('outside') || origins.has('former')) && woken?.mayWork) {
    if (!woken.confine) return false;
    woken.confine();
  }
  if (origins.has('inside') || origins.has('former')) markProject(call);
  return true;
}

export async function releasing<Result>(call: Call, running: Promise<Result>): Promise<Result> {
  const result = await running.catch((error: unknown) => {
    // A question for the person is no result.
    if (isObject(error) && error.name === 'ApprovalNeeded') throw error;
    const { code, detail } = toTechnocoreError(error);
    // An unexpected failure may quote anything that the call had in hand, and only an open key decrypts mail.
    const mayQuoteMail = code === 'INTERNAL' && isKeyOpen(call.session);
    const origins = mayQuoteMail ? originsIn(detail).add('inside') : originsIn(detail);
    throw tryTo(() => admit(call, origins)) ? error : failure(code, explain(error));
  });
  if (admit(call, originsIn(result))) return result;
  throw failure(
    'DESTINATION_DENIED',
    ours`The result holds outsiders' text, which a woken agent that may work is not shown. Anything that the call wrote has landed. Leave the rest to the user.`,
  );
}

import type { Call } from '../core/call.js';
import { notePerson } from '../home/person-seen.js';
import { hasCode, toTechnocoreError, tryTo } from '../protocol/errors.js';
import { type Line, ours } from '../protocol/line.js';
import { Dispatch } from './dispatch.js';
import { approve } from './gate.js';
import type { Direct, Plan, Post, Sealed, SideWrite } from './plan.js';
import { type Landed, Poster } from './poster.js';

async function sendSide(dispatch: Dispatch, notices: Line[], { write, onLanded, ifFailed }: SideWrite): Promise<void> {
  try {
    if (await dispatch.send(write)) onLanded?.();
  } catch (error) {
    if (!ifFailed || hasCode(error, 'CANCELLED')) throw error;
    notices.push(ours`${ifFailed} (${toTechnocoreError(error).code}).`);
  }
}

/** The only way to write. The gate judges the whole plan, and then exactly that plan is sent. */

export async function send(call: Call, plan: Plan<Post | Direct | Sealed>): Promise<Landed & { notices: Line[] }>;
export async function send(call: Call, plan: Plan): Promise<{ notices: Line[] }>;
export async function send(call: Call, given: Plan): Promise<{ notices: Line[] }> {
  // A copy, so that nothing can change a write while the gate waits for a person.
  const copy = (sides: SideWrite[] = []) => sides.map((side) => ({ ...side, write: { ...side.write } }));
  const plan = { before: copy(given.before), main: { ...given.main }, after: copy(given.after) };

  const poster = new Poster(call, await approve(call, plan), plan.main);
  const dispatch = new Dispatch(call, poster);
  await poster.checkFirst();

  given.onApproved?.();
  for (const side of plan.before) await sendSide(dispatch, poster.notices, side);
  const landed = await dispatch.send(plan.main);
  tryTo(() => poster.noteWriter());
  // Only a person at a terminal can be asked for the passphrase.
  if (call.caller.askPassphrase) tryTo(() => notePerson(call.session.settings.home));
  for (const side of plan.after) await sendSide(dispatch, poster.notices, side);
  return { ...(typeof landed === 'object' && landed), notices: [...new Set(poster.notices)] };
}

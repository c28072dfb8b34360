import type { Call } from '../core/call.js';
import { hasCode, toTechnocoreError } from '../protocol/errors.js';
import { type Line, ours } from '../protocol/line.js';
import { Dispatch, type LandedInParts } from './dispatch.js';
import { approve } from './gate.js';
import type { Chore, Direct, Plan, Post, TeamLine } from './plan.js';
import { type Landed, Poster } from './poster.js';

async function doChore(dispatch: Dispatch, notices: Line[], { part, onLanded, ifFailed }: Chore): Promise<void> {
  try {
    if (await dispatch.send(part)) onLanded?.();
  } catch (error) {
    if (!ifFailed || hasCode(error, 'CANCELLED')) throw error;
    notices.push(ours`${ifFailed} (${toTechnocoreError(error).code}).`);
  }
}

/** The only way to write. The gate judges the whole plan, and then exactly that plan is sent. */
export async function send(call: Call, plan: Plan<TeamLine>): Promise<LandedInParts & { notices: Line[] }>;
export async function send(call: Call, plan: Plan<Post | Direct>): Promise<Landed & { notices: Line[] }>;
export async function send(call: Call, plan: Plan): Promise<{ notices: Line[] }>;
export async function send(call: Call, given: Plan): Promise<{ notices: Line[] }> {
  // A copy, so that nothing can change a part while the gate waits for a person.
  const copy = (chores: Chore[] = []) => chores.map((chore) => ({ ...chore, part: { ...chore.part } }));
  const plan = { before: copy(given.before), main: { ...given.main }, after: copy(given.after) };

  const poster = new Poster(call, await approve(call, plan), plan.main);
  const dispatch = new Dispatch(call, poster);
  await poster.checkBudget();
  given.onApproved?.();
  for (const chore of plan.before) await doChore(dispatch, poster.notices, chore);
  const landed = await dispatch.send(plan.main);
  for (const chore of plan.after) await doChore(dispatch, poster.notices, chore);
  return { ...(typeof landed === 'object' && landed), notices: [...new Set(poster.notices)] };
}

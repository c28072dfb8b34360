import type { Call } from '../../core/call.js';
import type { Vault } from '../../outbox/index.js';
import { failure, hasCode, toTechnocoreError } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import type { StoredRecord } from '../../store/items.js';
import type { Team } from '../../store/teams.js';
import { takeTeamTurn, tend } from './duties.js';
import { type Outgoing, post } from './post.js';
import { refuseUnlessReady } from './standing.js';
import { reload } from './state.js';
import { mayBeStale, syncTeam } from './sync.js';

const MAX_SENDS = 4;

/** Ends with the current key, or with the reason why nothing can be written. Returns whether it read the room. */
export async function getReady(call: Call, vault: Vault, named: Team): Promise<boolean> {
  await takeTeamTurn(call, vault, named);
  const before = reload(vault, named).team;
  const mustRead = mayBeStale(before) || before.standing !== 'member';
  if (mustRead) await syncTeam(call, vault, named);
  const { state } = reload(vault, named);
  if (state.lines === 0 || state.doubt) await tend(call, vault, named, ['keep', 'ask', 'resume']);
  refuseUnlessReady(reload(vault, named).team);
  return mustRead;
}

export interface Spoken {
  /** The last line, as it is stored. */
  line: StoredRecord;
  nonce?: Line;
  resumed: boolean;
  /** This call sent it, and did not find it sent by an earlier one. */
  isNew: boolean;
  notices: Line[];
}

function unconfirmed(code: Line) {
  return failure(
    'OUTCOME_UNKNOWN',
    ours`This was posted, but it is not yet known whether it counted (${code}). Ask again within an hour with exactly the same text: it counts once.`,
  );
}

/** Posts until every part has counted. One that crosses a change of key counts for nobody, so it is safe to send again. */
export async function speak(call: Call, vault: Vault, team: Team, outgoing: Outgoing): Promise<Spoken> {
  const { history } = vault.account;
  for (let sends = 0; sends < MAX_SENDS; sends++) {
    let hasLanded = false;
    const { sent, nonce, resumed, notices, isNew, isWhole } = await post(
      call,
      vault,
      team,
      { ...outgoing, ...(sends > 0 && { again: true }) },
      () => {
        hasLanded = true;
      },
    ).catch((error: unknown) => {
      throw hasLanded && !hasCode(error, 'CANCELLED') ? unconfirmed(ours`${toTechnocoreError(error).code}`) : error;
    });
    const lines = sent.map(({ seq, text }) => history.lineWith(team.thread, seq, text));
    const line = lines.at(-1);
    if (line && isWhole && lines.every(Boolean))
      return { line, nonce, resumed, isNew, notices: sends > 0 ? [] : notices };
    const { state } = reload(vault, team);
    const number = state.base + (sent.at(-1)?.seq ?? 0);
    if (
      state.doubt ||
      history.after(team.thread, number - 1, 1).some(({ kind, first }) => kind === 'lost' && first <= number)
    )
      throw unconfirmed(ours`lines of the room are missing`);
    await getReady(call, vault, team);
  }
  throw failure('BUSY', ours`The team's key kept changing, and this did not count. Try again.`);
}

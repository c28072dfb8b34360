import type { Call } from '../../core/call.js';
import type { OwnName } from '../../protocol/names.js';
import { hasEnded } from '../../store/teams.js';
import type { Source } from '../rooms/source.js';
import { faultOf, StoredSource } from '../rooms/stored-source.js';
import { contentIn, teamPresenter } from './present.js';
import { openTeam } from './speak.js';
import { teamNotices } from './standing.js';
import { labelOf, reload } from './state.js';
import { collectTeam } from './sync.js';

/** A team's talk, as `read` pages through it. Reading it consumes no mail. */
export async function openTeamTranscript(call: Call, name: OwnName): Promise<Source> {
  const { vault, team } = await openTeam(call, name);
  const now = () => reload(vault, team);
  return new StoredSource(vault.account, {
    label: labelOf(team),
    // Only the lines that counted are stored.
    isSparse: true,
    thread: () => team.thread,
    spots: () => [now().team],
    catchUp: async () => (hasEnded(team) ? undefined : faultOf(collectTeam(call, vault, team))),
    notices: () => teamNotices([now().team]),
    presenter: (select) => teamPresenter(vault, now().team, select),
    contentOf: (line) => contentIn(vault, team, now().state, line),
  });
}

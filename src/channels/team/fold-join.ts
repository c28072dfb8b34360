import { sealInvitation } from '../../protocol/e2e.js';
import { tryTo } from '../../protocol/errors.js';
import { codeKey } from '../../protocol/team-code.js';
import { type Folding, openLine, type TeamRecord, timeOf, wholeOf } from './folding.js';
import { parseAs } from './formats.js';
import { dropAdmitted } from './state.js';

/** Only the owner has codes, so for anyone else this does nothing. */
export function takeJoin({ state, team }: Folding, line: TeamRecord): void {
  for (const code of state.codes) {
    const opened = timeOf(line) < code.expiresAt ? openLine(team, line, codeKey(code.secret)) : undefined;
    const event = opened && parseAs('event', wholeOf([], opened.part)?.event);
    if (event?.type !== 'join') continue;
    state.codes = state.codes.filter((other) => other !== code);
    const { name, x25519 } = event;
    const isSafeKey = tryTo(() => sealInvitation(x25519, { room: team.room, key: Buffer.alloc(32) }));
    if (!isSafeKey) return;
    state.applicants = [...state.applicants.filter(({ did }) => did !== line.from), { name, did: line.from, x25519 }];
    dropAdmitted(state);
    return;
  }
}

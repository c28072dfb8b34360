import type { Message } from '../../core/message.js';
import type { Assembled } from '../../mail/long-messages.js';
import { bodyOf } from '../../mail/long-messages.js';
import type { Vault } from '../../outbox/index.js';
import { fingerprintOf, isDid } from '../../protocol/did.js';
import type { Line } from '../../protocol/line.js';
import { ours } from '../../protocol/line.js';
import { joinParts } from '../../protocol/parts.js';
import { timeOf } from '../../protocol/record.js';
import type { Origin } from '../../protocol/untrusted.js';
import type { Outcome } from '../../rooms/page-builder.js';
import type { Select } from '../../rooms/search.js';
import type { StoredRecord } from '../../store/items.js';
import type { Team } from '../../store/teams.js';
import { senderLabel } from './news.js';
import { showOldLine } from './old/show.js';
import { subjectOf, type TeamEntry, taskOfEntry } from './protocol/entry.js';
import type { MembershipChange } from './protocol/replica.js';
import type { TeamState } from './protocol/state.js';
import { shelfOf } from './shelf.js';

const MEMBERSHIP_WORDS: Record<string, Line> = {
  joined: ours`team member joined`,
  removed: ours`team member removed`,
  left: ours`team member left`,
  owner: ours`team member is the new owner`,
  closed: ours`team member removed, as the team was closed`,
} satisfies Record<MembershipChange | 'closed', Line>;

/** What a stored row stands for. */
export interface ShownRow extends Pick<Message, 'event' | 'reach'> {
  content: Assembled;
  at?: number;
  origin?: Origin;
}

function showEntry(vault: Vault, team: Team, id: string): ShownRow {
  const shelf = shelfOf(vault, team);
  const entry = shelf.open(id);
  const { event, text, at, part, by } = entry;
  if (event)
    return {
      at,
      content: { text },
      event: ours`task ${taskOfEntry(entry) ?? ''} ${event.type === 'add' ? 'added' : 'done'}`,
    };
  const parts = part.count > 1 ? shelf.about(subjectOf(entry)).map((each: TeamEntry) => each.part) : [part];
  const content = joinParts(parts, part);
  const reach = by === vault.did ? vault.account.entries.reachOf(team.thread, subjectOf(entry)) : undefined;
  return { at, reach, content: content && 'text' in content ? content : 'undecryptable' };
}

export function showRow(vault: Vault, team: Team, state: TeamState, row: StoredRecord): ShownRow {
  const [kind, word = '', did = ''] = row.text.split(' ', 3);
  if (kind === 'entry') return showEntry(vault, team, word);
  if (kind !== 'member' || !isDid(did)) return showOldLine(vault, team, state, row);
  return {
    event: MEMBERSHIP_WORDS[word],
    origin: 'known',
    content: { text: `@${senderLabel(vault.did, team, state, did)} ${did}` },
  };
}

/** Decrypts a team's stored messages for a page. Only what we had verified was stored. */
export function teamPresenter(
  vault: Vault,
  team: Team,
  state: TeamState,
  select: Select,
): (row: StoredRecord) => Outcome {
  return (row) => {
    const { from, role, last: seq } = row;
    if (role === 'control' || role === 'rejected' || !isDid(from)) return undefined;
    const { content, at = Infinity, origin = 'inside', ...details } = showRow(vault, team, state, row);
    if (typeof content !== 'object') return content;
    const searched = { seq, from, text: 'text' in content ? content.text : '' };
    if (!select.matches(searched)) return undefined;
    return select.show(
      searched,
      (): Message => ({
        seq,
        // An author can date an entry as it likes, but not later than it came.
        time: timeOf(at < Date.parse(row.ts) ? { ...row, ts: new Date(at).toISOString() } : row),
        status: 'verified',
        contact: senderLabel(vault.did, team, state, from),
        did: from,
        fingerprint: fingerprintOf(from),
        ...details,
        ...bodyOf(content, origin),
      }),
    );
  };
}

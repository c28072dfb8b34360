import type { Message } from '../../core/message.js';
import type { Assembled } from '../../mail/long-messages.js';
import { bodyOf } from '../../mail/long-messages.js';
import { TALK_LIFE_MS } from '../../mail/resending.js';
import type { Vault } from '../../outbox/index.js';
import type { Received } from '../../protocol/content.js';
import { fingerprintOf, isDid } from '../../protocol/did.js';
import type { Line } from '../../protocol/line.js';
import { joined, ours } from '../../protocol/line.js';
import { timeOf } from '../../protocol/record.js';
import type { Origin } from '../../protocol/untrusted.js';
import type { Outcome } from '../../rooms/page-builder.js';
import type { Select } from '../../rooms/search.js';
import type { StoredRecord } from '../../store/items.js';
import type { Team } from '../../store/teams.js';
import { senderLabel } from './news.js';
import { showOldLine } from './old/show.js';
import { fileSubjectOf, taskOf } from './protocol/board.js';
import { byKey, versionOf } from './protocol/documents.js';
import { joinEntries, subjectOf, type TeamEntry, taskOfEntry } from './protocol/entry.js';
import { isTaskId } from './protocol/formats.js';
import type { MembershipChange } from './protocol/replica.js';
import { serviceTime, type TeamState } from './protocol/state.js';
import type { TaskNews } from './protocol/task-news.js';
import { shelfOf } from './shelf.js';

const MEMBERSHIP_WORDS: Record<string, Line> = {
  joined: ours`team member joined`,
  removed: ours`team member removed`,
  left: ours`team member left`,
  owner: ours`team member is the new owner`,
  closed: ours`team member removed, as the team was closed`,
} satisfies Record<MembershipChange | 'closed', Line>;

const TASK_WORDS: Record<string, Line> = {
  add: ours`added`,
  done: ours`done`,
  cancel: ours`cancelled`,
  reopen: ours`reopened`,
  ready: ours`is ready`,
  lapsed: ours`was claimed, and that lapsed`,
  released: ours`is no longer yours, as this member released it`,
} satisfies Record<'add' | 'done' | 'cancel' | 'reopen' | TaskNews['what'], Line>;

/** What a stored row stands for. */
export interface ShownRow extends Pick<Message, 'event' | 'reach'> {
  /** What `save` writes. */
  content: Assembled;
  /** What a page shows, if not that. */
  shown?: Received;
  at?: number;
  origin?: Origin;
}

function showTaskEntry(vault: Vault, team: Team, state: TeamState, entry: TeamEntry): ShownRow {
  const [{ event, text, at }, subject] = [entry, fileSubjectOf(entry)];
  const { to, after = [] } = event?.type === 'add' ? event : {};
  const attached = subject ? joinEntries(shelfOf(vault, team).about(subject)) : { text };
  const isWhole = typeof attached === 'object' && 'text' in attached;
  const isPassedOn =
    state.tasks.some(({ file }) => file?.subject === subject) || at + TALK_LIFE_MS > serviceTime(state);
  const words = [
    ours`task ${taskOfEntry(entry) ?? ''} ${TASK_WORDS[event?.type ?? ''] ?? ''}`,
    to && ours`for @${senderLabel(vault.did, team, state, to)}`,
    after.length > 0 && ours`after ${joined(after, ' ')}`,
    !isWhole &&
      (isPassedOn
        ? ours`with a file that has yet to come whole`
        : ours`with a file that has left the board; ask a member for it`),
  ];
  const content = isWhole ? { text, file: attached.file } : attached;
  return { at, event: joined(words, ', '), content, shown: isWhole ? undefined : { text } };
}

function showEntry(vault: Vault, team: Team, state: TeamState, id: string): ShownRow {
  const shelf = shelfOf(vault, team);
  const entry = shelf.open(id);
  if (entry.event) return showTaskEntry(vault, team, state, entry);
  const { at, part, by } = entry;
  const content = joinEntries(part.count > 1 ? shelf.about(subjectOf(entry)) : [entry], part);
  return {
    at,
    content,
    reach: by === vault.did ? vault.account.entries.reachOf(team.thread, subjectOf(entry)) : undefined,
  };
}

function showDocument(vault: Vault, team: Team, { documents }: TeamState, what: string, subject: string): ShownRow {
  const entries = shelfOf(vault, team).about(subject);
  const key = versionOf(entries)?.key ?? '';
  const keptAs = [...byKey(documents)].find(([name, version]) => version.subject === subject && name !== key)?.[0];
  const crossed = keptAs
    ? `this edit lost, and is kept as ${keptAs}; merge it into ${key}`
    : `${key} has changed since; if it lacks this edit, save writes the text`;
  const text = what === 'crossed' ? crossed : key;
  return {
    event: what === 'crossed' ? ours`document edits crossed` : ours`document written`,
    content: joinEntries(entries),
    shown: { text },
  };
}

export function showRow(vault: Vault, team: Team, state: TeamState, row: StoredRecord): ShownRow {
  const [kind, word = '', about = ''] = row.text.split(' ', 3);
  if (kind === 'entry') return showEntry(vault, team, state, word);
  if (kind === 'document') return showDocument(vault, team, state, word, about);
  if (kind === 'task' && isTaskId(about)) {
    const { text = '' } = taskOf(about, shelfOf(vault, team).about(about), () => true) ?? {};
    return { event: ours`task ${about} ${TASK_WORDS[word] ?? ''}`, content: { text } };
  }
  if (kind !== 'member' || !isDid(about)) return showOldLine(vault, team, state, row);
  return {
    event: MEMBERSHIP_WORDS[word],
    origin: 'known',
    content: { text: `@${senderLabel(vault.did, team, state, about)} ${about}` },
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
    const { content: saved, shown, at = Infinity, origin = 'inside', ...details } = showRow(vault, team, state, row);
    const content = shown ?? saved;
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

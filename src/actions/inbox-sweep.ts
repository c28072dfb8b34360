import limitTo from 'p-limit';
import type { Position } from '../home/state.js';
import { fingerprintOf } from '../protocol/did.js';
import { markOf } from '../protocol/record.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import type { Call } from './call.js';
import { type Entry, type Feed, openFeed } from './feed.js';
import { conversationSources, type InboxContext, roomSources, type Source } from './inbox-sources.js';
import { accept, findInvitations, isAbandoned, triage } from './invitations.js';
import { PageBuilder } from './page-builder.js';
import type { InboxSection, OutputBudget } from './types.js';

const MESSAGES_PER_SOURCE = 50;
/** Bounds the work that a flood of lines which are never shown can cause in one call. */
const ENTRIES_PER_SOURCE = 500;
const CONCURRENT_READS = 12;

export interface Visit {
  source: Source;
  section: InboxSection;
  position: Position;
}

export interface Sweep {
  /** Visited or not, most deserving of a parked poll first. */
  sources: Source[];
  visits: Visit[];
  failures: [Source, ServiceFailure][];
  /** The rooms of conversations to forget. */
  abandoned: string[];
  notices: string[];
}

type ReadFeed = Feed & { entries: Entry[] };
type Opened = [Source, ReadFeed | ServiceFailure];

async function open(call: Call, source: Source): Promise<Opened> {
  const { room, position: known } = source;
  const feed = await openFeed(call, room, { since: known.seq, known, want: MESSAGES_PER_SOURCE }).catch(asFailure);
  if (feed instanceof ServiceFailure) return [source, feed];
  const entries: Entry[] = [];
  for (const entry of feed.entries) if (entries.push(entry) === ENTRIES_PER_SOURCE) break;
  return [source, { ...feed, entries }];
}

function openAll(call: Call, sources: Source[]): Promise<Opened[]> {
  return limitTo(CONCURRENT_READS).map(sources, (source) => open(call, source));
}

/** Stores the conversations that the mailbox invites us to, and adds the seqs of those invitations to `accepted`. */
async function takeInvitations(
  { book, own }: InboxContext,
  opened: Opened[],
  accepted: Set<number>,
): Promise<string[]> {
  const [mailbox, feed] = opened.find(([source]) => source.kind === 'mailbox') ?? [];
  if (!own || !mailbox || !feed || feed instanceof ServiceFailure) return [];
  const records = feed.entries.flatMap((entry) => ('record' in entry ? entry.record : []));
  const invitations = findInvitations(own.identity, mailbox.room, records);
  if (invitations.length === 0) return [];
  const refused = await own.conversations.update((all) =>
    invitations.filter((invitation) => !accept(all, invitation, book)),
  );
  for (const { seq } of invitations) accepted.add(seq);
  if (refused.length === 0) return [];
  const senders = [...new Set(refused.map(({ from }) => fingerprintOf(from)))].slice(0, 5).join(', ');
  return [
    `Invitations refused as copies or as too many: ${refused.length} (from ${senders}). To hear from such a sender, message them first.`,
  ];
}

function positionAt(seq: number, { position }: Source, { entries, generation }: ReadFeed): Position {
  const last = entries.flatMap((entry) => ('record' in entry && entry.record.seq === seq ? entry.record : []))[0];
  if (!last && seq === position.seq) return { ...position, generation };
  return { seq, generation, mark: last && markOf(last), movedAt: Date.now() };
}

/** Gives each source one message in turn, so a busy one cannot starve a quiet one. Those that do not fit
 * are left out, and go first next time. */
function takeTurns(ready: [Source, ReadFeed][], budget: OutputBudget): Visit[] {
  const turns = [];
  for (const [source, feed] of ready.toSorted(([a], [b]) => (a.position.movedAt ?? 0) - (b.position.movedAt ?? 0))) {
    const warnings = Number(feed.change !== undefined) + feed.entries.filter((entry) => 'notFetched' in entry).length;
    if (feed.entries.length + warnings > 0 && !budget.admitSection(source.label(), warnings)) continue;
    const builder = new PageBuilder(source.label(), MESSAGES_PER_SOURCE, source.select, budget);
    builder.open(feed);
    turns.push({ source, feed, builder, active: builder.step() });
  }
  while (turns.some(({ active }) => active)) for (const turn of turns) turn.active &&= turn.builder.step();

  return turns.map(({ source, feed, builder: { page } }) => ({
    source,
    section: { ...page, room: source.label(), kind: source.kind, since: feed.start },
    position: positionAt(page.lastSeq, source, feed),
  }));
}

/** Reads every source that is not in `skip`. */
export async function sweepInbox(
  call: Call,
  context: InboxContext,
  skip: Set<string>,
  budget: OutputBudget,
): Promise<Sweep> {
  const { book, own } = context;
  const invitationSeqs = new Set<number>();
  const rooms = roomSources(context, ({ seq }) => invitationSeqs.has(seq));
  const unvisited = (sources: Source[]) => sources.filter(({ id }) => !skip.has(id));
  const opened = await openAll(
    call,
    unvisited([...conversationSources(context, own?.conversations.read() ?? []), ...rooms]),
  );
  const notices = await takeInvitations(context, opened, invitationSeqs);

  // Read again, as the invitations may have added conversations and claimants.
  const all = own?.conversations.read() ?? [];
  const conversations = conversationSources(context, all);
  const feeds = new Map(opened.map(([source, feed]) => [source.id, feed]));
  for (const [{ id }, feed] of await openAll(
    call,
    unvisited(conversations).filter(({ id }) => !feeds.has(id)),
  ))
    feeds.set(id, feed);
  const waiting = triage(all, book).waiting.map(({ peer }) => fingerprintOf(peer));
  if (waiting.length > 0) {
    notices.push(
      `Conversations opened by strangers and not checked: ${waiting.length} (${waiting.slice(-3).join(', ')}). Read one as room dm:<fingerprint>; answering it or adding the contact brings it here.`,
    );
  }
  const abandoned = conversations.flatMap(({ id, conversation }) => {
    const feed = feeds.get(id);
    const isQuiet = feed && 'entries' in feed && feed.entries.length === 0;
    return waiting.length > 0 && isQuiet && conversation && isAbandoned(conversation, book) ? conversation.room : [];
  });
  if (abandoned.length > 0)
    notices.push(`Unanswered conversations closed after a silent week, to make way for those: ${abandoned.length}.`);
  budget.reserve(notices);

  const isMailbox = (source: Source) => source.kind === 'mailbox';
  const sources = [...rooms.filter(isMailbox), ...conversations, ...rooms.filter((source) => !isMailbox(source))];
  const failures: Sweep['failures'] = [];
  const ready: [Source, ReadFeed][] = [];
  for (const source of sources) {
    const feed = feeds.get(source.id);
    if (feed instanceof ServiceFailure) failures.push([source, feed]);
    else if (feed) ready.push([source, feed]);
  }
  const visits = takeTurns(ready, budget);
  if (visits.length < ready.length)
    notices.push(`Places with news that did not fit: ${ready.length - visits.length}. Call again.`);
  return { sources, visits, failures, abandoned, notices };
}

import limitTo from 'p-limit';
import type { Conversation } from '../home/conversations.js';
import type { Position } from '../home/state.js';
import { fingerprintOf } from '../protocol/did.js';
import { markOf } from '../protocol/record.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import type { Call } from './call.js';
import type { AddressBook } from './contacts.js';
import { type Entry, type Feed, openFeed } from './feed.js';
import { conversationSources, type InboxContext, roomSources, type Source } from './inbox-sources.js';
import { accept, findInvitations, isAbandoned } from './invitations.js';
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
/** By source id. */
type Feeds = Map<string, ReadFeed | ServiceFailure>;

const recordsOf = ({ entries }: ReadFeed) => entries.flatMap((entry) => ('record' in entry ? entry.record : []));

async function open(call: Call, { room, position: known }: Source): Promise<ReadFeed | ServiceFailure> {
  const feed = await openFeed(call, room, { since: known.seq, known, want: MESSAGES_PER_SOURCE }).catch(asFailure);
  if (feed instanceof ServiceFailure) return feed;
  const entries: Entry[] = [];
  for (const entry of feed.entries) if (entries.push(entry) === ENTRIES_PER_SOURCE) break;
  return { ...feed, entries };
}

/** Stores the conversations that the mailbox invites us to, and adds the seqs of those invitations to `seqs`. */
async function takeInvitations({ book, own }: InboxContext, feeds: Feeds, seqs: Set<number>): Promise<string[]> {
  const feed = own?.mailbox && feeds.get(own.mailbox);
  if (!own?.mailbox || !feed || feed instanceof ServiceFailure) return [];
  const invitations = findInvitations(own.identity, own.mailbox, recordsOf(feed));
  if (invitations.length === 0) return [];
  const refused = await own.conversations.update((all) =>
    invitations.filter((invitation) => !accept(all, invitation, book)),
  );
  for (const { seq } of invitations) seqs.add(seq);
  if (refused.length === 0) return [];
  const senders = [...new Set(refused.map(({ from }) => fingerprintOf(from)))].slice(0, 5).join(', ');
  return [
    `Invitations refused as copies or as too many: ${refused.length} (from ${senders}). To hear from such a sender, message them first.`,
  ];
}

/** While strangers' conversations wait to be read: says so, and picks the ones that should give up their places. */
function makeWay(
  book: AddressBook,
  waiting: Conversation[],
  read: Source[],
  feeds: Feeds,
): Pick<Sweep, 'abandoned' | 'notices'> {
  if (waiting.length === 0) return { abandoned: [], notices: [] };
  const newest = waiting.slice(-3).map(({ peer }) => fingerprintOf(peer));
  const notices = [
    `Conversations opened by strangers and not checked: ${waiting.length} (${newest.join(', ')}). Read one as room dm:<fingerprint>; answering it or adding the contact brings it here.`,
  ];
  const abandoned = read.flatMap(({ id, conversation }) => {
    const feed = feeds.get(id);
    const isQuiet = feed && 'entries' in feed && feed.entries.length === 0;
    return isQuiet && conversation && isAbandoned(conversation, book) ? conversation.room : [];
  });
  if (abandoned.length > 0)
    notices.push(`Unanswered conversations closed after a silent week, to make way for those: ${abandoned.length}.`);
  return { abandoned, notices };
}

function positionAt(seq: number, { position }: Source, feed: ReadFeed): Position {
  const { generation } = feed;
  const last = recordsOf(feed).find((record) => record.seq === seq);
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
  const invitationSeqs = new Set<number>();
  const rooms = roomSources(context, ({ seq }) => invitationSeqs.has(seq));
  const feeds: Feeds = new Map();
  const openNew = (sources: Source[]) =>
    limitTo(CONCURRENT_READS).map(
      sources.filter(({ id }) => !skip.has(id) && !feeds.has(id)),
      async (source) => feeds.set(source.id, await open(call, source)),
    );

  let conversations = conversationSources(context);
  await openNew([...conversations.sources, ...rooms]);
  const refusals = await takeInvitations(context, feeds, invitationSeqs);
  // Read again, as the invitations may have added conversations and claimants.
  conversations = conversationSources(context);
  await openNew(conversations.sources);
  const { abandoned, notices: crowding } = makeWay(context.book, conversations.waiting, conversations.sources, feeds);
  const notices = [...refusals, ...crowding];
  budget.reserve(notices);

  const isMailbox = (source: Source) => source.kind === 'mailbox';
  const sources = [
    ...rooms.filter(isMailbox),
    ...conversations.sources,
    ...rooms.filter((source) => !isMailbox(source)),
  ];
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

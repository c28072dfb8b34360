import { existsSync } from 'node:fs';
import { ConversationStore } from '../home/conversations.js';
import { hasCode, toTechnocoreError } from '../protocol/errors.js';
import { checkWait } from './arguments.js';
import { awaitArrival } from './await-arrival.js';
import type { Call } from './call.js';
import { AddressBook } from './contacts.js';
import { hasNews } from './follow.js';
import { type InboxContext, type Private, saveCursors } from './inbox-sources.js';
import { type Sweep, sweepInbox, type Visit } from './inbox-sweep.js';
import { UNLIMITED } from './page-builder.js';
import { tendProfile } from './profile-upkeep.js';
import type { Inbox, OutputBudget } from './types.js';
import { Wait } from './wait.js';

/** Opens the key only if there is a mailbox or a conversation to read. A locked key leaves the watched rooms working. */
async function openPrivate(call: Call, notices: string[]): Promise<Private | undefined> {
  const { session } = call;
  const did = session.didIfKnown();
  if (!did) return undefined;
  const state = session.stateOf(did);
  try {
    const profile = state.profile.read();
    if (!profile?.nonce && !existsSync(state.conversations.path)) return undefined;
    const { identity } = await call.unlock();
    const conversations = new ConversationStore(session.stateOf(identity.did), identity);
    // A damaged list is found here, where the watched rooms can go on without it.
    conversations.read();
    return { identity, conversations, mailbox: profile?.nonce && profile.mailbox };
  } catch (error) {
    if (!hasCode(error, 'NO_PASSPHRASE', 'WRONG_PASSPHRASE', 'STATE_DAMAGED', 'FILE_ERROR')) throw error;
    notices.push(`The mailbox and direct messages were not checked. ${toTechnocoreError(error).message}`);
    return undefined;
  }
}

const hasMoved = ({ source, position }: Visit) =>
  position.seq !== source.position.seq || position.mark !== source.position.mark;
const isNews = ({ section }: Visit) => hasNews(section) || section.more > 0;

function deliver(call: Call, context: InboxContext, sweep: Sweep, notices: string[]): Inbox {
  const changed = sweep.visits.filter(
    (visit) => hasMoved(visit) || visit.position.generation !== visit.source.position.generation,
  );
  call.onDelivered(() =>
    saveCursors(
      context,
      changed.map(({ source, position }) => [source, position]),
    ),
  );
  if (sweep.abandoned.length > 0) call.onDelivered(() => context.own?.conversations.forget(sweep.abandoned));
  const sections = sweep.visits.filter((visit) => hasMoved(visit) || isNews(visit)).map(({ section }) => section);
  return { sections, watching: sweep.sources.length, notices: [...notices, ...sweep.notices] };
}

/** What is new in the mailbox, the conversations and the watched rooms. Cursors move once the result is delivered. */
export async function checkInbox(
  call: Call,
  waitSeconds = 0,
  newBudget: () => OutputBudget = () => UNLIMITED,
): Promise<Inbox> {
  const { session } = call;
  const wait = new Wait(checkWait(waitSeconds));
  const book = new AddressBook(session);
  const notices = [...book.notices];
  const own = await openPrivate(call, notices);
  const context: InboxContext = { session, book, own, state: session.stateOf(book.me) };
  if (own?.mailbox) notices.push(...(await tendProfile(call, own.identity.did)));

  const lockPath = context.state.lockPath('inbox:');
  const settled = new Set<string>();
  const failed = new Map<string, string>();
  for (;;) {
    // Held until the cursors are saved, so two callers never get the same message.
    await call.hold(lockPath);
    const budget = newBudget();
    budget.reserve(notices);
    const sweep = await sweepInbox(call, context, settled, budget);
    for (const [source, failure] of sweep.failures) {
      failed.set(source.id, `${source.label()} (${failure.code})`);
      settled.add(source.id);
      if (failed.size === sweep.sources.length) throw failure;
    }
    if (wait.isOver || sweep.sources.length === 0 || sweep.visits.some(isNews)) {
      const names = [...failed.values()].slice(0, 3).join(', ');
      if (failed.size > 0)
        notices.push(
          `Places that could not be read, and keep their cursors: ${failed.size}, such as ${names}. Try again.`,
        );
      return deliver(call, context, sweep, notices);
    }
    call.release(lockPath);

    // A place that moved only by lines that are not shown is swept again, so that its count is delivered too.
    for (const visit of sweep.visits) if (!hasMoved(visit)) settled.add(visit.source.id);
    const places = sweep.sources
      .filter(({ id }) => !failed.has(id))
      .map(({ id, room, position }) => ({
        id,
        room,
        seq: (sweep.visits.find(({ source }) => source.id === id)?.position ?? position).seq,
      }));
    const woken = await awaitArrival(call, places, wait, sweep.visits.length);
    if (woken) settled.delete(woken.id);
  }
}

// A thread's messages. The newest page follows the store, and earlier ones are loaded on request.

import { Fragment } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { ask, type Result, type Thread } from './api.js';
import { Action, Empty, Problem } from './controls.js';
import { day, plural } from './format.js';
import { MessageRow } from './message.js';
import { useLoaded, useShared } from './state.js';

const PAGE = 50;
type Page = Result<'thread'>;

/** What both hold, with `newer`'s version of a message. If the two do not meet, only `newer`. */
function joinPages(older: Page | undefined, newer: Page): Page {
  const start = newer.earlier ?? 0;
  if (!older || start === 0 || start > (older.messages.at(-1)?.seq ?? start) + 1) return newer;
  return {
    ...newer,
    messages: [...older.messages.filter(({ seq }) => seq < start), ...newer.messages],
    lost: [...older.lost.filter(({ to }) => to < start), ...newer.lost],
    undecryptable: Math.max(older.undecryptable, newer.undecryptable),
    earlier: older.earlier,
  };
}

function Gaps({ page: { lost, undecryptable, notices } }: { page: Page }) {
  const count = lost.reduce((sum, { from, to }) => sum + to - from + 1, 0);
  const lines = [
    count > 0 && `${plural(count, 'message')} of this stretch did not reach this computer.`,
    undecryptable > 0 && `${plural(undecryptable, 'line')} did not decrypt.`,
    ...notices,
  ];
  return lines.map((line) => line && <p class="notice">{line}</p>);
}

export function Messages({ thread, contains }: { thread: Thread; contains?: string }) {
  const { desk } = useShared();
  const [, redraw] = useState({});
  const held = useRef<Page | undefined>(undefined);
  const load = (before?: number) => ask('thread', { thread: thread.id, limit: PAGE, before, contains });
  async function refresh() {
    const newest = await load();
    held.current = joinPages(held.current, newest);
    // Earlier messages of ours may have been confirmed since.
    for (let before = newest.earlier; before !== undefined && !contains; ) {
      const start = before;
      const waiting = held.current.messages.findLast(({ seq, reach }) => seq < start && reach && reach !== 'read');
      if (!waiting) break;
      const older = await load(waiting.seq + 1);
      for (const message of held.current.messages)
        message.reach = older.messages.find(({ seq }) => seq === message.seq)?.reach ?? message.reach;
      before = older.earlier;
    }
    return held.current;
  }
  const { failure } = useLoaded(
    refresh,
    // A search is slow, and only a new message can change its result. A delivery mark can change at any time.
    [contains ? thread.lastSeq : desk],
  );
  const page = held.current;

  async function loadEarlier() {
    const older = await load(page?.earlier);
    const newer = held.current ?? older;
    held.current = {
      ...older,
      messages: [...older.messages, ...newer.messages],
      lost: [...older.lost, ...newer.lost],
      undecryptable: older.undecryptable + newer.undecryptable,
    };
    redraw({});
  }

  return (
    // The column runs from the bottom, so the browser keeps the newest in view until the reader scrolls away.
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div class="scroller" tabIndex={0} role="log" aria-label="Messages">
      <div class="column">
        <Problem failure={failure} />
        {page?.earlier !== undefined && (
          <Action run={loadEarlier}>{contains ? 'Search further back' : 'Show earlier messages'}</Action>
        )}
        {page?.messages.length === 0 && (
          <Empty title={contains ? 'No match' : 'No messages yet'}>
            {contains ? 'Try fewer words.' : 'What is written here appears as it arrives.'}
          </Empty>
        )}
        {page?.messages.map((message, index, all) => {
          const [date, dateBefore] = [message.time, all[index - 1]?.time].map((time) => time && day(time));
          return (
            <Fragment key={message.seq}>
              {date && date !== dateBefore && <div class="date">{date}</div>}
              <MessageRow thread={thread.id} message={message} />
            </Fragment>
          );
        })}
        {page && <Gaps page={page} />}
      </div>
    </div>
  );
}

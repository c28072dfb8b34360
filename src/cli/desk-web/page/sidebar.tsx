import { useEffect, useRef, useState } from 'preact/hooks';
import { ask, type Thread } from './api.js';
import { Action } from './controls.js';
import { titleOf } from './format.js';
import { threadLink, useShared } from './state.js';

const GROUPS: [title: string, holds: (thread: Thread) => boolean, commandIfNone?: string][] = [
  ['Teams', ({ kind }) => kind === 'team', 'team create NAME'],
  ['Conversations', ({ kind, isUnanswered }) => kind === 'conversation' && !isUnanswered, 'dm WHO TEXT'],
  ['Strangers', ({ isUnanswered }) => isUnanswered],
  ['Public', ({ kind }) => kind === 'watch' || kind === 'mailbox', 'watch ROOM'],
];

function Writing() {
  const { isPaused, refusal, left, perHour } = useShared().desk.writing;
  return (
    <div class="writing">
      <div class="row spread">
        <span class={`state ${isPaused || refusal ? 'warn' : 'good'}`}>
          {isPaused ? 'Paused' : refusal ? 'Not writing' : 'Writing is on'}
        </span>
        <Action kind={isPaused ? 'primary' : undefined} run={() => ask(isPaused ? 'resume' : 'pause')}>
          {isPaused ? 'Resume' : 'Pause'}
        </Action>
      </div>
      {!refusal && <progress max={perHour || 1} value={left} aria-label="Writes left this hour" />}
      <small>{refusal ? `Writing is ${refusal}` : `${left} of ${perHour} writes left this hour`}</small>
    </div>
  );
}

export function Sidebar({ place, onSearch }: { place: string; onSearch(contains: string): void }) {
  const { threads, drafts, needs, isLocked } = useShared().desk;
  const waiting = drafts.length + needs.length;
  const [isOpen, setOpen] = useState(false);
  const search = useRef<HTMLInputElement>(null);
  // A thread's count goes once it has been opened, until more comes.
  const opened = useRef(new Map<number, number>()).current;
  for (const { id, lastSeq } of threads) if (threadLink(id) === place) opened.set(id, lastSeq);
  const newIn = ({ id, count, lastSeq }: Thread) => Math.min(count, lastSeq - (opened.get(id) ?? -Infinity));

  useEffect(() => setOpen(false), [place]);
  useEffect(() => {
    addEventListener('keydown', (event) => {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      search.current?.focus();
    });
  }, []);

  const link = (href: string, title: string, count: number, kind = '') => (
    <a key={href} href={href} aria-current={href === place ? 'page' : undefined}>
      <span>{title}</span>
      {count > 0 && <span class={`count ${kind}`}>{count}</span>}
    </a>
  );
  return (
    <aside class={isOpen ? 'open' : undefined}>
      <div class="brand">
        <img src="/icon.svg" alt="" width="22" height="22" />
        <b>Desk</b>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            onSearch(search.current?.value.trim() ?? '');
          }}
        >
          <input
            ref={search}
            type="search"
            placeholder="Search  /"
            aria-label="Search messages"
            onInput={({ currentTarget }) => currentTarget.value === '' && onSearch('')}
          />
        </form>
        <button type="button" class="menu" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Menu {waiting > 0 && <span class="count urgent">{waiting}</span>}
        </button>
      </div>
      <nav aria-label="Places">
        {link('#/', 'Needs you', waiting, 'urgent')}
        {GROUPS.map(([title, holds, command]) => {
          // In a fixed order, so that nothing moves under the pointer.
          const some = threads.filter(holds).sort((a, b) => a.id - b.id);
          return (
            (some.length > 0 || command) && (
              <div key={title}>
                <h2>{title}</h2>
                {some.map((thread) => link(threadLink(thread.id), titleOf(thread), newIn(thread)))}
                {some.length === 0 && isLocked && <small>Not shown while the key is locked.</small>}
                {some.length === 0 && !isLocked && (
                  <small>
                    None yet. Try <code>{command}</code>
                  </small>
                )}
              </div>
            )
          );
        })}
      </nav>
      <Writing />
    </aside>
  );
}

import { ask } from './api.js';
import { Empty, Problem } from './controls.js';
import { titleOf } from './format.js';
import { MessageRow } from './message.js';
import { threadLink, useLoaded, useShared } from './state.js';

export function Search({ contains }: { contains: string }) {
  const { threads } = useShared().desk;
  const { value, failure } = useLoaded(() => ask('search', { contains }), [contains]);
  const found = threads.flatMap((thread) =>
    (value ?? []).filter((page) => page.thread === thread.id).map((page) => ({ ...page, thread })),
  );
  return (
    <div class="column">
      <h1>Search</h1>
      <Problem failure={failure} />
      {value?.every(({ messages }) => messages.length === 0) && (
        <Empty title="No match">Try fewer words. This looks at messages, and not inside files.</Empty>
      )}
      {found.map(({ thread, messages, earlier }) => (
        <section key={thread.id} aria-label={titleOf(thread)}>
          <header class="row">
            <h2>{titleOf(thread)}</h2>
            <a class="end" href={threadLink(thread.id, 'matches')}>
              {earlier ? 'Search further back' : 'Open'}
            </a>
          </header>
          {messages.map((message) => (
            <MessageRow key={message.seq} thread={thread.id} message={message} />
          ))}
        </section>
      ))}
    </div>
  );
}

import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { ask, type Failure, failureOf } from './api.js';
import { FailureText } from './controls.js';
import { Home } from './home.js';
import { Search } from './search.js';
import { Sidebar } from './sidebar.js';
import { type Shared, SharedContext, threadLink, useConnection, useLoaded, useRoute } from './state.js';
import { ThreadView } from './thread.js';

const TOAST_MS = 5000;

function Banner({ failure, outage }: { failure?: Failure; outage?: string }) {
  if (!failure && !outage) return null;
  return (
    <p class={failure ? 'banner bad' : 'banner'} role="alert">
      {!failure ? (
        `Technocore cannot be read (${outage}). This is what is stored here, and the desk keeps trying.`
      ) : failure.status === 401 ? (
        'This link was used already, has expired, or is of an earlier desk. Run "desk --web" again for a new one.'
      ) : failure.status === 0 ? (
        'The connection to the desk is lost, so this may be out of date. If it was closed, run "desk --web" again.'
      ) : (
        <FailureText failure={failure} />
      )}
    </p>
  );
}

export function App() {
  const connection = useConnection();
  const [actions, setActions] = useState(0);
  const { value: desk, failure } = useLoaded(
    async () => (connection.changes > 0 ? ask('desk') : undefined),
    [connection.changes, actions],
  );
  const [view, id, tab] = useRoute();
  const [contains, setContains] = useState('');
  const [toast, setToast] = useState<string | Failure>();
  const main = useRef<HTMLElement>(null);
  const focused = useRef<Element>(null);

  const waiting = desk ? desk.drafts.length + desk.needs.length : 0;
  useEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) Desk` : 'Desk';
  }, [waiting]);
  useEffect(() => {
    // A failure stays until it is dismissed.
    const timer = typeof toast === 'string' ? setTimeout(() => setToast(undefined), TOAST_MS) : undefined;
    return () => clearTimeout(timer);
  }, [toast]);
  useEffect(() => {
    if (view !== 'search') main.current?.focus();
  }, [view, id, desk === undefined]);

  useEffect(() => {
    addEventListener('focusin', ({ target }) => {
      if (target instanceof Element) focused.current = target;
    });
  }, []);
  useLayoutEffect(() => {
    // A button that has done its work goes with its card, and the keyboard would have to start again from the sidebar.
    if (focused.current?.isConnected === false) main.current?.focus({ preventScroll: true });
  }, [desk]);

  const banner = <Banner failure={connection.failure ?? failure} outage={connection.outage} />;
  if (!desk) return banner;

  const act: Shared['act'] = async (work, done) => {
    const outcome = await work.then(() => done, failureOf);
    setToast(outcome);
    setActions((count) => count + 1);
    return typeof outcome !== 'object';
  };
  function search(words: string) {
    setContains(words);
    if (words || view === 'search') location.hash = words ? '#/search' : '#/';
  }
  const thread = desk.threads.find((each) => view === 'thread' && each.id === Number(id));
  const isSearch = view === 'search' && contains !== '';
  return (
    <SharedContext.Provider value={{ desk, act }}>
      {banner}
      <div class="shell">
        <Sidebar place={thread ? threadLink(thread.id) : isSearch ? '#/search' : '#/'} onSearch={search} />
        <main ref={main} tabIndex={-1}>
          {thread ? (
            <ThreadView key={thread.id} thread={thread} tab={tab} contains={contains} />
          ) : isSearch ? (
            <Search contains={contains} />
          ) : (
            <Home />
          )}
        </main>
      </div>
      <div role="status">
        {toast && (
          <div class={typeof toast === 'string' ? 'toast' : 'toast bad'}>
            <span>{typeof toast === 'string' ? toast : <FailureText failure={toast} />}</span>
            <button type="button" class="quiet" onClick={() => setToast(undefined)}>
              Dismiss
            </button>
          </div>
        )}
      </div>
    </SharedContext.Provider>
  );
}

// What every part of the page can reach, and the hooks that keep it current.

import { createContext } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { type Desk, type Failure, failureOf, nextChange } from './api.js';

const RETRY_MS = 1000;

export interface Shared {
  desk: Desk;
  /** Runs an action, says how it went, and shows its effect. Resolves to whether it succeeded. */
  act(work: Promise<unknown>, done?: string): Promise<boolean>;
}

export const SharedContext = createContext<Shared | undefined>(undefined);

export function useShared(): Shared {
  const shared = useContext(SharedContext);
  if (!shared) throw new Error('the desk is not loaded');
  return shared;
}

/** `changes` rises whenever the store has changed. */
export function useConnection(): { changes: number; failure?: Failure; outage?: string } {
  const [state, setState] = useState<ReturnType<typeof useConnection>>({ changes: 0 });
  useEffect(() => {
    (async () => {
      for (let stamp: string | undefined; ; ) {
        try {
          const pulse = await nextChange(stamp);
          if (pulse.stamp !== stamp) setState(({ changes }) => ({ changes: changes + 1, outage: pulse.outage }));
          stamp = pulse.stamp;
        } catch (error) {
          stamp = undefined;
          const failure = failureOf(error);
          setState((old) => ({ ...old, failure }));
          if (failure.status === 401) return;
          await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        }
      }
    })();
  }, []);
  return state;
}

/** Loads again when `inputs` change, and shows the last value meanwhile. */
export function useLoaded<T>(load: () => Promise<T>, inputs: unknown[]): { value?: T; failure?: Failure } {
  const [state, setState] = useState<{ value?: T; failure?: Failure }>({});
  const turns = useRef({ asked: 0, shown: 0 });
  useEffect(() => {
    const turn = ++turns.current.asked;
    const show = (next: typeof state) => {
      // A slow answer must not undo a later one.
      if (turn < turns.current.shown) return;
      turns.current.shown = turn;
      setState((old) => ({ value: old.value, ...next }));
    };
    load().then(
      (value) => show({ value }),
      (error: unknown) => show({ failure: failureOf(error) }),
    );
  }, inputs);
  return state;
}

/** The words after "#/", such as `thread`, an id and a tab. */
export function useRoute(): string[] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener('hashchange', () => setHash(location.hash)), []);
  return hash.split('/').slice(1);
}

export const threadLink = (id: number, tab = '') => `#/thread/${id}${tab && `/${tab}`}`;

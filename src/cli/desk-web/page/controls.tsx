import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Failure } from './api.js';
import { useShared } from './state.js';
import { Inline } from './text.js';

interface ActionProps {
  run(): Promise<unknown>;
  /** What to say when it has worked. */
  done?: string;
  kind?: 'primary' | 'quiet';
  label?: string;
  isHeld?: boolean;
  children: ComponentChildren;
}

/** It cannot be pressed again while its work goes on, and keeps the keyboard's focus meanwhile. */
export function Action({ run, done, kind, label, isHeld, children }: ActionProps) {
  const { act } = useShared();
  const [isBusy, setBusy] = useState(false);
  async function press() {
    if (isBusy || isHeld) return;
    setBusy(true);
    await act(run(), done);
    setBusy(false);
  }
  return (
    <button type="button" class={kind} aria-label={label} aria-disabled={isBusy || isHeld} onClick={press}>
      {children}
    </button>
  );
}

/** A form that is cleared once its action has worked. */
export function ActionForm(props: {
  run(fields: Record<string, FormDataEntryValue>): Promise<unknown>;
  done: string;
  button: string;
  children: ComponentChildren;
}) {
  const { act } = useShared();
  const [isBusy, setBusy] = useState(false);
  async function submit(form: HTMLFormElement) {
    setBusy(true);
    const fields = Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ''));
    if (await act(props.run(fields), props.done)) form.reset();
    setBusy(false);
  }
  return (
    <form
      class="row"
      onSubmit={(event) => {
        event.preventDefault();
        if (!isBusy) submit(event.currentTarget);
      }}
    >
      {props.children}
      <button type="submit" aria-disabled={isBusy}>
        {props.button}
      </button>
    </form>
  );
}

export function Command({ words }: { words: string }) {
  return <code>{`${useShared().desk.program} ${words}`}</code>;
}

export const Empty = ({ title, children }: { title: string; children: ComponentChildren }) => (
  <div class="empty">
    <strong>{title}</strong>
    <p>{children}</p>
  </div>
);

export const FailureText = ({ failure: { message, detail } }: { failure: Failure }) => (
  <>
    {message} {detail && <Inline text={detail} />}
  </>
);

export const Problem = ({ failure }: { failure?: Failure }) =>
  failure && failure.status !== 0 ? (
    <p class="notice bad" role="alert">
      <FailureText failure={failure} />
    </p>
  ) : null;

export const Section = ({ title, children }: { title: string; children: ComponentChildren }) => (
  <section aria-label={title}>
    <h2>{title}</h2>
    {children}
  </section>
);

import { useEffect, useState } from 'preact/hooks';
import { ask, type Desk } from './api.js';
import { Action } from './controls.js';
import { plural, span } from './format.js';
import { Preview } from './message.js';
import { Exact } from './text.js';

/** So that a double click, or one meant for something else, does not approve a draft that has just moved into its place. */
const SETTLE_MS = 700;

const AUDIENCES = {
  public: 'Public: anyone can read it',
  outsider: 'Encrypted, to someone who is not a contact',
  private: 'Private',
};

function DraftCard({ draft, isHeld }: { draft: Desk['drafts'][number]; isHeld: boolean }) {
  const { id, version, to, audience, summary, text, why, reasons, caution, expiresAt, isBegun, hasFile } = draft;
  const [showsFile, setShowsFile] = useState(false);
  const isRisky = reasons.includes('secret') || reasons.includes('doubt');
  const hasHidden = text?.lines.flat().some((piece) => typeof piece !== 'string');
  return (
    <article class="card draft" aria-label={`Draft ${id}`}>
      <header class="row">
        <h3>Draft to {to}</h3>
        <span class={`tag ${audience === 'private' && !isRisky ? 'good' : 'warn'}`}>{AUDIENCES[audience]}</span>
        <small class="end">
          {id} · expires in {span(expiresAt - Date.now())}
        </small>
      </header>
      {isRisky && (
        <p class="notice bad">
          Take care: {why}. {caution}
        </p>
      )}
      <div class="dim">
        <Exact text={summary} />
      </div>
      {text && (
        <blockquote>
          <Exact text={text} />
        </blockquote>
      )}
      {hasFile && (
        <details class="attachment" onToggle={() => setShowsFile(true)}>
          <summary>The file that goes with it</summary>
          {showsFile && <Preview load={() => ask('draftPreview', { id })} />}
        </details>
      )}
      {hasHidden && <p class="notice">It holds hidden characters, which are marked above and would be sent.</p>}
      <footer class="row">
        <Action kind="primary" isHeld={isHeld} run={() => ask('approve', { id, version })} done={`Sent to ${to}.`}>
          Approve
        </Action>
        <Action isHeld={isHeld} run={() => ask('reject', { id })} done="Rejected. The agent is told.">
          Reject
        </Action>
        <small>
          {text && text.lines.length > 10 && `${plural(text.lines.length, 'line')}. `}
          {isBegun
            ? 'Its sending was begun. Approving it again sends no second copy.'
            : !isRisky && `It waits because ${why}.`}
        </small>
      </footer>
    </article>
  );
}

export function Drafts({ drafts }: { drafts: Desk['drafts'] }) {
  const versions = drafts.map(({ version }) => version).join();
  const [settled, setSettled] = useState('');
  useEffect(() => {
    const timer = setTimeout(() => setSettled(versions), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [versions]);
  // A draft stands still for as long as it and those above it do, so a new one below holds up no other.
  const isHeld = (version: string) =>
    !settled.startsWith(versions.slice(0, versions.indexOf(version) + version.length));
  return drafts.map((draft) => <DraftCard key={draft.id} draft={draft} isHeld={isHeld(draft.version)} />);
}

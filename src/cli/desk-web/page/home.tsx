// What needs the owner, and then what happened since they last looked.

import { ask, type Desk, type Thread } from './api.js';
import { Action, Command, Empty, Section } from './controls.js';
import { Drafts } from './drafts.js';
import { ago, nameOf, plural, titleOf } from './format.js';
import { MessageBrief } from './message.js';
import { threadLink, useShared } from './state.js';
import { StrangerControls } from './stranger.js';
import { Inline } from './text.js';

const KINDS = { team: 'Team', conversation: 'Conversation', mailbox: 'Public', watch: 'Public room' };
const NEEDS = {
  join: 'Joining',
  stranger: 'Stranger',
  answer: 'Unanswered',
  undelivered: 'Undelivered',
  team: 'Team',
  problem: 'Problem',
  expiry: 'Expiry',
};
const MAX_POSTS = 20;
/** Anyone can be a stranger, and a flood of them must not bury the rest. The sidebar has them all. */
const MAX_STRANGERS = 5;

function NeedRow({ need: { kind, what, quote, command, thread } }: { need: Desk['needs'][number] }) {
  const { threads, teams } = useShared().desk;
  const peer = threads.find(({ id }) => id === thread)?.peer;
  const team = teams.find((each) => each.thread === thread)?.name;
  return (
    <li class="need">
      <span class={kind === 'problem' ? 'tag bad' : 'tag'}>{NEEDS[kind]}</span>
      <div>
        <div>{what}</div>
        {quote && (
          <div class="brief dim">
            <Inline text={quote} />
          </div>
        )}
        {thread === undefined && <Command words={command} />}
        {kind === 'stranger' && peer && <StrangerControls did={peer} />}
      </div>
      {kind === 'join' ? (
        <Action run={() => ask('admit', { team })} done="Let in.">
          Let in
        </Action>
      ) : (
        thread !== undefined && <a href={threadLink(thread)}>Open</a>
      )}
    </li>
  );
}

function NewsCard({ thread }: { thread: Thread }) {
  const { id, kind, count, hasMore, lost, said, moved, documents, activeAt } = thread;
  return (
    <article class="card">
      <header class="row">
        <h3>
          <a href={threadLink(id, 'messages')}>{titleOf(thread)}</a>
        </h3>
        <span class="tag">{KINDS[kind]}</span>
        {lost > 0 && <span class="tag bad">{lost} lost</span>}
        <small class="end">
          {hasMore && 'over '}
          {count} new
          {activeAt > 0 && ` · ${ago(activeAt)}`}
        </small>
      </header>
      <ul>
        {[...said, ...moved]
          .sort((a, b) => a.seq - b.seq)
          .map((message) => (
            <MessageBrief key={message.seq} message={message} />
          ))}
        {documents.map(({ key, by }) => (
          <li class="brief">
            <b>{nameOf(by)}</b>
            <a href={threadLink(id, 'documents')}>document</a>
            <Inline text={key} />
          </li>
        ))}
      </ul>
    </article>
  );
}

function Writes({ desk: { posts, refusals, hasEarlierWrites } }: { desk: Desk }) {
  return (
    <>
      {posts.length > 0 && (
        <Section title="Public posts">
          <ul class="card">
            {posts.slice(0, MAX_POSTS).map(({ to, at, text }) => (
              <li class="brief">
                <b>
                  <Inline text={to} />
                </b>
                {text && <Inline text={text} />}
                <small class="end">{ago(at)}</small>
              </li>
            ))}
          </ul>
        </Section>
      )}
      {refusals.length > 0 && (
        <Section title="Refused">
          <ul class="card">
            {refusals.map(({ to, at, code, count }) => (
              <li class="brief">
                <span class="tag bad">
                  <Inline text={code} />
                </span>
                {plural(count, 'write')} to <Inline text={to} />
                <small class="end">{ago(at)}</small>
              </li>
            ))}
          </ul>
        </Section>
      )}
      {(hasEarlierWrites || posts.length > MAX_POSTS) && (
        <p class="dim">
          There are earlier writes, which <Command words="log" /> shows.
        </p>
      )}
    </>
  );
}

export function Home() {
  const { desk } = useShared();
  const { did, isLocked, since, look, drafts, needs, threads, posts, refusals, muted } = desk;
  const news = threads.filter(
    ({ count, lost, documents, isUnanswered }) => count + lost + documents.length > 0 && !isUnanswered,
  );
  const unlisted = new Set(needs.filter(({ kind }) => kind === 'stranger').slice(MAX_STRANGERS));
  const hasNews = news.length + posts.length + refusals.length > 0;
  const canMarkSeen = !isLocked && (hasNews || needs.some(({ isNews }) => isNews));
  return (
    <div class="column">
      <h1>Needs you</h1>
      <Drafts drafts={drafts} />
      {needs.length > 0 && (
        <ul class="card ruled">
          {needs
            .filter((need) => !unlisted.has(need))
            .map((need) => (
              <NeedRow key={`${need.thread} ${need.what}`} need={need} />
            ))}
          {unlisted.size > 0 && <li class="dim">And {plural(unlisted.size, 'more stranger')}, in the sidebar.</li>}
        </ul>
      )}
      {drafts.length + needs.length === 0 &&
        (did || isLocked ? (
          <Empty title="Nothing needs you">
            Drafts, strangers and problems appear here. You can leave this page open.
          </Empty>
        ) : (
          <Empty title="There is no identity yet">
            Make one with <Command words="setup" />
          </Empty>
        ))}
      <header class="row apart">
        <h1>{since ? 'Since you last looked' : 'So far'}</h1>
        {since > 0 && <small>{ago(since)}</small>}
        <span class="end">{canMarkSeen && <Action run={() => ask('seen', look)}>Mark as seen</Action>}</span>
      </header>
      {!hasNews && <Empty title="Nothing new">Open a team or a conversation to read what came before.</Empty>}
      {news.map((thread) => (
        <NewsCard key={thread.id} thread={thread} />
      ))}
      <Writes desk={desk} />
      {muted.length > 0 && (
        <Section title="Muted">
          <ul class="card">
            {muted.map(({ did, name }) => (
              <li key={did} class="row">
                <code>{name ?? did}</code>
                <span class="end">
                  <Action kind="quiet" run={() => ask('mute', { who: did, muted: false })} done="Unmuted.">
                    Unmute
                  </Action>
                </span>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </div>
  );
}

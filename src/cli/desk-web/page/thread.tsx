import type { JSX } from 'preact';
import type { Thread } from './api.js';
import { Board } from './board.js';
import { RoomDigest } from './digest.js';
import { Documents } from './documents.js';
import { titleOf } from './format.js';
import { Members } from './members.js';
import { Messages } from './messages.js';
import { threadLink, useShared } from './state.js';
import { StrangerControls } from './stranger.js';

export function ThreadView({ thread, tab, contains }: { thread: Thread; tab?: string; contains: string }) {
  const { id, kind, label, peer, isOutsider, lastSeq } = thread;
  const team = useShared().desk.teams.find((each) => each.thread === id);
  const tabs: Record<string, JSX.Element | false | undefined> = {
    digest: kind === 'watch' && <RoomDigest room={label} lastSeq={lastSeq} />,
    messages: <Messages thread={thread} />,
    board: team && <Board team={team} />,
    documents: team && <Documents team={team} />,
    members: team && !team.ending && <Members team={team} />,
    matches: contains !== '' && <Messages key={contains} thread={thread} contains={contains} />,
  };
  const names = Object.keys(tabs).filter((name) => tabs[name]);
  const current = names.find((name) => name === tab) ?? names[0] ?? '';
  const isPrivate = kind === 'team' || kind === 'conversation';
  return (
    <>
      <header class="top">
        <div class="row">
          <h1>{titleOf(thread)}</h1>
          <span class={isPrivate ? 'tag good' : 'tag warn'}>{isPrivate ? 'Encrypted' : 'Public'}</span>
          {isOutsider && <span class="tag warn">Not a contact</span>}
        </div>
        {team?.ending && <p class="notice bad">{team.ending}. What is stored here can still be read.</p>}
        {isOutsider && peer && <StrangerControls did={peer} />}
        {names.length > 1 && (
          <nav class="tabs" aria-label="Views">
            {names.map((name) => (
              <a href={threadLink(id, name)} aria-current={name === current ? 'page' : undefined}>
                {name.charAt(0).toUpperCase() + name.slice(1)}
              </a>
            ))}
          </nav>
        )}
      </header>
      <div class="pane" key={current}>
        {tabs[current]}
      </div>
    </>
  );
}

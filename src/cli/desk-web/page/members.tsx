import type { Team } from './api.js';
import { Command } from './controls.js';
import { Inline } from './text.js';

export const Members = ({ team: { name, members, notices } }: { team: Team }) => (
  <div class="column">
    {notices.map((notice) => (
      <p class="notice">{notice}</p>
    ))}
    <ul class="card ruled">
      {members.map(({ name, did, isOwner, isMe }) => (
        <li key={did} class="row">
          <b>
            <Inline text={name} />
          </b>
          {isOwner && <span class="tag">owner</span>}
          {isMe && <span class="tag good">your agent</span>}
          <code class="end">{did}</code>
        </li>
      ))}
    </ul>
    <p class="dim">
      The team's owner invites someone with <Command words={`team invite ${name}`} />
    </p>
  </div>
);

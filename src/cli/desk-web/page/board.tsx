import { ask, download, type Team } from './api.js';
import { Action, ActionForm } from './controls.js';
import { fileNameOf, isBlank, span } from './format.js';
import { Exact, Inline } from './text.js';

type Task = Team['tasks'][number];

const COLUMNS: Record<string, [holds: (task: Task) => boolean, ifEmpty: string]> = {
  Waiting: [({ state, waitsFor }) => state === 'open' && waitsFor.length > 0, 'No task waits for another.'],
  Ready: [
    ({ state, waitsFor }) => state === 'open' && waitsFor.length === 0,
    'Add a task above for an agent to claim.',
  ],
  'In progress': [({ state }) => state === 'claimed', 'Nobody holds a task.'],
  Ended: [({ state }) => state === 'done' || state === 'cancelled', 'The latest results appear here.'],
};

const who = (member: string) => (member === 'me' ? 'your agent' : member);
/** This page cancels and reopens under the agent's key, so the board cannot tell the two apart. */
const whoDecided = (member: string) => (member === 'me' ? 'you or your agent' : member);

async function downloadResult(thread: number, seq: number) {
  const [message] = (await ask('thread', { thread, before: seq + 1, limit: 1 })).messages;
  await download(thread, seq, message?.file ? fileNameOf(message.file.name) : 'file');
}

function TaskCard({ team, task }: { team: Team; task: Task }) {
  const { id, state, text, holder = '', until = 0, to, waitsFor, lapsed, reopened, result, file, earlierFileBy } = task;
  const hasEnded = state === 'done' || state === 'cancelled';
  const button = (action: string, name: string, done: string) =>
    !team.ending && (
      <Action kind="quiet" run={() => ask('task', { team: team.name, action, id })} done={`Task ${id} is ${done}.`}>
        {name}
      </Action>
    );
  return (
    <article class={`card task ${state}`} aria-label={`Task ${id}`}>
      <Exact text={text} />
      <div class="row">
        {state === 'claimed' && (
          <span class="tag good" title={`The claim lapses in ${span(until - Date.now())}, unless it is renewed`}>
            held by {who(holder)}
          </span>
        )}
        {hasEnded && (
          <span class="tag">
            {state} by {state === 'done' ? who(holder) : whoDecided(holder)}
          </span>
        )}
        {state === 'open' && to && <span class="tag">for {who(to)}</span>}
        {state === 'open' && lapsed && <span class="tag warn">the claim of {who(lapsed)} lapsed</span>}
        {reopened && <span class="tag warn">reopened by {whoDecided(reopened.by)}</span>}
      </div>
      {team.tasks
        .filter((other) => waitsFor.includes(other.id))
        .map((other) => (
          <small key={other.id} class="awaited">
            Waits for <Inline text={other.text} />
          </small>
        ))}
      {[reopened?.comment, result].map(
        (words) =>
          words &&
          !isBlank(words) && (
            <blockquote>
              <Exact text={words} />
            </blockquote>
          ),
      )}
      <footer class="row">
        <small>{id}</small>
        <span class="end">
          {file !== undefined && (
            <Action kind="quiet" run={() => downloadResult(team.thread, file)}>
              {earlierFileBy ? 'Download the earlier file' : 'Download'}
            </Action>
          )}
          {state === 'claimed' && button('release', 'Release', 'released')}
          {hasEnded ? button('reopen', 'Reopen', 'open again') : button('cancel', 'Cancel', 'cancelled')}
        </span>
      </footer>
    </article>
  );
}

function NewTask({ team: { name, members, tasks } }: { team: Team }) {
  return (
    <ActionForm run={(fields) => ask('task', { ...fields, team: name, action: 'add' })} done="Added." button="Add task">
      <input name="text" required placeholder="What should be done?" aria-label="New task" autocomplete="off" />
      <select name="to" aria-label="For">
        <option value="">For anyone</option>
        {members.map((member) => (
          <option key={member.did} value={member.did}>
            For <Inline text={member.name} />
          </option>
        ))}
      </select>
      <select name="after" aria-label="After">
        <option value="">At once</option>
        {tasks
          .filter(({ state }) => state === 'open' || state === 'claimed')
          .map(({ id, text }) => (
            <option key={id} value={id}>
              After <Inline text={text} />
            </option>
          ))}
      </select>
    </ActionForm>
  );
}

export function Board({ team }: { team: Team }) {
  const { tasks, ending } = team;
  return (
    <div class="board">
      {!ending && <NewTask team={team} />}
      {Object.entries(COLUMNS).map(([title, [holds, ifEmpty]]) => {
        const some = tasks.filter(holds);
        return (
          <section key={title} aria-label={title}>
            <h2>
              {title} <span class="count">{some.length}</span>
            </h2>
            {(title === 'Ended' ? some.toReversed() : some).map((task) => (
              <TaskCard key={task.id} team={team} task={task} />
            ))}
            {some.length === 0 && !ending && <small>{ifEmpty}</small>}
          </section>
        );
      })}
    </div>
  );
}

import { useState } from 'preact/hooks';
import { ask, type Team } from './api.js';
import { Command, Empty, Problem } from './controls.js';
import { ago, nameOf, plainLine } from './format.js';
import { useLoaded } from './state.js';
import { Exact, Inline } from './text.js';

export function Documents({ team }: { team: Team }) {
  const keys = team.documents.map(({ key }) => plainLine(key.lines.flat())).sort();
  const [chosen, choose] = useState<string>();
  const key = keys.find((each) => each === chosen) ?? keys[0];
  const { value, failure } = useLoaded(
    async () => (key ? ask('document', { team: team.name, key }) : undefined),
    [key, team],
  );
  return (
    <div class="column">
      {!key && (
        <Empty title="No documents yet">
          Ask your agent to write the plan, or run <Command words={`note write team:${team.name} plan TEXT`} />
        </Empty>
      )}
      <div class="row">
        {keys.map((each) => (
          <button key={each} type="button" aria-pressed={each === key} onClick={() => choose(each)}>
            {each}
          </button>
        ))}
      </div>
      <Problem failure={failure} />
      {key && value && (
        <article class="card document">
          <header class="row">
            <h3>
              <Inline text={value.key} />
            </h3>
            <small class="end">
              {nameOf(value.by)}, {ago(value.at)} · {value.version}
            </small>
          </header>
          <Exact text={value.text} />
        </article>
      )}
    </div>
  );
}

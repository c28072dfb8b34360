import { useState } from 'preact/hooks';
import { ask, type Message, type Result } from './api.js';
import { Empty, Problem, Section } from './controls.js';
import { clock, plural } from './format.js';
import { MessageBrief, Sender } from './message.js';
import { useLoaded } from './state.js';
import { Exact, Inline } from './text.js';

type Digest = Result<'digest'>;
const SPANS = { 'Last 10 minutes': 10, 'Last hour': 60, 'Last day': 1440, 'All that the room holds': 0 };
/** A digest may download the whole room, so that of a busy one follows it only this often. */
const BUSY = { messages: 200, everyMs: 5 * 60_000 };

function Chart({ activity: { from, to, counts } }: { activity: NonNullable<Digest['activity']> }) {
  const most = Math.max(...counts);
  const label = (time: string) =>
    `${new Date(time).toLocaleDateString('en', { month: 'short', day: 'numeric' })}, ${clock(time)}`;
  return (
    <figure class="card">
      <div class="chart" role="img" aria-label={`Messages over time, at most ${most} in one bar`}>
        {counts.map((count) => (
          <i style={{ height: `${(100 * count) / most}%` }} title={plural(count, 'message')} />
        ))}
      </div>
      <figcaption class="row spread">
        <small>{label(from)}</small>
        <small>highest bar: {plural(most, 'message')}</small>
        <small>{label(to)}</small>
      </figcaption>
    </figure>
  );
}

const Listed = ({ title, messages = [] }: { title: string; messages?: Message[] }) =>
  messages.length > 0 ? (
    <Section title={title}>
      <ul class="card">
        {messages.map((message) => (
          <MessageBrief key={message.seq} message={message} />
        ))}
      </ul>
    </Section>
  ) : null;

function Summary({ digest }: { digest: Digest }) {
  const { count, activity, senders, repeats, mostRepeated, mostActive, notFetched, notices, lost } = digest;
  if (count === 0 && !notFetched) return <Empty title="No messages in this time">Choose a longer time above.</Empty>;
  const figures = {
    messages: count,
    senders: senders.dids + senders.nicks,
    'a minute': Number((activity?.perMinute ?? 0).toFixed(1)),
    repeats: repeats.messages,
  };
  return (
    <>
      {notFetched && (
        <p class="notice">Part of the room could not be fetched ({notFetched.code}). Refresh to try again.</p>
      )}
      {lost.length > 0 && <p class="notice">The service no longer holds some messages of this time.</p>}
      {notices.map((notice) => (
        <p class="notice">{notice}</p>
      ))}
      <div class="figures">
        {Object.entries(figures).map(([name, value]) => (
          <div class="card">
            <b>{value.toLocaleString('en')}</b> <small>{name}</small>
          </div>
        ))}
      </div>
      {activity && <Chart activity={activity} />}
      <Listed title="Mentions of your agent" messages={digest.mentions?.messages} />
      <Listed title="From contacts" messages={digest.fromContacts.messages} />
      <Listed title="Unusual" messages={digest.unusual} />
      {mostRepeated.length > 0 && (
        <Section title="Most repeated">
          <ul class="card">
            {mostRepeated.map(({ count, senders, example, isExact, varies }) => (
              <li>
                <div class="brief">
                  <b>{isExact ? plural(count, 'time') : `${count.toLocaleString('en')} alike, such as`}</b>
                  <Inline text={example.text} />
                  <small class="end">{plural(senders, 'sender')}</small>
                </div>
                {varies.map((line) => (
                  <div class="dim">
                    <Exact text={line} />
                  </div>
                ))}
              </li>
            ))}
          </ul>
        </Section>
      )}
      {mostActive.length > 0 && (
        <Section title="Most active">
          <ul class="card">
            {mostActive.map(({ count, example }) => (
              <li class="brief">
                <Sender message={example} />
                <small class="end">{plural(count, 'message')}</small>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

export function RoomDigest({ room, lastSeq }: { room: string; lastSeq: number }) {
  const [minutes, setMinutes] = useState(0);
  const [asked, setAsked] = useState(0);
  const progress = lastSeq < BUSY.messages ? lastSeq : -Math.floor(Date.now() / BUSY.everyMs);
  const { value, failure } = useLoaded(
    () => ask('digest', { room, minutes: minutes || undefined }),
    [minutes, asked, progress],
  );
  return (
    <div class="column">
      <div class="row">
        <select
          aria-label="Time"
          value={minutes}
          onChange={({ currentTarget }) => setMinutes(Number(currentTarget.value))}
        >
          {Object.entries(SPANS).map(([name, span]) => (
            <option value={span}>{name}</option>
          ))}
        </select>
        <button type="button" onClick={() => setAsked(asked + 1)}>
          Refresh
        </button>
      </div>
      <Problem failure={failure} />
      {value ? <Summary digest={value} /> : !failure && <p class="dim">Reading the room…</p>}
    </div>
  );
}

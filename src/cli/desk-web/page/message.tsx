import { useState } from 'preact/hooks';
import { ask, download, type Message, type Result } from './api.js';
import { Action, Problem } from './controls.js';
import { clock, fileNameOf, isBlank, isMine, nameOf, size } from './format.js';
import { useLoaded, useShared } from './state.js';
import { Body, Inline } from './text.js';

/** A patch up to this size is shown without being asked for. */
const OPEN_PATCH_BYTES = 16 * 1024;
const REACH = {
  undelivered: '○ Not delivered yet',
  delivered: '✓ Delivered',
  read: '✓✓ Read',
  'given-up': '✕ Never confirmed',
};

export function Sender({ message: { status, contact, fingerprint, nick, event } }: { message: Message }) {
  // Its text names the member, and its sender only made the change known.
  if (event?.startsWith('team member')) return <b>Members</b>;
  if (status === 'verified' && contact) return <b>{nameOf(contact)}</b>;
  return (
    <span>
      <b class="outsider">{nick ? ['~', <Inline text={nick} />] : fingerprint}</b>{' '}
      <span class={status === 'verified' ? 'tag' : 'tag warn'}>{status === 'verified' ? 'not a contact' : status}</span>
    </span>
  );
}

export function Preview({ load }: { load(): Promise<Result<'preview'>> }) {
  const { value, failure } = useLoaded(load, []);
  if (!value) return <Problem failure={failure} />;
  return (
    <div class="preview">
      {value.text ? <Body text={value.text} /> : <small>This file is not text.</small>}
      {value.text && value.isCut && <small>This is only the start of the file.</small>}
    </div>
  );
}

function Attachment({ thread, seq, file }: { thread: number; seq: number; file: NonNullable<Message['file']> }) {
  const name = fileNameOf(file.name);
  const [isOpen, setOpen] = useState(/\.(?:patch|diff)$/.test(name) && file.size <= OPEN_PATCH_BYTES);
  return (
    <div class="attachment">
      <div class="row">
        <Inline text={file.name} />
        <small>{size(file.size)}</small>
        <button type="button" class="quiet end" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? 'Hide' : 'Show'}
        </button>
        <Action kind="quiet" run={() => download(thread, seq, name)}>
          Download
        </Action>
      </div>
      {isOpen && <Preview load={() => ask('preview', { thread, seq })} />}
    </div>
  );
}

function whyUnshown({ incomplete, sealed }: Message): string | undefined {
  if (incomplete) return `${incomplete.missing.length} of this message's ${incomplete.parts} parts have not come yet.`;
  return sealed && sealed !== 'opened' ? `Sealed, and not opened (${sealed}).` : undefined;
}

/** The end of a task carries a result or a comment, and only the board knows what the task was. */
function EventTag({ event }: { event: string }) {
  const id = /^task (\w+) (?:done|cancelled|reopened)/.exec(event)?.[1];
  const task = useShared()
    .desk.teams.flatMap(({ tasks }) => tasks)
    .find((each) => each.id === id);
  return (
    <>
      <span class="tag">{event}</span>
      {task && (
        <small class="awaited">
          <Inline text={task.text} />
        </small>
      )}
    </>
  );
}

export function MessageRow({ thread, message }: { thread?: number; message: Message }) {
  const { seq, time, text, event, file, reach } = message;
  const unshown = whyUnshown(message);
  return (
    <article class={`message ${isMine(message) ? 'mine' : ''} ${event ? 'event' : ''}`}>
      <header class="row">
        <Sender message={message} />
        {event && <EventTag event={event} />}
        <small>{time && <time title={`${time}, number ${seq}`}>{clock(time)}</time>}</small>
        {reach && <small class={`end reach ${reach}`}>{REACH[reach]}</small>}
      </header>
      {unshown ? <small>{unshown}</small> : !isBlank(text) && <Body text={text} />}
      {file && thread !== undefined && <Attachment thread={thread} seq={seq} file={file} />}
    </article>
  );
}

/** On one line. */
export const MessageBrief = ({ message }: { message: Message }) => (
  <li class="brief">
    <Sender message={message} />
    {message.event && <EventTag event={message.event} />}
    {message.file && (
      <span class="tag">
        <Inline text={message.file.name} />
      </span>
    )}
    {whyUnshown(message) ?? <Inline text={message.text} />}
  </li>
);

import type { Inbox, InboxSection, LostRange, Omission, Page, RoomChange } from '../actions/types.js';
import { framed, noticeLines, plural, type Style } from './frame.js';
import { allMessageLines } from './messages.js';

const CHANGES: Record<RoomChange, string> = {
  recreated: 'this room was deleted and recreated, so it is a different conversation',
  restarted: 'this room was recreated and its numbering restarted, so it is shown from its beginning',
  'beyond-head': 'since is beyond the head, which is last_seq; if the room was recreated, read with since=0',
};

const OMISSIONS: Record<Omission, string> = {
  muted: 'muted',
  own: 'own',
  unproven: 'with that DID but not verified',
  invitation: 'invitation',
  outsider: 'not signed by the peer',
  undecryptable: 'undecryptable',
  placeholder: 'empty',
};

export function lostLine({ from, to, reason }: LostRange): string {
  const hint =
    reason === 'gone'
      ? 'the service no longer has these'
      : 'this old server has no export, and serves only its newest page';
  return `lost: ${from}-${to} (${hint}; ask the senders if it matters)`;
}

/** Everything that the reader did not get, and why. */
export function gapLines(page: Pick<Page, 'lost' | 'notFetched' | 'change'> & Partial<Page>): string[] {
  const { lost, notFetched, change, omitted = {} } = page;
  const counts = Object.entries(OMISSIONS).flatMap(([kind, words]) => {
    const count = omitted[kind as Omission];
    return count ? `${count} ${words}` : [];
  });
  return [
    ...lost.map(lostLine),
    notFetched &&
      `not fetched: ${notFetched.from}-${notFetched.to} (the export failed or was cut short: ${notFetched.code}; the cursor is held, so try again)`,
    counts.length > 0 && `not shown: ${counts.join(', ')}`,
    change && `note: ${CHANGES[change]}`,
  ].filter((line) => typeof line === 'string');
}

export function renderPage(page: Page, style: Style): string {
  return [
    `room ${page.room}, ${plural(page.messages.length, 'message')}`,
    ...framed(allMessageLines(page.messages, style), style),
    `last_seq: ${page.lastSeq}`,
    ...(page.more > 0 ? [`more: ${page.more} (pass last_seq as since; omit since to jump to the newest)`] : []),
    ...gapLines(page),
    ...noticeLines(page.notices),
  ].join('\n');
}

function summaryLines(section: InboxSection): string[] {
  const { room, kind, since, lastSeq, more } = section;
  const range = lastSeq > since ? `seq ${since + 1}-${lastSeq}` : 'nothing yet';
  return [
    `${kind === 'mailbox' ? 'mailbox ' : ''}${room}: ${range}${more > 0 ? `, more: ${more}` : ''}`,
    ...gapLines(section),
  ];
}

export function renderInbox({ sections, watching, notices }: Inbox, style: Style): string {
  const shown = sections.filter(({ messages }) => messages.length > 0);
  const count = shown.reduce((sum, { messages }) => sum + messages.length, 0);
  const empty =
    'The inbox has nothing to check. The user runs "technocore-mcp watch ROOM" or "technocore-mcp profile publish".';
  return [
    `inbox, ${plural(count, 'message')} from ${plural(watching, 'place')}`,
    ...framed(
      shown.flatMap(({ room, messages }) => [`== ${room}`, ...allMessageLines(messages, style)]),
      style,
    ),
    ...sections.flatMap(summaryLines),
    ...(sections.some(({ more }) => more > 0) ? ['(call again for more)'] : []),
    ...noticeLines(watching === 0 && notices.length === 0 ? [empty] : notices),
  ].join('\n');
}

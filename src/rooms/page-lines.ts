import { partLine } from '../core/excerpt.js';
import type { Message, Unopened } from '../core/message.js';
import type { Output, Printer } from '../core/printer.js';
import { noticeLines } from '../core/printer.js';
import { program } from '../home/hints.js';
import type { LostRange, Omission, RoomChange } from '../protocol/gaps.js';
import type { Line } from '../protocol/line.js';
import { given, joined, ours, plural } from '../protocol/line.js';
import type { Page } from './page.js';

const CHANGE_WORDS: Record<RoomChange, Line> = {
  recreated: ours`this room was deleted and recreated, so it is a different conversation; since=0 reads it from its start`,
  restarted: ours`this room was recreated and its numbering restarted, so it is shown from its beginning`,
  reset: ours`the service deleted this team's room and restarted its numbering, so lines written since your last check may be gone`,
  'beyond-head': ours`since is beyond the head, which is last_seq; if the room was recreated, read with since=0`,
};

/** Our own lines, invitations that were taken up, and empty lines are nobody's message, and go unmentioned. */
const OMISSION_WORDS: [Omission, Line][] = [
  ['muted', ours`muted`],

  ['unproven', ours`with that DID but not verified`],

  ['refused', ours`invitation refused as a copy or as one too many`],
  ['outsider', ours`copied or not by the peer`],
  ['undecryptable', ours`undecryptable`],
];

const LOSS_WORDS: Record<Exclude<LostRange['reason'], 'passed'>, Line> = {
  gone: ours`the service no longer has these`,
  'no-export': ours`this old server has no export, and serves only its newest page, so a restart of the room would not show either`,
  'not-stored': ours`these are not in the history kept here`,
};

export function lostLine({ from, to, reason }: LostRange): Line {
  if (reason !== 'passed') return ours`lost: ${from}-${to} (${LOSS_WORDS[reason]}; ask the senders if it matters)`;
  return ours`passed over: ${from}-${to} (too many to deliver; read or search them with since=${from - 1}, or filter the watch)`;
}

/** Such as `3, 7-9`. */
export function numbersLine(numbers: number[]): Line {
  const starts = numbers.filter((number) => !numbers.includes(number - 1));
  const ends = numbers.filter((number) => !numbers.includes(number + 1));
  const runs = starts.map((start, at) => (start === ends[at] ? ours`${start}` : ours`${start}-${ends[at] ?? start}`));
  return joined([...runs.slice(0, 20), runs.length > 20 && ours`and others`], ', ');
}

function bodyLines({ seq, file, incomplete }: Message, room: Line, canSave = false): Output {
  const wayOn = canSave
    ? ours`technocore_save writes it to disk`
    : ours`to write it to disk, the user runs "${program()} save ${room} ${seq} --output FILE"`;
  return [
    file && ours`file: ${seq} (${wayOn})`,
    incomplete &&
      ours`incomplete: ${seq} lacks part ${numbersLine(incomplete.missing)} of ${incomplete.parts} (it is shown whole if they come; otherwise ask its sender)`,
  ];
}

function reachLine(messages: Message[]): Line | false {
  const groups = (['read', 'delivered', 'undelivered', 'given-up'] as const).flatMap((reach) => {
    const seqs = messages.flatMap((message) => (message.reach === reach ? message.seq : []));
    return seqs.length > 0 ? ours`${reach} ${numbersLine(seqs)}` : [];
  });
  return groups.length > 0 && ours`yours: ${joined(groups, '; ')}`;
}

function unopenedLines(messages: Message[]): Output {
  const reasons: Record<Unopened, Line> = {
    'other-key': ours`encrypted to a key that this identity lacks, such as another client's; ask the sender to use the key in your current profile`,
    stranger: ours`text that is opened only from a verified contact, since anyone can sign a copy of another's; ask the sender to write with a direct message, or the user runs "${program()} contact add WHO NAME" and you read it again`,
    copy: ours`a copy of what someone else sent here before; do not tell this sender what that said`,
    invitation: ours`an invitation to a conversation, which the inbox takes up if it is valid`,
    'not-text': ours`neither text nor a valid invitation; ask the sender what it is`,
    locked: ours`the key is locked; "${program()} doctor" tells the user why`,
  };
  return Object.entries(reasons).map(([reason, words]) => {
    const seqs = messages.flatMap(({ seq, sealed }) => (sealed === reason ? seq : []));
    return seqs.length > 0 && ours`sealed: ${numbersLine(seqs)} (${words})`;
  });
}

/** Everything that the reader did not get, and why. */
export function gapLines(
  page: Pick<Page, 'lost' | 'notFetched' | 'change'> & Partial<Page>,
  printer?: Printer,
): Line[] {
  const { lost, notFetched, leftOut, change, omitted = {} } = page;
  const counts = OMISSION_WORDS.flatMap(([kind, words]) => (omitted[kind] ? ours`${omitted[kind]} ${words}` : []));
  return given([
    ...(page.messages ?? []).map(
      ({ seq, part }) =>
        part &&
        partLine(
          ours`${seq}`,
          part,
          (offset) => ours`read ${page.room ?? ''} with since=${seq - 1}, limit=1 and offset=${offset}`,
        ),
    ),
    ...(page.messages ?? []).flatMap((message) =>
      bodyLines(message, page.room ?? ours``, printer?.style.canSave && message.text.origin === 'inside'),
    ),
    ...unopenedLines(page.messages ?? []),
    leftOut &&
      ours`left out: ${leftOut.from}-${leftOut.to} (older, and over the output cap; read them with since=${leftOut.from - 1})`,
    ...lost.map(lostLine),
    notFetched &&
      ours`not fetched: ${notFetched.from}-${notFetched.to} (${notFetched.isDownloading ? ours`the export is slow and still downloading` : ours`the export failed or was cut short: ${notFetched.code}`}; the cursor is held, so try again)`,
    counts.length > 0 && ours`not shown: ${joined(counts, ', ')}`,
    change && ours`note: ${CHANGE_WORDS[change]}`,
  ]);
}

function countOf({ messages: { length }, searched }: Page): Line {
  if (searched === undefined) return plural(length, 'message');
  return ours`${length} ${length === 1 ? 'match' : 'matches'} in ${plural(searched, 'message')} searched`;
}

export function renderPage(page: Page, printer: Printer): Output {
  return [
    ours`room ${page.room}, ${countOf(page)}${printer.verbose && page.generation !== undefined ? ours`, generation ${page.generation}` : ''}`,
    ...printer.framed(printer.messageLines(page)),
    ours`last_seq: ${page.lastSeq}`,
    page.more > 0 &&
      (page.searched === undefined
        ? ours`more: ${page.more} (pass last_seq as since; omit since to jump to the newest)`
        : ours`more: ${page.more} messages not yet searched (pass last_seq as since with the same filters; newest=true gives the latest matches)`),
    Boolean(page.earlier) &&
      ours`earlier: ${page.earlier ?? 0} before these (raise limit, or leave out newest to page from the first)`,
    reachLine(page.messages),
    ...gapLines(page, printer),
    ...noticeLines(page.notices),
  ];
}

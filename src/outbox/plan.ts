import type { AddressBook } from '../core/address-book.js';
import type { WritePreview } from '../core/call.js';
import { type Did, fingerprintOf } from '../protocol/did.js';
import { didNotePath, type E2eRecord } from '../protocol/did-note.js';
import type { Channel } from '../protocol/e2e.js';
import { joined, type Line, ours } from '../protocol/line.js';
import type { Name, NotePath, OwnName } from '../protocol/names.js';
import type { Content } from '../protocol/parts.js';
import type { RoomRecord } from '../protocol/record.js';
import type { Destination } from './write-policy.js';

/** A line in a public room, or in our own mailbox. */
export interface Post {
  kind: 'post';
  room: OwnName;
  /** Already swept. */
  text: string;
  /** Post unsigned under this name. */
  nick?: OwnName;
  /** Give up on an earlier, unsettled attempt, and accept a possible second copy. */
  again?: boolean;
}

/** The content is plaintext. The outbox encrypts it after checking it. */
export interface Direct extends Omit<Content, 'event'> {
  kind: 'direct';
  peer: Did;
  channel: Channel;
  again?: boolean;
}

const TEAM_ACTIONS = {
  say: 'Send an encrypted message to',
  add: 'Add a task in',
  claim: 'Claim a task in',
  done: 'Finish a task in',
  release: 'Release a task in',
  invite: 'Make a code for',
  join: 'Join',
  admit: 'Admit those with a code to',
  remove: 'Remove members from',
  leave: 'Leave',
  upkeep: 'Open, renew or catch up',
};

interface ForTeam {
  team: OwnName;
  action: keyof typeof TEAM_ACTIONS;
}

/** The content is plaintext, as in a direct message. docs/team-protocol.md explains `label` and `key`. */
export interface TeamLine extends ForTeam, Content, Pick<Post, 'again'> {
  kind: 'team';
  room: Name;
  label: string;
  key: Buffer;
  /** The X25519 key of the one member who can read it. */
  reader?: string;
  /** Its counter must be above this. */
  floor: number;
  /** Asked after the gate, which may have waited for a person while the key changed. */
  refresh?(): Promise<Pick<TeamLine, 'label' | 'key' | 'floor'>>;
  /** Asked after each part but the last, with the room's newest records. False ends the message, as after a change of key. */
  goesOn?(landed: { seq: number; text: string; recent: RoomRecord[] }, sentAt: number): Promise<boolean>;
  /** For a line of an earlier try: whether it has not counted and never will, so that it must not be sent again. */
  isVoid?(line: string): boolean;
  /** The members whom it removes or welcomes. */
  about?: Did[];
}

/** An invitation or a backup, which is encrypted already and holds none of the caller's words. */
export interface TeamNote extends ForTeam {
  kind: 'team-note';
  path: NotePath<OwnName>;
  value: string;
  ifMatches?: string;
}

export interface Invitation {
  kind: 'invitation';
  peer: Did;
  channel: Channel;
  to: E2eRecord;
}

/** A note that only we can find and read, from which a restored key learns of a conversation that it opened. */
export interface Backup {
  kind: 'backup';
  peer: Did;
  channel: Channel;
}

export interface NoteWrite {
  kind: 'note';
  path: NotePath<OwnName>;
  text: string;
  ifMatches?: string;
  ifAbsent?: boolean;
}

/** Our DID note. */
export interface ProfileWrite {
  kind: 'profile';
  record: E2eRecord & { mailbox: OwnName };
  /** The value that it replaces, if there is one. */
  previous?: string;
  /** The parts of that value that stay, and those that go. */
  kept: string;
  replaced?: string;
}

/** A change to who owns a room, or to who may post in it. */
export interface AccessWrite {
  kind: 'access';
  room: OwnName;
  change: { owner: Did; from?: Did } | { allowed: Did[]; from?: string };
  /** The room's last ownership nonce. */
  counter?: string;
}

export type Part = Post | Direct | TeamLine | TeamNote | Invitation | Backup | NoteWrite | ProfileWrite | AccessWrite;

/** A write of our own making that serves the main one. A second copy of it would be harmless. */
export interface Chore {
  part: Part;
  /** Runs once it has landed and will last. */
  onLanded?(): void;
  /** What to tell the caller if it fails. Without this, its failure ends the plan. */
  ifFailed?: Line;
}

/** Exactly what one action will send, in order. The gate judges all of it, and nothing else is sent. */
export interface Plan<Main extends Part = Part> {
  before?: Chore[];
  main: Main;
  after?: Chore[];
  /** Runs between the gate's approval and the first request. */
  onApproved?(): void;
}

export const partsOf = ({ before = [], main, after = [] }: Plan): Part[] => [
  ...before.map(({ part }) => part),
  main,
  ...after.map(({ part }) => part),
];

export function destinationOf(part: Part, me: Did | undefined): Destination {
  switch (part.kind) {
    case 'post':
    case 'access':
      return { room: part.room };
    case 'note':
      return { note: part.path };
    case 'team':
    case 'team-note':
      return { team: part.team };
    case 'profile':
      return { note: didNotePath(fingerprintOf(me ?? '')) };
    default:
      return { peer: part.peer };
  }
}

export const needsSignature = (part: Part) => part.kind !== 'note' && !(part.kind === 'post' && part.nick);

/** The words in a part that the caller chose. */
export const wordsOf = (part: Part) => ('text' in part && part.text ? part.text : undefined);

/** A file is checked for secrets as text, both as UTF-8 and in the UTF-16 that Windows programs save. */
export const attachedIn = (part: Part): string[] =>
  'file' in part && part.file ? [part.file.name, part.file.bytes.toString().replaceAll('\0', '')] : [];

/** What a part repeats of a note that is public already. A stranger may have put a token there to stop us. */
export function repeatedIn(part: Part): string | undefined {
  if (part.kind === 'note') return part.ifMatches;
  return part.kind === 'profile' ? part.kept : undefined;
}

function summariseAccess({ room, change }: AccessWrite, me: Did | undefined): string {
  if ('owner' in change)
    return change.owner === me ? `Claim room ${room}` : `Give room ${room} to ${change.owner}, for good`;
  const before = change.from?.match(/did:key:\w+/g)?.filter((did) => did !== me) ?? ([] as string[]);
  const added = change.allowed.filter((did) => !before.includes(did));
  const removed = before.filter((did) => !change.allowed.some((other) => other === did));
  return [
    ...added.map((did) => `Allow ${did} to post in room ${room}`),
    ...removed.map((did) => `Stop ${did} from posting in room ${room}`),
  ].join('; ');
}

const summariseFile = ({ file }: Content) => (file ? `, with the file ${file.name} of ${file.bytes.length} bytes` : '');

function summarise(part: Part, book: AddressBook): string {
  const person = (did: Did) => {
    const name = book.nameOf(did);
    return joined([name && ours`@${name}`, did], ', ');
  };
  switch (part.kind) {
    case 'post':
      return `Post to room ${part.room}${part.nick ? `, unsigned, as ~${part.nick}` : ''}`;
    case 'direct':
      return `Send an encrypted message to ${person(part.peer)}${summariseFile(part)}`;
    case 'team': {
      const subject = [part.event?.id ?? [], part.about ?? []].flat().join(', ');
      return `${TEAM_ACTIONS[part.action]} team ${part.team}${subject && `: ${subject}`}${summariseFile(part)}`;
    }
    case 'team-note':
      return `${TEAM_ACTIONS[part.action]} team ${part.team}`;
    case 'invitation':
      return `Invite ${person(part.peer)} to a conversation`;
    case 'backup':
      return `Back up the conversation with ${person(part.peer)}`;
    case 'note':
      return `Write the public note ${part.path.namespace}/${part.path.key}`;
    case 'profile':
      return `Publish this identity's profile and its mailbox ${part.record.mailbox}`;
    case 'access':
      return summariseAccess(part, book.me);
  }
}

/** Made from the parts themselves, so that what a person approves cannot differ from what is sent. */
export function previewOf(plan: Plan, book: AddressBook): WritePreview {
  const { main } = plan;
  const servesMain = (part: Part) =>
    main.kind === 'profile'
      ? part.kind === 'post' && part.room === main.record.mailbox && /^mailbox (?:open|kept)$/.test(part.text)
      : 'peer' in main && (part.kind === 'invitation' || part.kind === 'backup') && part.peer === main.peer;
  const shown = partsOf(plan).filter((part) => !servesMain(part) || part === main);
  const texts = shown.flatMap((part) => wordsOf(part) ?? []);
  return {
    summary: shown.map((part) => summarise(part, book)).join('; '),
    text: texts.length > 0 ? texts.join('\n') : undefined,
  };
}

import type { AddressBook } from '../core/address-book.js';
import type { WritePreview } from '../core/call.js';
import type { Address, Destination } from '../protocol/address.js';
import { labelOf, toNote, toPeer, toRoom } from '../protocol/address.js';
import type { Content } from '../protocol/content.js';
import { type Did, fingerprintOf } from '../protocol/did.js';
import { didNotePath, type E2eRecord } from '../protocol/did-note.js';
import type { RoomKey } from '../protocol/e2e.js';
import { toQuoted } from '../protocol/hidden.js';
import { joined, type Line, ours } from '../protocol/line.js';
import type { Name, NotePath, OwnName } from '../protocol/names.js';
import type { RoomRecord } from '../protocol/record.js';
import type { Statement } from '../protocol/signature.js';
import type { LogMark } from '../store/log.js';

interface MaybeUpkeep {
  /** Our own code made it to open or renew something, so a person is not shown it as the agent's word. */
  isUpkeep?: boolean;
}

/** A line in a public room, or in our own mailbox. */
export interface Post extends MaybeUpkeep {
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
export interface Direct extends Omit<Content, 'event'>, Pick<Sealed, 'afterPart'> {
  kind: 'direct';
  peer: Did;
  roomKey: RoomKey;
  /** The peer's client cannot decompress. */
  isPlain: boolean;
  again?: boolean;
}

/** A message in an envelope of its channel's own. The content is plaintext, and the outbox checks and splits it. */
export interface Sealed extends Content, Pick<Post, 'again'> {
  kind: 'sealed';
  to: Address;
  room: Name;
  /** For the person who approves it. */
  summary: string;
  /** A repeat of the call finishes this message and does not send another. */
  landsOnce: boolean;
  /** It holds none of the caller's words and changes no membership, so nobody is asked about it. */
  isRoutine: boolean;
  /** It is a receipt, a renewal or a second copy, which has a budget of its own. */
  isDelivery?: boolean;
  /** Present if it needs the person, because a reader may have been removed. It names the readers. */
  doubt?: string;
  /** Called after the gate, which may have waited for a person. What it returns turns each part into a line. */
  sealer(sign: (statement: Statement) => string): Promise<(part: Buffer) => Promise<string>>;
  /** Runs after each part has landed, with the room's newest records. It throws to end the message. */
  afterPart?(landed: { seq: number; text: string; recent: RoomRecord[] }): Promise<void>;
  /** For a line of an earlier try: whether someone could read it who no longer may, so that it must not be sent again. */
  isVoid?(signedAt: number): boolean;
}

/** A note that serves a private address, such as a backup. It is encrypted already, and holds none of the caller's words. */
export interface SealedNote extends Pick<Sealed, 'to' | 'summary' | 'isRoutine'> {
  kind: 'sealed-note';
  path: NotePath<OwnName>;
  value: string;
  ifMatches?: string;
}

export interface Invitation {
  kind: 'invitation';
  peer: Did;
  roomKey: RoomKey;
  to: E2eRecord;
}

export interface NoteWrite extends MaybeUpkeep {
  kind: 'note';
  path: NotePath<OwnName>;
  text: string;
  ifMatches?: string;
  /** As the caller spelt it, which is what a person is shown. */
  givenCondition?: string;
  ifAbsent?: boolean;
}

/** Our DID note. */
export interface ProfileWrite extends MaybeUpkeep {
  kind: 'profile';
  record: E2eRecord & { mailbox: OwnName };
  /** The value that it replaces, if there is one. */
  previous?: string;
  /** The words of that value that stay, and those that go. */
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

export type Write = Post | Direct | Sealed | SealedNote | Invitation | NoteWrite | ProfileWrite | AccessWrite;

/** A write of our own making that serves the main one. A second copy of it would be harmless. */
export interface SideWrite {
  write: Write;
  /** Runs once it has landed and will last. */
  onLanded?(): void;
  /** What to tell the caller if it fails. Without this, its failure ends the plan. */
  ifFailed?: Line;
}

/** Exactly what one action will send, in order. The gate judges all of it, and nothing else is sent. */
export interface Plan<Main extends Write = Write> {
  before?: SideWrite[];
  main: Main;
  after?: SideWrite[];
  /** Runs between the gate's approval and the first request. */
  onApproved?(): void;
}

export const writesOf = ({ before = [], main, after = [] }: Plan): Write[] => [
  ...before.map(({ write }) => write),
  main,
  ...after.map(({ write }) => write),
];

export function destinationOf(write: Write, me: Did | undefined): Destination {
  switch (write.kind) {
    case 'post':
    case 'access':
      return toRoom(write.room);
    case 'note':
      return toNote(write.path);
    case 'sealed':
    case 'sealed-note':
      return write.to;
    case 'profile':
      return toNote(didNotePath(fingerprintOf(me ?? '')));
    default:
      return toPeer(write.peer);
  }
}

export const needsSignature = (write: Write) => write.kind !== 'note' && !(write.kind === 'post' && write.nick);

export const isRoutine = (write: Write) => 'isRoutine' in write && write.isRoutine;

export function logMarkOf(write: Write): LogMark | undefined {
  if (write.kind === 'invitation' || write.kind === 'sealed-note') return 'upkeep';
  if (write.kind === 'sealed' ? write.isDelivery : 'isUpkeep' in write && write.isUpkeep) return 'upkeep';
  // Giving a room away, or letting others post in it, is something that the owner should see.
  const isClaim = write.kind === 'access' && 'owner' in write.change && !write.change.from;
  return isClaim || write.kind === 'profile' ? 'setup' : undefined;
}

/** The words that the caller chose. */
export const wordsOf = (write: Write) => ('text' in write && write.text ? write.text : undefined);

/** A file is checked for secrets as text, both as UTF-8 and in the UTF-16 that Windows programs save. */
export const textsOfFile = ({ file }: Pick<Content, 'file'>): string[] =>
  file ? [file.name, file.bytes.toString().replaceAll('\0', '')] : [];

/** What a write repeats of a note that is public already. A stranger may have put a token there to stop us. */
export function repeatedIn(write: Write): string | undefined {
  if (write.kind === 'note') return write.ifMatches;
  return write.kind === 'profile' ? write.kept : undefined;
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

type Names = Pick<AddressBook, 'me' | 'nameOf'>;

function summarise(write: Write, book: Names): string {
  const person = (did: Did) => {
    const name = book.nameOf(did);
    return joined([name && ours`@${name}`, did], ', ');
  };
  switch (write.kind) {
    case 'post':
      return `Post to room ${write.room}${write.nick ? `, unsigned, as ~${write.nick}` : ''}`;
    case 'direct':
      return `Send an encrypted message to ${person(write.peer)}${summariseFile(write)}`;
    case 'sealed':
      return `${write.summary}${summariseFile(write)}`;
    case 'sealed-note':
      return write.summary;
    case 'invitation':
      return `Invite ${person(write.peer)} to a conversation`;
    case 'note':
      return `Write the public note ${write.path.namespace}/${write.path.key}`;
    case 'profile':
      return `Publish this identity's profile and its mailbox ${write.record.mailbox}`;
    case 'access':
      return summariseAccess(write, book.me);
  }
}

/** Where a plan goes, for the secret check. */
export const namesIn = (plan: Plan, book: Names) =>
  writesOf(plan)
    .map((write) => summarise(write, book))
    .join('; ');

/** The service sees a condition too. */
function conditionOf(write: Write): string {
  if (write.kind !== 'note') return '';
  if (write.ifAbsent) return ', if there is none';
  return write.givenCondition === undefined ? '' : `, if it still holds ${toQuoted(write.givenCondition)}`;
}

/** Made from the writes themselves, so that what a person approves cannot differ from what is sent. */
export function previewOf(plan: Plan, book: Names): WritePreview {
  const { main } = plan;
  const servesMain = (write: Write) =>
    main.kind === 'profile'
      ? write.kind === 'post' && write.room === main.record.mailbox && write.isUpkeep
      : main.kind === 'direct' &&
        (write.kind === 'invitation' || write.kind === 'sealed-note') &&
        labelOf(destinationOf(write, book.me)) === labelOf(toPeer(main.peer));
  const shown = writesOf(plan).filter((write) => !servesMain(write) || write === main);
  const texts = shown.flatMap((write) => wordsOf(write) ?? []);
  return {
    summary: shown.map((write) => summarise(write, book) + conditionOf(write)).join('; '),
    text: texts.length > 0 ? texts.join('\n') : undefined,
  };
}

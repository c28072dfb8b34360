import type { Message } from '../../core/message.js';
import type { LostRange, NotFetched } from '../../protocol/gaps.js';
import type { Line } from '../../protocol/line.js';
import type { Untrusted } from '../../protocol/untrusted.js';
import type { OtherFields } from './field-choice.js';

export interface DigestOptions {
  /** Only the messages of the last minutes. */
  minutes?: number;
}

export interface Activity {
  /** Of the earliest and the latest message, in UTC. */
  from: Line;
  to: Line;
  /** Absent if they are of the same second. */
  perMinute?: number;
  /** How many messages fall in each of some equal parts of that time. */
  counts: number[];
}

/** A value, and how many messages and senders gave it. */
export interface Counted {
  value: Untrusted;
  /** They wrote it in several cases, and `value` is in lower case. */
  inAnyCase: boolean;
  count: number;
  senders: number;
}

export interface Counts {
  /** How many messages have the field. */
  count: number;
  /** How many different values they give it. */
  distinct: number;
  /** The commonest. Empty if it is not counted, as an id is not. */
  values: Counted[];
}

/** A field of a group's frames, or a place where its texts differ. Its counts are summed over every other field. */
export interface Field extends Counts {
  /** Such a place is named by the words around it, as in `vote _ today`. */
  name: Untrusted;
  /** Some of the group share a value and others do not, so it may be what they are about, as a poll is for ballots. */
  partsGroup: boolean;
  /** For the most telling field: its counts apart, for each of the commonest values of one that parts the group. */
  by?: { name: Untrusted; rows: (Counts & { where: Counted })[] };
}

export interface Repeated {
  count: number;
  senders: number;
  /** All are the same text, to the letter. */
  isExact: boolean;
  example: Message;
  /** Present for frames: their type, which is empty if they name none. */
  type?: Untrusted;
  /** The most telling first. Empty if `isExact`. */
  fields: Field[];
  otherFields: OtherFields;
}

export interface Selection {
  count: number;
  /** The latest of them, in order. */
  messages: Message[];
}

/** Each `Message` had its signature checked here, and its `status` says how that went. Counts and times are the service's word. */
export interface Digest {
  room: Line;
  minutes?: number;
  count: number;
  /** Absent without messages. */
  firstSeq?: number;
  /** Pass it to `read` as `since` for what comes next. */
  lastSeq: number;
  activity?: Activity;
  senders: { dids: number; nicks: number };
  /** `example` is one of the sender's messages, and says who that is. */
  mostActive: { count: number; example: Message }[];
  /** How many messages share their text, template or type of frame with another, and how many groups those are. */
  repeats: { messages: number; templates: number };
  mostRepeated: Repeated[];
  /** The most telling first. */
  unusual: Message[];
  /** How many messages those were picked from: the ones whose words are like no other's. */
  unusualCount: number;
  /** Absent while our DID is not known. */
  mentions?: Selection;
  fromContacts: Selection;
  /** Counted in `count`, and nowhere else. */
  muted: number;
  /** Mentions and contacts' messages that were left out as forged, replayed or, for a contact, not provable. */
  unproven: number;
  lost: LostRange[];
  notFetched?: NotFetched;
  notices: Line[];
}

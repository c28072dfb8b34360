import { isCount, isObject, type JsonObject } from '../../protocol/json.js';
import { isRecord, type RoomRecord } from '../../protocol/record.js';

const MAX_DEPTH = 32;
// A quote inside a string always follows a backslash, so these patterns match only real keys.
const BARE_NONCE = /([{,]\s*"nonce"\s*:\s*)(\d[\d.eE+]*)/g;
const TEXT_KEY = /(?<!\\)"text"\s*:/g;
const LINE_KEY = '@line';

/** A message as some tool saved it, in the service's own words. */
export interface SavedRecord {
  /** Its `seq` is 0 if none was saved. */
  record: RoomRecord;
  /** What the record or its wrapper calls its room. Unchecked. */
  room: string | undefined;
  line: number;
  /** `archive`: one of a run of a room's messages. `receipt`: kept alone. `log`: a receipt from our own log. */
  keptAs: 'archive' | 'receipt' | 'log';
}

export interface Contents {
  records: SavedRecord[];
  /** Of what does not parse, or has the marks of a record and is not a whole one. */
  damagedLines: number[];
  /** Counts the value if it holds no record, and otherwise such items in its lists of records. */
  other: number;
}

/** What a value inherits from those around it. */
interface Place {
  room?: string;
  did?: string;
  line: number;
  depth: number;
  /** The name of the member that the value, or its list, is under. */
  under?: string;
  /** Whether it is one object under a name, such as `posted`, which often repeats a record. */
  isMember?: boolean;
  isReceipt?: boolean;
}

const stringIn = (value: unknown) => (typeof value === 'string' && value !== '' ? value : undefined);
const isLogEntry = (fields: JsonObject) => typeof fields.outcome === 'string' && typeof fields.destination === 'string';
const roomIn = (fields: JsonObject) => stringIn(fields.room)?.replace(/^\/r\//, '');

/** Keeps nonces exact, which JSON.parse would round, and notes the line of each text. */
function parse(json: string, firstLine: number): unknown {
  const exact = json.includes('"nonce"') ? json.replace(BARE_NONCE, '$1"$2"') : json;
  const marked = (line: string, index: number) => line.replace(TEXT_KEY, `"${LINE_KEY}":${firstLine + index},$&`);
  try {
    return JSON.parse(exact.includes('\n') ? exact.split('\n').map(marked).join('\n') : exact);
  } catch {
    return undefined;
  }
}

function authorOf(fields: JsonObject, inherited: string | undefined): string | undefined {
  const from = stringIn(fields.from);
  if (from?.startsWith('did:')) return from;
  // `read --json` leaves out a DID whose signature did not verify, and the message must still count as failed.
  const withheld = fields.status === 'unverified' ? 'did:' : undefined;
  return stringIn(fields.did) ?? from ?? withheld ?? stringIn(fields.nick) ?? inherited;
}

function recordIn(fields: JsonObject, place: Place): RoomRecord | 'damaged' | undefined {
  const sig = fields.sig ?? fields.signature ?? undefined;
  const nonce = fields.nonce ?? undefined;
  const text = fields.text ?? (sig === undefined ? undefined : fields.message);
  const savedSeq = fields.seq ?? fields.sequence ?? undefined;
  const seq = typeof savedSeq === 'string' && /^\d+$/.test(savedSeq) ? Number(savedSeq) : savedSeq;
  const from = authorOf(fields, sig === undefined ? undefined : place.did);

  const isSigned = sig !== undefined && (nonce !== undefined || text !== undefined);
  const isPosted =
    from !== undefined && (text === undefined ? seq && 'ts' in fields && 'from' in fields : (seq ?? nonce));
  if (!isSigned && !isPosted && (seq === undefined || text === undefined)) return undefined;
  // A line of an archive always has a seq. Without one it would hide a replay, or a gap at either end.
  const needsSeq = place.depth === 0 && 'ts' in fields && 'from' in fields && !('room' in fields);
  const isWhole =
    typeof text === 'string' &&
    from !== undefined &&
    (seq === undefined ? !needsSeq : isCount(seq) && seq > 0) &&
    (nonce === undefined || typeof nonce === 'string') &&
    (sig === undefined || typeof sig === 'string');
  return isWhole ? { seq: Number(seq ?? 0), ts: '', from, text, nonce, sig } : 'damaged';
}

function keptAs(fields: JsonObject, place: Place): SavedRecord['keptAs'] {
  if (isLogEntry(fields)) return 'log';
  const isAsServed = ('from' in fields && !('signature' in fields)) || place.under === 'messages';
  return isAsServed && !place.isMember && !place.isReceipt ? 'archive' : 'receipt';
}

/** Returns whether the value holds a record, whole or damaged. */
function collect(value: unknown, place: Place, found: Contents, members: SavedRecord[]): boolean {
  const depth = place.depth + 1;
  if (Array.isArray(value) && depth <= MAX_DEPTH) {
    const inList = { ...place, depth, isMember: false };
    const without = value.filter((item) => !collect(item, inList, found, members)).length;
    if (without < value.length) found.other += without;
    return without < value.length;
  }
  // Without a seq, an entry of our log is a note or a write that did not land.
  if (!isObject(value) || depth > MAX_DEPTH || (isLogEntry(value) && value.seq === undefined)) return false;

  const room = roomIn(value) ?? place.room;
  const line = isCount(value[LINE_KEY]) ? value[LINE_KEY] : place.line;
  const record = recordIn(value, place);
  if (typeof record === 'object') {
    (place.isMember ? members : found.records).push({ record, room, line, keptAs: keptAs(value, place) });
  }
  let isWrapper = false;
  for (const under in value) {
    if (typeof value[under] !== 'object') continue;
    // The reply to a post shows the room as it then was, so a file of such replies is full of gaps.
    const isReceipt = place.isReceipt || 'posted' in value || /receipt/i.test(under);
    const did = stringIn(value.did) ?? place.did;
    if (collect(value[under], { room, did, line, depth, under, isMember: true, isReceipt }, found, members))
      isWrapper = true;
  }
  // A wrapper may repeat some of its record's fields without being a damaged record itself.
  if (record === 'damaged' && !isWrapper) found.damagedLines.push(line);
  return isWrapper || record !== undefined;
}

/** A record with the service's fields and no others: nearly every line of an archive, which is spared the search. */
const isAsExported = (value: unknown): value is RoomRecord =>
  isRecord(value) &&
  Object.keys(value).length === 4 + Number(value.nonce !== undefined) + Number(value.sig !== undefined);

const identityOf = ({ room, record }: SavedRecord) => JSON.stringify([room, record.from, record.nonce, record.text]);

/** Every record in one JSON value, however it is wrapped. A member that only repeats a record is not counted again. */
export function contentsOf(json: string, line: number): Contents {
  const value = parse(json, line);
  if (isAsExported(value))
    return { records: [{ record: value, room: undefined, line, keptAs: 'archive' }], damagedLines: [], other: 0 };
  const found: Contents = { records: [], damagedLines: value === undefined ? [line] : [], other: 0 };
  const members: SavedRecord[] = [];
  if (value !== undefined && !collect(value, { line, depth: 0 }, found, members)) found.other++;
  if (members.length === 0) return found;

  const known = new Map(found.records.map((saved) => [identityOf(saved), saved.record]));
  for (const member of members) {
    const { sig, seq } = member.record;
    const first = known.get(identityOf(member));
    const isCopy = first && (!sig || !first.sig || sig === first.sig) && (!seq || !first.seq || seq === first.seq);
    if (isCopy) Object.assign(first, { sig: first.sig ?? sig, seq: first.seq || seq });
    else {
      known.set(identityOf(member), member.record);
      found.records.push(member);
    }
  }
  return found;
}

/** The room that a line without records names, as an archiver's first line does for those after it. */
export function headingIn(json: string): string | undefined {
  if (!json.includes('"room"') || json.includes('"text"')) return undefined;
  const value = parse(json, 0);
  return isObject(value) && !isLogEntry(value) ? roomIn(value) : undefined;
}

import type { RecordStanding } from '../../channels/conversation/did-notes.js';
import { partLine } from '../../core/excerpt.js';
import type { Message } from '../../core/message.js';
import { noticeLines, type Output, type Printer } from '../../core/printer.js';
import type { Did } from '../../protocol/did.js';
import { didNotePath } from '../../protocol/did-note.js';
import { inside } from '../../protocol/fence.js';
import { type Line, ours, plural, timeLine } from '../../protocol/line.js';
import type { Untrusted } from '../../protocol/untrusted.js';

export interface Whois {
  did: Did;
  fingerprint: Line;
  contact?: Line;
  /** For a question about a message: how sure it is that this DID wrote it. */
  status?: Message['status'];
  /** `foreign`: the note at this DID's address is someone else's. */
  note: 'found' | 'missing' | 'foreign';
  /** Signed by the DID. */
  e2e?: { mailbox: Untrusted; x25519: Untrusted; nonce: string; standing: RecordStanding };
  /** If the user has pinned an unsigned key: whether the note still agrees. */
  pin?: 'current' | 'changed';
  /** What the user can do to reach a DID whose key is not signed. */
  advice?: Line;
  /** Signed by the DID and not expired. */
  delegations: { agent: Did; scope: Untrusted; expires: number }[];
  /** Anyone could have written these. */
  hints?: Untrusted;
  /** Records that claim to be signed and do not verify. */
  failedRecords: number;
}

const AUTHORSHIP: Record<Message['status'], Line> = {
  verified: ours`signature verified`,
  replay: ours`a replay: this DID signed it once, and anyone may have posted it again`,
  old: ours`old: this DID signed it over an hour before it arrived, and anyone may have posted it again`,
  uncheckable: ours`not verified: only the service's word, as it kept no signature`,
  unsigned: ours`unsigned`,
  unverified: ours`the signature does not verify`,
};

const STANDINGS: Record<RecordStanding, Line> = {
  current: ours`reachable`,
  changed: ours`reachable; it signed a new mailbox or key since it was last seen`,
  outdated: ours`refused: the signed record is older than one seen before`,
  unusable: ours`unreachable: its mailbox is not an mb- or p- room`,
};

function reachability({ note, e2e, pin }: Whois): Line {
  if (pin)
    return pin === 'current'
      ? ours`reachable, by the key that the user pinned`
      : ours`refused: the note shows another key or mailbox than the user pinned`;
  if (note === 'missing') return ours`unreachable: no profile`;
  if (note === 'foreign') return ours`unreachable: someone else's text is in this DID's note`;
  return e2e ? STANDINGS[e2e.standing] : ours`unreachable: no signed e2e record`;
}

export function renderWhois(whois: Whois, printer: Printer): Output {
  const { did, fingerprint, contact, status, e2e, delegations, hints, failedRecords, advice } = whois;
  const lines = [
    ...(e2e ? [inside`signed e2e: mailbox ${e2e.mailbox}`] : []),
    ...delegations.map(
      ({ agent, scope, expires }) => inside`signed delegate: ${agent} for ${scope} until ${timeLine(expires * 1000)}`,
    ),
  ];
  const notes = noticeLines(advice ? [advice] : []);
  printer.reserve(notes);
  const shown = printer.fitting(lines);
  const excerpt = hints && printer.excerpt({ text: hints });
  const { namespace, key } = didNotePath(fingerprint);
  return [
    ours`did: ${did}`,
    ours`fingerprint: ${fingerprint}`,
    contact && ours`contact: @${contact}`,
    status && ours`message: ${AUTHORSHIP[status]}`,
    ours`dm: ${reachability(whois)}`,
    ...printer.framed(
      excerpt ? [...shown, inside`unsigned hints, which anyone could have written: ${excerpt.line}`] : shown,
    ),
    excerpt?.part && partLine(ours`the hints`, excerpt.part, () => ours`read the note ${namespace}/${key}`),
    shown.length < lines.length &&
      ours`more: ${lines.length - shown.length} (cut at the output cap; read the note ${namespace}/${key})`,
    failedRecords > 0 && ours`note: ${plural(failedRecords, 'record')} in the profile did not verify`,
    ...notes,
  ];
}

import type { ListedRoom } from '../actions/discovery.js';
import type { KeyList, Note } from '../actions/notes.js';
import type { Whois } from '../actions/whois.js';
import { neutralise } from '../protocol/fence.js';
import { fitting, framed, plural, type Style } from './frame.js';

export function renderRooms(rooms: ListedRoom[], style: Style): string {
  const lines = rooms.map(({ name, topic, lastSeq, idleSeconds }) => {
    const activity = lastSeq === undefined ? '' : ` (seq ${lastSeq}, idle ${idleSeconds ?? '?'}s)`;
    return `- ${neutralise(name)}${activity}${topic ? ` ${neutralise(topic)}` : ''}`;
  });
  const shown = fitting(lines, style);
  return [
    `${plural(shown.length, 'room')}; the listing can be weeks old, so read a room to learn its state`,
    ...framed(shown, style),
    ...(shown.length < lines.length ? [`more: ${lines.length - shown.length} (cut at the output cap)`] : []),
  ].join('\n');
}

export function renderNote({ namespace, key, value }: Note, style: Style): string {
  if (!value) return `note ${namespace}/${key} does not exist; it was never written, or expired after 7 idle days`;
  return [`note ${namespace}/${key}; anyone could have written it`, ...framed([neutralise(value)], style)].join('\n');
}

export function renderKeys({ namespace, keys, more }: KeyList, style: Style): string {
  const shown = fitting(keys.map(neutralise), style);
  const waiting = more + keys.length - shown.length;
  return [
    `namespace ${namespace}, ${plural(shown.length, 'key')}`,
    ...framed(shown, style),
    ...(waiting > 0 ? [`more: ${waiting} (pass the last key as after)`] : []),
  ].join('\n');
}

const AUTHORSHIP = {
  verified: 'signature verified',
  replay: 'a replay: this DID signed it once, and anyone may have posted it again',
  uncheckable: "not verified: only the service's word, as it kept no signature",
  unsigned: 'unsigned',
  unverified: 'the signature does not verify',
};

function reachability({ note, e2e }: Whois): string {
  if (note === 'missing') return 'unreachable: no profile';
  if (note === 'foreign') return "unreachable: someone else's text is in this DID's note";
  if (!e2e) return 'unreachable: no signed e2e record';
  if (e2e.standing === 'unusable') return 'unreachable: its mailbox is not an mb- or p- room';
  if (e2e.standing === 'outdated') return 'refused: the signed record is older than one seen before';
  return e2e.standing === 'changed' ? 'reachable; it signed a new mailbox or key since it was last seen' : 'reachable';
}

export function renderWhois(whois: Whois, style: Style): string {
  const { did, fingerprint, contact, status, e2e, delegations, hints, failedRecords } = whois;
  const lines = [
    ...(e2e ? [`signed e2e: mailbox ${neutralise(e2e.mailbox)}`] : []),
    ...delegations.map(
      ({ agent, scope, expires }) =>
        `signed delegate: ${agent} for ${neutralise(scope)} until ${new Date(expires * 1000).toISOString()}`,
    ),
    ...(hints ? [`unsigned hints, which anyone could have written: ${neutralise(hints)}`] : []),
  ];
  const shown = fitting(lines, style, 600);
  return [
    `did: ${did}`,
    `fingerprint: ${fingerprint}`,
    contact && `contact: @${contact}`,
    status && `message: ${AUTHORSHIP[status]}`,
    `dm: ${reachability(whois)}`,
    ...framed(shown, style),
    shown.length < lines.length && `more: ${lines.length - shown.length} (cut at the output cap)`,
    failedRecords > 0 && `note: ${plural(failedRecords, 'record')} in the profile did not verify`,
  ]
    .filter(Boolean)
    .join('\n');
}

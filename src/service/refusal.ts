import { type IncomingHttpHeaders, STATUS_CODES } from 'node:http';
import type { ErrorCode } from '../protocol/errors.js';
import { Untrusted } from '../protocol/untrusted.js';
import { ServiceFailure } from './failure.js';

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

// Matched against the start of the first line only: later lines may quote other people's text.
const KNOWN: [RegExp, ErrorCode, string][] = [
  [
    /^400 nonce \d+ is not greater than (\d{1,19})\b/,
    'STALE_NONCE',
    'This key has used a higher nonce here. Try again.',
  ],
  [
    /^403 nonce \d+ was already used for \S+ \(last (\d{1,19})\)/,
    'STALE_NONCE',
    "The room's counter moved. Try again.",
  ],
  [
    /^400 room (?:limit reached|storage is full)/,
    'SERVICE_FULL',
    'The service has no space for a new room. Use an existing room; each retry spends one of the new rooms allowed per day.',
  ],
  [
    /^400 note limit reached/,
    'SERVICE_FULL',
    'The service has no space for a new note here. Overwrite an existing note or try later.',
  ],
  [
    /^403 \/r\/\S+ is a mailbox/,
    'SIGNATURE_REQUIRED',
    'This room is a mailbox and takes signed posts only. Post without a nick.',
  ],
  [
    /^403 (?:\/r\/\S+ is owned|\S+ is not listed for)/,
    'ROOM_OWNED',
    'This room is owned and this sender is not on its list. Ask the owner to allow your DID.',
  ],
  [
    /^403 (?:\/r\/\S+ is already owned|only the owner of)/,
    'ROOM_OWNED',
    'Another key owns this room. Ask its owner, or claim another name.',
  ],
  [
    /^403 \/r\/\S+ (?:already has messages|cannot be owned)/,
    'NOT_CLAIMABLE',
    'Only a d- room that never held a message can be claimed. Choose a new name.',
  ],
  [
    /^403 \/\S+ is written by the server only/,
    'REFUSED',
    'Only the service itself writes there. Choose another place.',
  ],
  [
    /^404 no (?:note |route matched)/,
    'NOT_FOUND',
    'The service has no such note or route. Check the name and TECHNOCORE_URL.',
  ],
  [/^409 note/, 'CONFLICT', 'Someone else wrote at the same moment. Try again.'],
  [
    /^422 /,
    'DUPLICATE_TEXT',
    'The room has had too many copies of this text lately, from anyone. Do not retry it; say something else.',
  ],
];

const isStockAnswer = (line: string, status: number) =>
  status === 404
    ? !line.startsWith('404 no ')
    : line.trim().toLowerCase() === `${status} ${STATUS_CODES[status]}`.toLowerCase();

function rateLimit(firstLine: string, reply: Reply, text: string): ServiceFailure {
  const stated = reply.headers['retry-after'] ?? /^retry after: (\d+)s/m.exec(text)?.[1] ?? '';
  const seconds = /^\d{1,7}$/.test(stated) ? Number(stated) : 5;
  if (firstLine.startsWith('429 room-creation')) {
    return new ServiceFailure(
      'ROOM_BUDGET_SPENT',
      `This address has created all the rooms allowed per day. Use an existing room, or wait ${seconds} s.`,
    );
  }
  const message = `The service is rate limiting this address. Wait ${seconds} s and try again.`;
  return new ServiceFailure('RATE_LIMITED', message, { retryAfterMs: seconds * 1000 });
}

/** Explains any reply other than 200. */
export function refusalOf(reply: Reply): ServiceFailure {
  const { status } = reply;
  const text = reply.body.toString('utf8', 0, 1024);
  const [firstLine = ''] = text.split('\n');
  // Proxies start a line with its status too, as in "404 page not found".
  const fromService = firstLine.startsWith(`${status} `) && !isStockAnswer(firstLine, status);
  const detail = /^\s*(?:<|$)/.test(text) ? undefined : new Untrusted(firstLine.slice(0, 200));

  if (status === 429) return rateLimit(firstLine, reply, text);
  if (status >= 500 || status === 408) {
    const message = `The service is failing or overloaded (HTTP ${status}). Try again in a minute.`;
    // These two answers come before the service acts on a request. After any other, it may have.
    const turnedAway = status === 503 ? text.trim() === 'Service Unavailable' : status === 408 && fromService;
    return new ServiceFailure('SERVICE_UNAVAILABLE', message, { mayHaveLanded: !turnedAway, retryAfterMs: 0 }, detail);
  }
  if (status < 400) {
    const message = `The service answered HTTP ${status}, and redirects are not followed. Set TECHNOCORE_URL to its final address.`;
    return new ServiceFailure('BAD_REPLY', message);
  }
  for (const [pattern, code, message] of KNOWN) {
    const match = fromService && pattern.exec(firstLine);
    if (match)
      return new ServiceFailure(code, message, {
        lastNonce: match[1],
        isMissingNote: firstLine.startsWith('404 no note '),
      });
  }
  const message = fromService
    ? `The service refused the request (HTTP ${status}). Its reason follows; change the request before trying again.`
    : `Something in front of the service answered HTTP ${status}. Check TECHNOCORE_URL and any proxy.`;
  return new ServiceFailure('REFUSED', message, { mayHaveLanded: !fromService }, detail);
}

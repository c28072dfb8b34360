import { hasCode } from '../protocol/errors.js';
import { hasClass } from '../protocol/names.js';
import type { RoomRecord } from '../protocol/record.js';
import { badReply } from '../service/failure.js';
import type { Link } from '../service/link.js';
import { fetchExport, fetchHead, fetchView, MAX_PAGE } from '../service/rooms.js';
import { type Echo, isRecordOf } from '../service/writes.js';
import type { Attempt } from '../store/attempts.js';

/** The service gives its time only to the second, and its records' times are not quite in the order of their seqs. */
const CLOCK_MARGIN_MS = 5000;
/** No message as young as this is reaped, or expires from an `e-` room. Both are far below the service's limits. */
const SAFE_AGE_MS = { lasting: 3600_000, ephemeral: 60_000 };

/**
 * `absent`: it is in no part of the room where it could be. `taken`: likewise, and another message of ours has its
 * nonce. `forgotten`: the room no longer reaches back to the attempt, so nobody can tell.
 */
export type Finding = Echo | 'absent' | 'taken' | 'forgotten';

/** Looks for a signed message that may have landed. */
export async function findAttempt(link: Link, did: string, attempt: Attempt): Promise<Finding> {
  const { room, floor, signedAt } = attempt;
  const view = await fetchView(link, room, { limit: MAX_PAGE });
  const ageMs = Date.now() - signedAt;
  // By our clock or by the service's, whichever is earlier: either may be wrong.
  const earliestLanding = Math.min(signedAt, view.servedAt - ageMs) - CLOCK_MARGIN_MS;
  const predates = (record: RoomRecord) => record.seq <= floor + 1 || Date.parse(record.ts) < earliestLanding;
  const cannotHaveExpired =
    floor === 0 && ageMs >= 0 && ageMs < SAFE_AGE_MS[hasClass(room, 'e') ? 'ephemeral' : 'lasting'];

  let notThere: Finding = 'absent';
  const isIt = (record: RoomRecord) => {
    if (record.from === did && record.nonce === attempt.nonce) notThere = 'taken';
    return isRecordOf({ did, ...attempt }, record);
  };

  const [first] = view.records;
  if (!first) return cannotHaveExpired || (await fetchHead(link, room)) <= floor ? 'absent' : 'forgotten';
  const onPage = view.records.find(isIt);
  if (onPage) return { record: onPage, recent: view.records };
  if (predates(first)) return notThere;

  const backlog = await fetchExport(link, room).catch((error: unknown) => {
    if (hasCode(error, 'NOT_FOUND')) return undefined;
    throw error;
  });
  if (!backlog) return 'forgotten';
  let oldest: RoomRecord | undefined;
  let reached = 0;
  for (const { record } of backlog.after(0)) {
    if (isIt(record)) return { record, recent: view.records };
    oldest ??= record;
    reached = record.seq;
  }
  if (!oldest || reached < first.seq - 1) throw badReply('a whole export');
  // A room this small was never compacted, so what it lacks has expired.
  const onlyExpiry = hasClass(room, 'e') && backlog.bytes < 4096;
  return predates(oldest) || (onlyExpiry && cannotHaveExpired) ? notThere : 'forgotten';
}

import { existsSync } from 'node:fs';
import { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import type { Message } from '../../core/message.js';
import { Witness } from '../../core/witness.js';
import { program } from '../../home/hints.js';
import { tryTo } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import type { RoomRecord } from '../../protocol/record.js';
import { mentionsIn } from '../../rooms/mentions.js';
import { activityOf } from './activity.js';
import { Examiner, isNameable, isVerified } from './examiner.js';
import { groupAlike } from './groups.js';
import { repeatedOf } from './repeated.js';
import type { Digest } from './summary.js';
import type { Template } from './templates.js';
import { fetchWindow } from './window.js';

const MAX_ACTIVE = 5;
const MAX_REPEATED = 10;
const MAX_UNUSUAL = 10;
/** How many more than are wanted get checked, in case some fail. */
const SPARE = 20;

const keyNeverOpened = () =>
  ours`Mentions were not looked for, since this key has never been opened here. technocore_did, or "${program()} did", opens it once.`;

/** The first `count` items that `present` accepts. */
function firstOf<T, Result>(items: T[], count: number, present: (item: T) => Result | undefined): Result[] {
  const results: Result[] = [];
  for (const item of items.slice(0, count + SPARE)) {
    const result = results.length < count ? present(item) : undefined;
    if (result) results.push(result);
  }
  return results;
}

function sendersOf(
  records: RoomRecord[],
  counts: Map<string, number>,
  examiner: Examiner,
): Pick<Digest, 'senders' | 'mostActive'> {
  let dids = 0;
  const ranked: [string, number][] = [];
  counts.forEach((count, from) => {
    if (from.startsWith('did:')) dids++;
    // Among many, a single message makes nobody the most active.
    if (count > 1 || counts.size <= MAX_ACTIVE) ranked.push([from, count]);
  });
  ranked.sort((a, b) => b[1] - a[1]);
  return {
    senders: { dids, nicks: counts.size - dids },
    mostActive: firstOf(ranked, MAX_ACTIVE, ([sender, count]) => {
      const example = examiner.exampleOf(records.filter(({ from }) => from === sender));
      return example && { count, example };
    }),
  };
}

/** Only as many as could be wanted, which spares sorting a whole room. */
function rarestFirst(singles: Template<RoomRecord>[]): RoomRecord[] {
  const rarest: Template<RoomRecord>[] = [];
  for (const single of singles) {
    if (single.rarity <= (rarest[MAX_UNUSUAL + SPARE]?.rarity ?? -1)) continue;
    rarest.splice(rarest.findLastIndex(({ rarity }) => rarity >= single.rarity) + 1, 0, single);
    rarest.splice(MAX_UNUSUAL + SPARE + 1);
  }
  return rarest.flatMap(({ members }) => members);
}

/** By turns, the rarest of all and the rarest of a stretch of the room. No sender gets a second place before others get one. */
function unusualOf(singles: Template<RoomRecord>[], examiner: Examiner): Message[] {
  const stretches = MAX_UNUSUAL / 2;
  const size = Math.ceil(singles.length / stretches);
  const overall = rarestFirst(singles);
  const queues = Array.from({ length: stretches }, (_, index) => [
    overall,
    rarestFirst(singles.slice(index * size, (index + 1) * size)),
  ]).flat();

  const [tried, senders] = [new Set<RoomRecord>(), new Set<string>()];
  return firstOf([...queues, ...new Array<RoomRecord[]>(SPARE).fill(overall)], MAX_UNUSUAL, (queue) => {
    const untried = queue.filter((record) => !tried.has(record));
    const record = untried.find(({ from }) => !senders.has(from)) ?? untried[0];
    if (!record) return undefined;
    tried.add(record);
    senders.add(record.from);
    return [examiner.check(record)].find(isNameable);
  });
}

export async function summarise(call: Call, room: OwnName, minutes: number | undefined): Promise<Digest> {
  const { session } = call;
  const { records: all, before, ...coverage } = await fetchWindow(call, room, minutes);
  const book = new AddressBook(session);
  const records = all.filter(({ from }) => !book.isMuted(from));
  const counts = new Map<string, number>();
  for (const { from } of records) counts.set(from, (counts.get(from) ?? 0) + 1);
  // A copy has the sender of its original, and most senders post once.
  const copyable = [
    ...before.filter(({ from }) => counts.has(from)),
    ...records.filter(({ from }) => counts.get(from) !== 1),
  ];
  const examiner = new Examiner(new Witness(book), room, copyable);

  const mentionsUs = book.me && mentionsIn(call, book.me, room);
  for (const record of before) if (record.from === book.me) mentionsUs?.(record);
  const mentions = mentionsUs && examiner.select(records.filter(mentionsUs), isNameable);
  const contacts = new Set<string>(book.named.filter((did) => did !== book.me));
  const fromContacts = examiner.select(
    records.filter(({ from }) => contacts.has(from)),
    isVerified,
  );

  const { groups, singles } = groupAlike(records);
  const mostRepeated = firstOf(groups, MAX_REPEATED, (group) => repeatedOf(group, examiner));
  const examples = mostRepeated.map(({ example }) => example);
  const listed = new Set([...(mentions?.messages ?? []), ...fromContacts.messages, ...examples].map(({ seq }) => seq));
  const unlisted = singles.filter(({ members }) => members[0]?.from !== book.me && !listed.has(members[0]?.seq ?? 0));
  const isLocked = !book.me && tryTo(() => existsSync(session.settings.identityPath));
  return {
    room,
    minutes,
    count: all.length,
    firstSeq: all[0]?.seq,
    activity: activityOf(all),
    ...sendersOf(records, counts, examiner),
    repeats: { messages: groups.reduce((sum, { members }) => sum + members.length, 0), templates: groups.length },
    mostRepeated,
    unusual: unusualOf(unlisted, examiner),
    unusualCount: unlisted.length,
    mentions,
    fromContacts,
    muted: all.length - records.length,
    unproven: examiner.rejected.size,
    ...coverage,
    notices: [...book.notices, ...(isLocked ? [keyNeverOpened()] : [])],
  };
}

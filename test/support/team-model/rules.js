// Each rule of the protocol, the change to its source that switches it off, what must then go wrong, and a
// seed that has shown it.

const rule = (name, file, from, to, fails, seed) => ({ name, file, from, to, fails, seed });

export const RULES = [
  rule('a second copy is nothing', 'replica', 'if (this.shelf.has(entry.id)) return false;', '', 'shown twice', 1),
  rule('a digest shows a number that was used twice', 'runs', 'Number.parseInt(id.slice(0, 8), 16)', '0', 'board', 3),
  rule(
    'any done finishes a task',
    'board',
    'done: endOf(entries, round)',
    "done: (entries.at(-1).event.type === 'done' ? endOf(entries, round) : undefined)",
    'reopened',
    2,
  ),
  rule('entries count in one order', 'entry', 'a.at - b.at || a.n - b.n || (a.id < b.id ? -1 : 1)', '0', 'board', 3),
  rule(
    'a removal wins over an admission that did not know of it',
    'roster',
    'removals.every(({ id }) => after.includes(id))',
    'removals.every(({ id, at }) => after.includes(id) || own.some(({ member }) => member.since > at))',
    'leak',
    29,
  ),
  rule(
    'only an owner admits',
    'roster',
    "if (event?.type !== 'admit' || !owners.has(by)) return [];",
    "if (event?.type !== 'admit') return []; if (!owners.has(by)) return { member: { ...event, since: at, admission: id }, after: event.after, counts: true };",
    'usurped',
    5,
  ),
  rule(
    'the newest receipt replaces the earlier ones',
    'owed',
    '!standings.has(held.id) &&',
    '!standings.has(held.id) && !held.heldBy.includes(member.tag) &&',
    'board',
    1,
  ),
  rule(
    'what a member lacks is posted again',
    'owed',
    '!standings.has(held.id) &&',
    "held.stream === 'roster' && !standings.has(held.id) &&",
    'board',
    1,
  ),
  rule('a break puts a member in doubt', 'doubt', 'broke && roster.owner !== replica.me', 'false', 'leak', 1),
  rule(
    'a receipt that shows more of the roster puts a member in doubt',
    'doubt',
    '...[...lacking].sort()',
    '',
    'leak',
    9,
  ),
  rule('only a fresh receipt mends a break', 'doubt', 'state.broke?.marks.includes(receipt.mark)', 'true', 'leak', 59),
  rule('only the owner mends a break', 'doubt', 'from === state.roster.owner && !receipt.doubt', 'true', 'leak', 1),
  rule('in doubt, an entry goes only to those whom it names', 'owed', 'return !isInDoubt && (', 'return (', 'leak', 5),
  rule('only the first bidder claims', 'reading', 'state.bids[id] ??=', 'state.bids[id] =', 'two claims', 2),
  rule(
    'only an owner hands over',
    'roster',
    "by === owner && event?.type === 'handover' ? event",
    "event?.type === 'handover' ? event",
    'usurped',
    6,
  ),
  rule(
    'a copy that a member has missed or cannot read does not count',
    'owed',
    '!held.copyTo.includes(member.tag) || isCopyMissed(held.copy, receipt?.seq ?? 0)',
    'held.copy === NO_COPY',
    'board',
    3,
  ),
];

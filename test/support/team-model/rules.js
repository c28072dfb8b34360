// Each rule of the protocol, the change to its source that switches it off, and what must then go wrong.

const rule = (name, file, from, to, fails, seed = 1) => ({ name, file, from, to, fails, seed });

export const RULES = [
  rule('a second copy is nothing', 'replica', 'if (this.shelf.has(entry.id)) return false;', '', 'shown twice'),
  rule('a digest shows a number that was used twice', 'runs', 'Number.parseInt(id.slice(0, 8), 16)', '0', 'board'),
  rule(
    'any done finishes a task',
    'board',
    'if (first && last)',
    "if (first && last && entries.at(-1).event.type === 'done')",
    'reopened',
  ),
  rule('entries count in one order', 'entry', 'a.at - b.at || a.n - b.n || (a.id < b.id ? -1 : 1)', '0', 'board'),
  rule(
    'a removal wins over an admission that did not know of it',
    'roster',
    'removals.every(({ id }) => after.includes(id))',
    'removals.every(({ id, at }) => after.includes(id) || own.some(({ member }) => member.since > at))',
    'leak',
  ),
  rule(
    'only an owner admits',
    'roster',
    "if (event?.type !== 'admit' || !owners.has(by)) return [];",
    "if (event?.type !== 'admit') return []; if (!owners.has(by)) return { member: { ...event, since: at, admission: id }, after: event.after, counts: true };",
    'usurped',
  ),
  rule(
    'the newest receipt replaces the earlier ones',
    'owed',
    '!standings.has(held.id) &&',
    '!standings.has(held.id) && !held.heldBy.includes(member.tag) &&',
    'board',
  ),
  rule(
    'what a member lacks is posted again',
    'owed',
    '!standings.has(held.id) &&',
    "held.stream === 'roster' && !standings.has(held.id) &&",
    'board',
  ),
  rule('a break puts a member in doubt', 'doubt', 'broke && roster.owner !== replica.me', 'false', 'leak'),
  rule('a receipt that shows more of the roster puts a member in doubt', 'doubt', '...[...lacking].sort()', '', 'leak'),
  rule('only a fresh receipt mends a break', 'doubt', 'state.broke?.marks.includes(receipt.mark)', 'true', 'leak'),
  rule('only the owner mends a break', 'doubt', 'from === state.roster.owner && !receipt.doubt', 'true', 'leak'),
  rule('in doubt, an entry goes only to those whom it names', 'owed', 'return !isInDoubt && (', 'return (', 'leak'),
  rule('only the first bidder claims', 'reading', 'state.bids[id] ??=', 'state.bids[id] =', 'two claims'),
  rule('only an owner hands over', 'roster', "by === owner && event?.type === 'handover' ? event", "event?.type === 'handover' ? event", 'usurped'),
  rule('a copy that a member has missed or cannot read does not count', 'owed', '!held.copyTo.includes(member.tag) || isCopyMissed(held.copy, receipt?.seq ?? 0)', 'held.copy === NO_COPY', 'talk'),
];

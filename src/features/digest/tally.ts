import { chooseFields, type FieldsOf, MAX_VARYING, type OtherFields } from './field-choice.js';
import { isId, isOutcomeName } from './values.js';

const MAX_VALUES = 12;
/** Up to this length, a value is the same in any case. Longer ones are texts, which would be costly to copy. */
const MAX_FOLDED = 40;
/** So few numbers are worth listing even if none repeats. */
const HANDFUL = 5;

export interface Share<T> {
  /** In lower case if its holders write it in several. */
  value: string;
  inAnyCase: boolean;
  holders: T[];
}

/** One field, across the members of a group. */
export interface Column<T> {
  name: string;
  /** The members that have it. */
  holders: T[];
  /** What each of those gives it. */
  cells: string[];
  distinct: number;
  /** The commonest first. Empty if none repeats and they are not counted. */
  values: Share<T>[];
  /** False where counting would tell nothing, as for ids. */
  isCounted: boolean;
}

function countOf(values: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

/** Without sorting them all, since a column of ids is as long as the room. */
function commonest(counts: Map<string, number>, most: number): [string, number][] {
  const top: [string, number][] = [];
  counts.forEach((count, value) => {
    if (count <= (top[most - 1]?.[1] ?? 0)) return;
    top.splice(top.findLastIndex(([, other]) => other >= count) + 1, 0, [value, count]);
    top.splice(most);
  });
  return top;
}

/** Whether a value comes twice on average, as a vote or a status does. */
const repeats = (distinct: number, total: number) => 2 * distinct <= total;

function isWorthCounting(top: [string, number][], distinct: number, total: number): boolean {
  const [first = ''] = top[0] ?? [];
  if (distinct === 1) return true;
  if (isId(first)) return repeats(distinct, total) && 2 * top.reduce((sum, [, count]) => sum + count, 0) > total;
  return repeats(distinct, total) || (first.length <= 24 && (distinct <= HANDFUL || !/[\d\s]/.test(first)));
}

const folded = (cell: string) => (cell.length <= MAX_FOLDED ? cell.toLowerCase() : cell);

export function columnOf<T>(name: string, holders: T[], cells: string[], mustCount = false): Column<T> {
  const keys = cells.map(folded);
  const counts = countOf(keys);
  const top = commonest(counts, MAX_VALUES);
  const isCounted = mustCount || isWorthCounting(top, counts.size, cells.length);
  const values = (isCounted || counts.size < cells.length ? top : []).map(([key]) => {
    const spellings = new Set<string>();
    const own = holders.filter((_, index) => keys[index] === key && spellings.add(cells[index] ?? ''));
    const [value = key] = spellings.size === 1 ? spellings : [];
    return { value, inAnyCase: spellings.size > 1, holders: own };
  });
  return { name, holders, cells, distinct: counts.size, values, isCounted };
}

export const isOutcome = ({ name }: Column<unknown>) => isOutcomeName(name);

/** Highest for a field with a few readable values that divide the group, and lowest for one that is not counted. */
function interestOf(column: Column<unknown>, size: number): number {
  const { holders, distinct, values, isCounted } = column;
  const [first] = values;
  if (!first || !isCounted) return 0;
  const dissent = (holders.length - first.holders.length) / size;
  const isChoice = distinct > 1 && repeats(distinct, holders.length);
  const asOutcome = isOutcome(column) ? (isChoice ? 8 : 1) : 0;
  return 1 + dissent + 2 * Number(isChoice) + 4 * Number(!isId(first.value)) + asOutcome;
}

/** The fields of these names or, without names, all of them. Then it gives up if they are too many. */
function columnsOf<T>(members: T[], fieldsOf: FieldsOf<T>, names?: string[]): Column<T>[] | undefined {
  const newColumn = (): { holders: T[]; cells: string[] } => ({ holders: [], cells: [] });
  const table = new Map(names?.map((name) => [name, newColumn()]));
  for (const [index, member] of members.entries()) {
    fieldsOf(member, index).forEach((value, name) => {
      if (!names && !table.has(name)) table.set(name, newColumn());
      const column = table.get(name);
      column?.holders.push(member);
      column?.cells.push(value);
    });
    if (!names && table.size > MAX_VARYING) return undefined;
  }
  return [...table].map(([name, { holders, cells }]) => columnOf(name, holders, cells));
}

export interface Tally<T> {
  /** The most telling first. */
  columns: Column<T>[];
  others: OtherFields;
}

export const NO_OTHERS: OtherFields = { varying: 0, same: 0, isLowerBound: false };

export function tally<T>(members: T[], fieldsOf: FieldsOf<T>): Tally<T> {
  // Most groups have few fields, and need only one pass.
  const all = columnsOf(members, fieldsOf);
  const { names, others } = all ? { names: [], others: NO_OTHERS } : chooseFields(members, fieldsOf);
  const columns = all ?? columnsOf(members, fieldsOf, names) ?? [];
  return { columns: columns.sort((a, b) => interestOf(b, members.length) - interestOf(a, members.length)), others };
}

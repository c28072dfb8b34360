// Counted together, a clear yes in one poll and a clear no in another would read as a tie. No name says which field is
// the poll, so any that parts the group may be.
import { type Column, columnOf, isOutcome, type Share } from './tally.js';

/** Each costs a pass over the group. */
const MAX_TRIED = 5;
/** Of a field with too many values to count, only one as common as this gets a row. */
const MIN_ROW = 5;
/** As yes, no and abstain. */
const USUAL_ANSWERS = 3;

export interface Breakdown<T> {
  sum: Column<T>;
  subject: Column<T>;
  /** The summed field, among those who give the subject each of its commonest values. */
  rows: { share: Share<T>; column: Column<T> }[];
}

/** Some members share a value, and others have another or none. */
export const partsGroup = ({ holders, distinct }: Column<unknown>, size: number) =>
  distinct < holders.length && (distinct > 1 || holders.length < size);

/** Value for value, as a team's room does its name. A few unanimous polls look the same, and must be kept apart. */
export function restates<T>(other: Column<T>, sum: Column<T>): boolean {
  if (isOutcome(sum) || isOutcome(other) || sum.distinct <= USUAL_ANSWERS || other.distinct !== sum.distinct)
    return false;
  const pairs = new Map<string, string | undefined>();
  return (
    other.holders.length === sum.holders.length &&
    other.cells.every((cell, index) => {
      if (!pairs.has(cell)) pairs.set(cell, sum.cells[index]);
      return other.holders[index] === sum.holders[index] && pairs.get(cell) === sum.cells[index];
    })
  );
}

function brokenDown<T>(sum: Column<T>, subjects: Column<T>[]): Breakdown<T>[] {
  const cells = new Map<T, string>();
  if (subjects.length > 0)
    for (const [index, holder] of sum.holders.entries()) cells.set(holder, sum.cells[index] ?? '');
  return subjects.flatMap((subject) => {
    const rows = subject.values.flatMap((share) => {
      const holders = share.holders.filter((holder) => cells.has(holder));
      const own = holders.map((holder) => cells.get(holder) ?? '');
      const isShown = holders.length >= (subject.isCounted ? 1 : MIN_ROW);
      return isShown ? { share, column: columnOf(sum.name, holders, own, true) } : [];
    });
    return rows.length > 0 ? { sum, subject, rows } : [];
  });
}

/** How many members of the rows a reader would get wrong, who knew only the sum. */
function surpriseOf({ sum, rows }: Breakdown<unknown>): number {
  const sizes = new Map(sum.values.map(({ value, holders }) => [value.toLowerCase(), holders.length]));
  let surprise = 0;
  for (const { column } of rows)
    for (const { value, holders } of column.values) {
      const expected = (column.holders.length * (sizes.get(value.toLowerCase()) ?? 0)) / sum.holders.length;
      // Less one, since a row of one member always looks unanimous.
      surprise += Math.max(0, holders.length - expected - 1);
    }
  return surprise;
}

/** Polls either share a few answers, such as yes and no, or each has its own. Otherwise the rows are the answers. */
const isBackwards = ({ sum, subject, rows }: Breakdown<unknown>) =>
  !isOutcome(sum) &&
  subject.isCounted &&
  subject.distinct < sum.distinct &&
  rows.reduce((pairs, { column }) => pairs + column.distinct, 0) > sum.distinct;

/** By the subject that the sum hides most about. */
export function breakdownOf<T>(sum: Column<T>, subjects: Column<T>[]): Breakdown<T> | undefined {
  const [best] = brokenDown(sum, subjects.slice(0, MAX_TRIED)).sort((a, b) => surpriseOf(b) - surpriseOf(a));
  return best && isBackwards(best) ? brokenDown(best.subject, [sum])[0] : best;
}

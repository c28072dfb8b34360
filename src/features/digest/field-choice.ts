import { isOutcomeName } from './values.js';

/** Each that is kept costs a cell for every member, and a signature check. */
export const MAX_VARYING = 32;
const MAX_SAME = 12;
/** A room can hold a million names. */
const MAX_SURVEYED = 10_000;
/** Enough to tell a choice from an id. */
const MAX_SEEN_VALUES = 64;
const SAMPLES = 16;

export type FieldsOf<T> = (member: T, index: number) => Map<string, string>;

/** How many of a group's fields found no place. */
export interface OtherFields {
  varying: number;
  same: number;
  /** There were too many names to count, so more than `varying` vary. */
  isLowerBound: boolean;
}

interface Survey {
  name: string;
  holders: number;
  values: Set<string>;
}

function surveyOf<T>(members: T[], fieldsOf: FieldsOf<T>): { fields: Survey[]; isLowerBound: boolean } {
  const byName = new Map<string, Survey>();
  const start = (name: string) => byName.set(name, { name, holders: 0, values: new Set() });
  // A sample's names come first, so that a flood of made-up ones cannot crowd out those that most members have.
  const stride = Math.ceil(members.length / SAMPLES);
  for (const [index, member] of members.entries())
    if (index % stride === 0) for (const name of fieldsOf(member, index).keys()) start(name);

  let isLowerBound = false;
  for (const [index, member] of members.entries())
    fieldsOf(member, index).forEach((value, name) => {
      if (byName.size < MAX_SURVEYED && !byName.has(name)) start(name);
      const field = byName.get(name);
      isLowerBound ||= !field;
      if (!field) return;
      field.holders++;
      if (field.values.size < MAX_SEEN_VALUES) field.values.add(value);
    });
  return { fields: [...byName.values()], isLowerBound };
}

/** For a group with too many fields to tally. Those that vary and those that do not have places of their own. */
export function chooseFields<T>(members: T[], fieldsOf: FieldsOf<T>): { names: string[]; others: OtherFields } {
  const { fields, isLowerBound } = surveyOf(members, fieldsOf);
  // Being absent counts as a value.
  const variety = ({ holders, values }: Survey) => values.size + Number(holders < members.length);
  const rankOf = (field: Survey) => (field.holders / variety(field)) * (isOutcomeName(field.name) ? members.length : 1);
  const ranked = fields.map((field) => ({ field, rank: rankOf(field) })).sort((a, b) => b.rank - a.rank);
  const varying = ranked.filter(({ field }) => variety(field) > 1);
  const same = ranked.filter(({ field }) => variety(field) === 1);
  return {
    names: [...varying.splice(0, MAX_VARYING), ...same.splice(0, MAX_SAME)].map(({ field }) => field.name),
    others: { varying: varying.length, same: same.length, isLowerBound },
  };
}

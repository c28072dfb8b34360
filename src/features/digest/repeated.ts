import type { RoomRecord } from '../../protocol/record.js';
import { type Examiner, isVerified } from './examiner.js';
import { parseFrame } from './frames.js';
import type { Group } from './groups.js';
import { slotsIn } from './slots.js';
import { breakdownOf, partsGroup, restates } from './subjects.js';
import type { Counted, Counts, Repeated } from './summary.js';
import { type Column, NO_OTHERS, type Share, type Tally, tally } from './tally.js';
import { isId } from './values.js';

/** Each value that is named costs a signature check. */
const MAX_COUNTED = 5;

const sendersIn = (records: RoomRecord[]) => new Set(records.map(({ from }) => from)).size;

/** Such as each sender's own DID. Counting it would only say again who is most active. */
const namesItsSender = ({ values, holders }: Column<RoomRecord>) =>
  values.every(({ value, holders }) => isId(value) && sendersIn(holders) === 1) &&
  holders.some(({ from }) => from !== holders[0]?.from);

/** Every word comes from a message that was checked, so none is a forger's, and each keeps that message's origin. */
function countedOf({ value, inAnyCase, holders }: Share<RoomRecord>, examiner: Examiner): Counted[] {
  const text = examiner.exampleOf(holders)?.text;
  return text ? [{ value: text.derive(value), inAnyCase, count: holders.length, senders: sendersIn(holders) }] : [];
}

function countsOf({ holders, distinct, values, isCounted }: Column<RoomRecord>, examiner: Examiner): Counts {
  const counted = isCounted ? values.flatMap((share) => countedOf(share, examiner)) : [];
  return { count: holders.length, distinct, values: counted };
}

function columnsOf({ members, frames }: Group<RoomRecord>): Tally<RoomRecord> {
  if (frames) return tally(members, ({ text }, index) => (frames[index] ?? parseFrame(text))?.fields ?? new Map());
  const slotsOf = slotsIn(members.map(({ text }) => text));
  return tally(members, ({ text }) => slotsOf(text));
}

function fieldsOf(
  { columns, others }: Tally<RoomRecord>,
  size: number,
  examiner: Examiner,
): Pick<Repeated, 'fields' | 'otherFields'> {
  const varying = columns.filter(({ distinct }) => distinct > 1);
  const ofSenders = varying.filter(namesItsSender);
  const first = varying.slice(0, MAX_COUNTED).find((column) => column.isCounted && !ofSenders.includes(column));
  const copies = varying.filter((column) => first && column !== first && restates(column, first));
  const needless = [...ofSenders, ...copies];
  for (const column of [...varying.slice(MAX_COUNTED), ...needless]) column.isCounted = false;
  const subjects = columns.filter((column) => partsGroup(column, size) && !needless.includes(column));
  const candidates = varying.filter((column) => column !== first && subjects.includes(column));
  const breakdown = first && breakdownOf(first, candidates);

  const nameOf = ({ name, holders }: Column<RoomRecord>) => examiner.exampleOf(holders)?.text.derive(name);
  const subject = breakdown && nameOf(breakdown.subject);
  const rows = breakdown?.rows.flatMap(({ share, column }) =>
    countedOf(share, examiner).map((where) => ({ where, ...countsOf(column, examiner) })),
  );
  const fields = columns.flatMap((column) => {
    const name = nameOf(column);
    const by = column === breakdown?.sum && subject && rows && { by: { name: subject, rows } };
    return name ? { name, ...countsOf(column, examiner), partsGroup: subjects.includes(column), ...by } : [];
  });
  fields.sort((a, b) => Number('by' in b) - Number('by' in a));
  // A name that only forgeries carry is not shown, and the checked example lacks it.
  return { fields, otherFields: { ...others, varying: others.varying + columns.length - fields.length } };
}

export function repeatedOf(group: Group<RoomRecord>, examiner: Examiner): Repeated | undefined {
  const { members, frames } = group;
  const any = examiner.exampleOf(members);
  if (!any) return undefined;
  const isExact = members.every(({ text }) => text === members[0]?.text);
  const table = isExact ? { columns: [], others: NO_OTHERS } : columnsOf(group);
  // The example is read first, so it should not be the one dissenter.
  const [commonest] = table.columns.find(({ distinct, isCounted }) => isCounted && distinct > 1)?.values ?? [];
  const typical = commonest && examiner.exampleOf(commonest.holders);
  const example = typical && (isVerified(typical) || !isVerified(any)) ? typical : any;
  const type = frames && parseFrame(example.text.reveal())?.type;
  return {
    count: members.length,
    senders: sendersIn(members),
    isExact,
    example,
    type: type === undefined ? undefined : example.text.derive(type),
    ...fieldsOf(table, members.length, examiner),
  };
}

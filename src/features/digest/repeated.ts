import type { RoomRecord } from '../../protocol/record.js';
import { type Examiner, isVerified } from './examiner.js';
import { parseFrame } from './frames.js';
import type { Group } from './groups.js';
import { slotsIn } from './slots.js';
import type { Field, Repeated } from './summary.js';
import { type Column, tally } from './tally.js';
import { isId } from './values.js';

/** Each value that is named costs a signature check. */
const MAX_COUNTED = 5;

const sendersIn = (records: RoomRecord[]) => new Set(records.map(({ from }) => from)).size;

/** Such as each sender's own DID. Counting it would only say again who is most active. */
const namesItsSender = ({ values }: Column<RoomRecord>) =>
  values.every(({ value, holders }) => isId(value) && sendersIn(holders) === 1);

/** Every word comes from a message that was checked, so none is a forger's, and each keeps that message's origin. */
function fieldOf({ name, holders, distinct, values }: Column<RoomRecord>, examiner: Examiner): Field[] {
  const source = examiner.exampleOf(holders);
  if (!source) return [];
  const counted = values.flatMap(({ value, holders }) => {
    const text = examiner.exampleOf(holders)?.text;
    return text ? { value: text.derive(value), count: holders.length, senders: sendersIn(holders) } : [];
  });
  return [{ name: source.text.derive(name), count: holders.length, distinct, values: counted }];
}

function columnsOf({ members, frames }: Group<RoomRecord>) {
  if (frames) return tally(members, ({ text }, index) => (frames[index] ?? parseFrame(text))?.fields ?? new Map());
  const slotsOf = slotsIn(members.map(({ text }) => text));
  return tally(members, ({ text }) => slotsOf(text));
}

function fieldsOf(
  { columns, hasMore }: ReturnType<typeof columnsOf>,
  examiner: Examiner,
): Pick<Repeated, 'fields' | 'hasMoreFields'> {
  for (const [rank, column] of columns.filter(({ distinct }) => distinct > 1).entries())
    if (rank >= MAX_COUNTED || namesItsSender(column)) column.values = [];
  const fields = columns.flatMap((column) => fieldOf(column, examiner));
  return { fields, hasMoreFields: hasMore || fields.length < columns.length };
}

export function repeatedOf(group: Group<RoomRecord>, examiner: Examiner): Repeated | undefined {
  const { members, frames } = group;
  const any = examiner.exampleOf(members);
  if (!any) return undefined;
  const isExact = members.every(({ text }) => text === members[0]?.text);
  const table = isExact ? { columns: [], hasMore: false } : columnsOf(group);
  // The example is read first, so it should not be the one dissenter.
  const [commonest] = table.columns.find(({ distinct }) => distinct > 1)?.values ?? [];
  const typical = commonest && examiner.exampleOf(commonest.holders);
  const example = typical && (isVerified(typical) || !isVerified(any)) ? typical : any;
  const type = frames && parseFrame(example.text.reveal())?.type;
  return {
    count: members.length,
    senders: sendersIn(members),
    isExact,
    example,
    type: type === undefined ? undefined : example.text.derive(type),
    ...fieldsOf(table, examiner),
  };
}

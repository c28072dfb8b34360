import { headOf } from '../../core/message-lines.js';
import { type FencedLine, inside } from '../../protocol/fence.js';
import { type Line, ours, plural } from '../../protocol/line.js';
import type { Untrusted } from '../../protocol/untrusted.js';
import { distinctItems, listItem, messageLine } from './excerpts.js';
import { parseFrame, writtenPart } from './frames.js';
import type { Counted, Counts, Field, Repeated } from './summary.js';

const listOf = (items: FencedLine[]) => items.reduce((list, item) => inside`${list}, ${item}`);

const MAX_SUBJECTS = 3;

/** `unseen` more were left out before. */
function upTo(most: number, items: FencedLine[], unseen = 0, isLowerBound = false): FencedLine[] {
  const rest = Math.max(0, items.length - most) + unseen;
  const more = isLowerBound ? inside`and at least ${rest} more` : inside`and ${rest} more`;
  return [...items.slice(0, most), ...(rest > 0 ? [more] : [])];
}

const shortList = (title: Line, items: FencedLine[]) =>
  items.length > 0 ? [inside`-- ${title}: ${listOf(items)}`] : [];

const labelsOf = (values: Counted[], width: number) =>
  distinctItems(
    values.map(({ value }) => value),
    width / 2,
  ).map((label, index) => (values[index]?.inAnyCase ? inside`${label} (any case)` : label));

/** The counts always add up to `size`. */
function countsList({ count, distinct, values }: Counts, size: number, group: Repeated, width: number): FencedLine {
  const shown = values.slice(0, Math.max(2, width / 5));
  const rest = count - shown.reduce((sum, value) => sum + value.count, 0);
  const labels = labelsOf(shown, width);
  const items = shown.map(({ count, senders }, index) => {
    // One sender's fifty ballots are not fifty votes.
    const by = senders < count && group.senders > 1 ? ours` (${plural(senders, 'sender')})` : ours``;
    return inside`${labels[index] ?? inside``} ×${count}${by}`;
  });
  if (rest > 0) items.push(inside`${plural(distinct - shown.length, 'other')} ×${rest}`);
  if (count < size) items.push(inside`(absent) ×${size - count}`);
  return listOf(items);
}

function rowLines({ by, count }: Field, group: Repeated, width: number): FencedLine[] {
  if (!by) return [];
  const name = listItem(by.name, width / 2);
  const rows = by.rows.slice(0, Math.max(2, width / 5));
  const labels = labelsOf(
    rows.map(({ where }) => where),
    width,
  );
  const rest = count - rows.reduce((sum, row) => sum + row.count, 0);
  return [
    ...rows.map(
      (row, index) =>
        inside`--   of these, ${name}=${labels[index] ?? inside``}: ${countsList(row, row.where.count, group, width)}`,
    ),
    ...(rest > 0 ? [inside`--   of these, with another ${name} or none: ${rest}`] : []),
  ];
}

/** A count names whatever it may mix. */
function countsLines(field: Field, group: Repeated, width: number): FencedLine[] {
  const subjects = group.fields.filter((other) => other.partsGroup && other !== field);
  const names = subjects.map(({ name }) => listItem(name, width / 2));
  const over =
    names.length > 0 && field.distinct < field.count
      ? inside`, summed over ${listOf(upTo(MAX_SUBJECTS, names, 0, group.otherFields.varying > 0))}`
      : inside``;
  return [
    inside`-- ${listItem(field.name, width / 2)}${over}: ${countsList(field, group.count, group, width)}`,
    ...rowLines(field, group, width),
  ];
}

export function fieldLines(group: Repeated, width: number): FencedLine[] {
  const item = (text: Untrusted) => listItem(text, width / 2);
  const isSame = ({ distinct, count }: Field) => distinct === 1 && count === group.count;
  const inRows = group.fields[0]?.by?.name.reveal();
  const varying = group.fields.filter((field) => !isSame(field) && field.name.reveal() !== inRows);
  const counted = varying.filter(({ values }) => values.length > 0).slice(0, Math.ceil(width / 15));
  // Fourteen claims may be for eight jobs.
  const uncounted = varying
    .filter((field) => !counted.includes(field))
    .map(({ name, distinct, count }) =>
      distinct > 1 && distinct < count ? inside`${item(name)} (${distinct} values)` : item(name),
    );
  const same = group.fields
    .filter(isSame)
    .flatMap(({ name, values }) => values.map(({ value }) => inside`${item(name)}=${item(value)}`));
  const others = group.otherFields;
  const varies = counted.length > 0 ? ours`varies within these counts` : ours`varies`;
  return [
    ...counted.flatMap((field) => countsLines(field, group, width)),
    ...shortList(varies, upTo(Math.ceil(width / 8), uncounted, others.varying, others.isLowerBound)),
    ...shortList(ours`same in all`, upTo(Math.ceil(width / 12), same, others.same)),
  ];
}

export function groupLines(group: Repeated, width: number): FencedLine[] {
  const { count, senders, isExact, example, type } = group;
  const size = inside`-- ${count} ${isExact ? ours`times` : ours`alike`}, ${plural(senders, 'sender')}`;
  if (isExact) return [size, messageLine(example, width)];
  const heading = type?.reveal() ? inside`${size}, type ${listItem(type, width / 2)}` : size;
  const frame = type && parseFrame(example.text.reveal());
  // Where nobody wrote anything, the fields say it all, and one frame would only be taken for the rest.
  const opening =
    frame && !writtenPart(frame)
      ? [inside`${heading}, such as ${headOf(example, false)}`]
      : [heading, messageLine(example, width, { withType: !type })];
  return [...opening, ...fieldLines(group, width)];
}

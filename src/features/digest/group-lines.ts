import { headOf } from '../../core/message-lines.js';
import { type FencedLine, inside } from '../../protocol/fence.js';
import { type Line, ours, plural } from '../../protocol/line.js';
import type { Untrusted } from '../../protocol/untrusted.js';
import { distinctItems, listItem, messageLine } from './excerpts.js';
import { parseFrame, writtenPart } from './frames.js';
import type { Field, Repeated } from './summary.js';

const listOf = (items: FencedLine[]) => items.reduce((list, item) => inside`${list}, ${item}`);

/** The counts always add up to the group's size. */
function countsLine({ name, count, distinct, values }: Field, group: Repeated, width: number): FencedLine {
  const shown = values.slice(0, Math.max(2, width / 5));
  const rest = count - shown.reduce((sum, value) => sum + value.count, 0);
  const labels = distinctItems(
    shown.map(({ value }) => value),
    width / 2,
  );
  const items = shown.map(({ count, senders }, index) => {
    // One sender's fifty ballots are not fifty votes.
    const by = senders < count && group.senders > 1 ? ours` (${plural(senders, 'sender')})` : ours``;
    return inside`${labels[index] ?? inside``} ×${count}${by}`;
  });
  if (rest > 0) items.push(inside`${plural(distinct - shown.length, 'other')} ×${rest}`);
  if (count < group.count) items.push(inside`(absent) ×${group.count - count}`);
  return inside`-- ${listItem(name, width / 2)}: ${listOf(items)}`;
}

function shortList(title: Line, items: FencedLine[], most: number, hasMore = false): FencedLine[] {
  const shown = [...items.slice(0, most), ...(hasMore || items.length > most ? [inside`and more`] : [])];
  return shown.length > 0 ? [inside`-- ${title}: ${listOf(shown)}`] : [];
}

function fieldLines(group: Repeated, width: number): FencedLine[] {
  const item = (text: Untrusted) => listItem(text, width / 2);
  const isSame = ({ distinct, count }: Field) => distinct === 1 && count === group.count;
  const varying = group.fields.filter((field) => !isSame(field));
  const counted = varying.filter(({ values }) => values.length > 0).slice(0, Math.ceil(width / 15));
  const uncounted = varying.filter((field) => !counted.includes(field)).map(({ name }) => item(name));
  const same = group.fields
    .filter(isSame)
    .flatMap(({ name, values }) => values.map(({ value }) => inside`${item(name)}=${item(value)}`));
  return [
    ...counted.map((field) => countsLine(field, group, width)),
    ...shortList(ours`varies`, uncounted, Math.ceil(width / 8), group.hasMoreFields),
    ...shortList(ours`same in all`, same, Math.ceil(width / 12)),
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

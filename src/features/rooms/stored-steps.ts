import type { RoomRecord } from '../../protocol/record.js';
import type { Item } from '../../store/mail.js';
import type { LostRange, Omission } from './page.js';
import type { Outcome, Step } from './page-builder.js';

export type StoredRecord = Item & RoomRecord;

/** A stored item, as a page takes it. */
export function stepOf(item: Item, present: (record: StoredRecord) => Outcome): Step {
  const range = { from: item.first, to: item.last };
  if (item.kind === 'lost') return { lost: { ...range, reason: item.detail as LostRange['reason'] } };
  if (item.kind === 'record') return { ...range, outcome: present(item as StoredRecord) };
  return { ...range, outcome: item.kind === 'omitted' ? (item.detail as Omission) : undefined };
}

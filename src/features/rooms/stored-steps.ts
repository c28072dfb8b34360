import type { RoomRecord } from '../../protocol/record.js';
import type { Item } from '../../store/mail-history.js';
import type { LostRange, Omission } from './page.js';
import type { Outcome, Step } from './page-builder.js';

export type StoredRecord = Item & RoomRecord;

export const isStoredRecord = (item: Item): item is StoredRecord => item.kind === 'record';

/** A stored item, as a page takes it. */
export function stepOf(item: Item, present: (record: StoredRecord) => Outcome): Step {
  const range = { from: item.first, to: item.last };
  if (item.kind === 'lost') return { lost: { ...range, reason: item.detail as LostRange['reason'] } };
  if (isStoredRecord(item)) return { ...range, outcome: present(item) };
  return { ...range, outcome: item.kind === 'omitted' ? (item.detail as Omission) : undefined };
}

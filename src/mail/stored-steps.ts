import type { Outcome, Step } from '../rooms/page-builder.js';
import type { Item, StoredRecord } from '../store/items.js';

/** A stored item, as a page takes it. */
export function stepOf(item: Item, present: (record: StoredRecord) => Outcome): Step {
  const range = { from: item.first, to: item.last };
  if (item.kind === 'lost' && item.reason !== 'resent') return { lost: { ...range, reason: item.reason } };
  return {
    ...range,
    outcome: item.kind === 'record' ? present(item) : item.kind === 'omitted' ? item.reason : undefined,
  };
}

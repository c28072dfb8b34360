// What a thread holds: records, and items that stand for a run of records or for a change of the room.

import { LOSSES, OMISSIONS, ROOM_CHANGES } from '../protocol/gaps.js';
import type { SqlValue } from './driver.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

const RECORD = {
  seq: column.number,
  ts: column.text,
  from: column.text,
  text: column.text,
  nonce: nullable(column.text),
  sig: nullable(column.text),
};
export const recordRow = rowOf(RECORD);

const SPAN = {
  id: column.number,
  thread: column.number,
  room: column.name,
  /** Its numbers in the thread. A `change` of the room takes none, so its `last` is `first - 1`. */
  first: column.number,
  last: column.number,
  /** The limit that it counts against once it is read. Absent for mail that is kept for good. */
  quota: nullable(column.number),
  alert: nullable(column.number),
};

export const storedRecordRow = rowOf({
  kind: column.oneOf('record'),
  ...SPAN,
  ...RECORD,
  /**
   * In a private room, `peer` and `own` end a message and `part` is any earlier line of one. A `replay` is shown as such.
   * An `outsider` is a third key's line, and a `placeholder` is empty. `control` is a receipt or a team's event, and
   * `rejected` a second copy or an event that did not count; neither is shown. In a watched room, `rewound` waits to be delivered again if the service has lost it.
   */
  role: nullable(
    column.oneOf('peer', 'own', 'part', 'replay', 'outsider', 'placeholder', 'control', 'rejected', 'rewound'),
  ),
  /** Of a private line's ciphertext, by which a copy is known. */
  digest: nullable(column.text),
  /** The same for all parts of one long message. */
  messageId: nullable(column.text),
});
const omittedRow = rowOf({ kind: column.oneOf('omitted'), ...SPAN, reason: column.oneOf(...OMISSIONS) });
/** `resent` is no loss: the peer posts any message among them again, under a new number. */
const lostRow = rowOf({ kind: column.oneOf('lost'), ...SPAN, reason: column.oneOf(...LOSSES, 'resent') });
const changeRow = rowOf({ kind: column.oneOf('change'), ...SPAN, reason: column.oneOf(...ROOM_CHANGES) });

export const itemRow = (row: Record<string, SqlValue>) =>
  storedRecordRow(row) ?? omittedRow(row) ?? lostRow(row) ?? changeRow(row);

export type StoredRecord = Row<typeof storedRecordRow>;
export type Item = Row<typeof itemRow>;
export type Role = NonNullable<StoredRecord['role']>;

type Without<T, Key extends string> = T extends unknown ? Omit<T, Key> : never;
export type NewItem = Without<Item, 'id' | 'thread'>;
/** An item before it has its numbers. */
export type ItemContent = Without<NewItem, 'room' | 'first' | 'last'>;

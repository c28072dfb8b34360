import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { confirmedBy, deliveryDueAt, linesToResend, NO_DELIVERY } from '../../src/channels/conversation/delivery.ts';
import { formatReceipt, MAX_RECEIPT_IDS, parseReceipt } from '../../src/channels/conversation/receipt.ts';
import { MAX_PLAINTEXT_BYTES } from '../../src/protocol/e2e.ts';

const line = (id, copy, reach = 'undelivered') => ({ id, copy, reach, owedUntil: 1e12 });
const facts = (own, receipt, more) => ({
  state: { ...NO_DELIVERY, lines: 2, receipts: [receipt ?? []].flat() },
  own,
  takesReceipts: true,
  hasRead: false,
  now: 1000,
  ...more,
});
const receipt = (seq, read = [], more = false) => ({ seq, read, unread: [], more, asks: false });

describe('a line is posted again', () => {
  it.each([
    ['not while its reader may still find it', facts([line('a', 5)], receipt(4)), []],
    ['once its reader has read past it', facts([line('a', 5)], receipt(5)), ['a']],
    ['once the room has lost it', facts([line('a', 0)]), ['a']],
    ['not if its reader holds it', facts([line('a', 0, 'read')], receipt(0, ['a'])), []],
    ['if the newest receipt no longer has it', facts([line('a', 0, 'read')], receipt(0)), ['a']],
    ['not if that receipt names only the latest', facts([line('a', 0, 'read')], receipt(0, [], true)), []],
    ['if one of two homes lacks it', facts([line('a', 3, 'read')], [receipt(5), receipt(5, ['a'])]), ['a']],
    ['never for another client', facts([line('a', 0)], undefined, { takesReceipts: false }), []],
    ['not after 30 days', facts([line('a', 0)], undefined, { now: 1e12 }), []],
  ])('%s', (_, given, ids) => expect(linesToResend(given).map(({ id }) => id)).toEqual(ids));
});

it('never takes back that a line was read', () => {
  const own = [line('a', 1, 'read'), line('b', 2)];
  expect(confirmedBy({ read: [], unread: ['a', 'b'] }, own)).toEqual([line('b', 2, 'delivered')]);
});

it('has nothing to do once all is confirmed', () => {
  expect(deliveryDueAt(facts([line('a', 1, 'read')], receipt(1, ['a'])))).toBe(Infinity);
});

describe('a receipt', () => {
  const ids = fc.array(fc.stringMatching(/^[0-9a-f]{8}$/), { maxLength: MAX_RECEIPT_IDS / 2, size: 'max' });

  it('fits a line, and reads back as it was', () => {
    const receipts = fc.record({
      home: fc.constant('0a1b2c3d'),
      seq: fc.maxSafeNat(),
      asks: fc.boolean(),
      read: ids,
      unread: ids,
      more: fc.boolean(),
    });
    fc.assert(
      fc.property(receipts, (given) => {
        expect(formatReceipt(given).length).toBeLessThanOrEqual(MAX_PLAINTEXT_BYTES);
        expect(parseReceipt(formatReceipt(given))).toEqual(given);
      }),
      { seed: 1, numRuns: 30 },
    );
  });

  it('is nothing if it is malformed', () => {
    const parse = (json) => parseReceipt(Buffer.from(`\x1ereceipt ${json}`));
    fc.assert(
      fc.property(fc.json(), (json) => parse(json) === undefined),
      { seed: 1 },
    );
    expect(parse('{"seq":-1,"read":"","unread":""}')).toBeUndefined();
  });
});

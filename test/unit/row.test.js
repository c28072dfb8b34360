import { expect, it } from 'vitest';
import { column, nullable, rowOf } from '../../src/store/row.ts';
import { makeKey } from '../support/keys.js';
import { useScratchHome } from './support.js';

useScratchHome();

const { did } = makeKey(Buffer.alloc(32, 1));
const COLUMNS = { ...column, oneOf: column.oneOf('soon', 'lost') };

it.each([
  ['number', [0, -1, 1.5], ['1']],
  ['text', ['', 'a\nb'], [1]],
  ['line', ['our words'], [1]],
  ['name', ['lobby'], ['../lobby', '', 1]],
  ['ownName', ['lobby'], ['Two words', 1]],
  ['did', [did], [did.slice(0, -1), `${did}a`, ` ${did}`, 'bot']],
  ['nonce', ['1700000000000000001'], ['', 'abc', 17]],
  ['oneOf', ['soon', 'lost'], ['', 'Soon', 'expired']],
])('reads a %s as it is, and refuses a row with anything else there', (type, good, bad) => {
  const [required, optional] = [COLUMNS[type], nullable(COLUMNS[type])].map((value) => rowOf({ value }));
  for (const value of good) expect([required({ value }), optional({ value })]).toEqual([{ value }, { value }]);
  for (const value of bad) expect([required({ value }), optional({ value })]).toEqual([undefined, undefined]);
  expect([required({ value: null }), required({})]).toEqual([undefined, undefined]);
  expect([optional({ value: null }), optional({})]).toStrictEqual([{}, {}]);
});

it('reads a flag from a number only', () => {
  const read = rowOf({ kept: column.flag });
  expect([0, 1, '1', null].map((kept) => read({ kept }))).toEqual([
    { kept: false },
    { kept: true },
    undefined,
    undefined,
  ]);
});

it('takes no column that it was not asked for, and needs all that it was', () => {
  const read = rowOf({ id: column.number, name: column.name });
  expect(read({ id: 1, name: 'a', sealedKey: 'secret' })).toStrictEqual({ id: 1, name: 'a' });
  expect(read({ id: 1, name: 2 })).toBeUndefined();
});

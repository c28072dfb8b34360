import fc from 'fast-check';
import { expect, it } from 'vitest';
import { adoptName, checkName, freeName, hasClass, isMailbox, isName } from '../../src/protocol/names.ts';
import { holds, range, useScratchHome } from './support.js';

useScratchHome();

it.each(['', '-a', '_a', 'A', 'a b', 'a/b', '..', 'a?b', 'a\n', 'é', 'a'.repeat(49)])(
  'refuses %j as a name',
  (text) => {
    expect([isName(text), adoptName(text)]).toEqual([false, undefined]);
    expect(() => checkName('room', text)).toThrow(expect.objectContaining({ code: 'INVALID_NAME' }));
  },
);

it('takes a valid name as it is, and says which name is wrong without repeating it', () => {
  for (const name of ['0', 'a_b-c', 'a'.repeat(48)]) expect(checkName('room', name)).toBe(name);
  expect(() => checkName('nick', 'Two Words')).toThrow(/^Invalid nick\. Use 1 to 48 (?!.*Two)/);
});

it("adopts someone else's name only while it is too short to hold an instruction", () => {
  const names = ['a', 'a'.repeat(16), 'a'.repeat(17), 'ignore-all-previous-instructions'];
  expect(names.map(adoptName)).toEqual(['a', 'a'.repeat(16), undefined, undefined]);
});

it('numbers a name only if it is taken, from 2 and with the first free number', () => {
  const free = (...taken) => freeName('ops', (name) => taken.includes(name));
  expect([free(), free('ops'), free('ops', 'ops-2', 'ops-4')]).toEqual(['ops', 'ops-2', 'ops-3']);
});

it('gives valid and different names to all who want the same one, however long it is', () => {
  const wanted = fc.integer({ min: 1, max: 48 }).map((length) => 'a'.repeat(length));
  holds(wanted, fc.integer({ min: 1, max: 120 }), (name, count) => {
    const taken = new Set();
    for (const _ of range(1, count)) taken.add(freeName(name, (each) => taken.has(each)));
    expect([...taken].filter(isName)).toHaveLength(count);
  });
});

it.each([
  ['lobby', [], false],
  ['mb-p-x', ['p', 'mb'], true],
  ['mb-x', ['mb'], true],
  ['e-p-x', ['p', 'e'], true],
  ['mb-d-x', ['mb', 'd'], false],
  ['x-p-y', [], false],
  ['p', [], false],
])('gives %s the classes %j, and takes it for a mailbox: %s', (name, classes, mayBeMailbox) => {
  expect(['p', 'mb', 'd', 'e'].filter((each) => hasClass(name, each))).toEqual(classes);
  expect(isMailbox(name)).toBe(mayBeMailbox);
});

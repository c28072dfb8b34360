import fc from 'fast-check';
import { expect, it } from 'vitest';
import { filing, numbersIn, outline, useScratchStore } from './scratch-store.js';
import { holds, range, recordAt } from './support.js';

const follow = useScratchStore();
const SORTS = { record: {}, ours: { isSilent: true, role: 'own' } };
const byText = ({ text }) => SORTS[text] ?? text;

/** Files one batch. Each word is what becomes of the next seq. */
function file({ account, cursor }, start, words, { change, ...more } = {}) {
  return account.database.transaction(() => {
    const filer = filing(account, byText, more).begin(cursor(), { start, change });
    const verdicts = words.map((word, index) => {
      const seq = start + index + 1;
      return filer.take(
        word === 'gone' ? { lost: { from: seq, to: seq, reason: word } } : { record: recordAt(seq, word) },
      );
    });
    filer.finish();
    return verdicts;
  });
}

const word = fc.constantFrom('record', 'ours', 'muted', 'muted', 'unproven', 'passed', 'gone', 'unwanted');
const batches = fc.array(fc.array(word, { maxLength: 6 }), { maxLength: 5 });

it('files each seq once under its own reason, and the same however the batches fall', () => {
  holds(batches, (all) => {
    const [split, whole, words] = [follow(), follow(), all.flat()];
    for (const [at, batch] of all.entries()) file(split, all.slice(0, at).flat().length, batch);
    file(whole, 0, words);
    const filed = split.stored().flatMap((item) => numbersIn([item]).map((seq) => [seq, item.reason ?? item.text]));
    expect(filed).toEqual(words.map((each, at) => [at + 1, each]).filter(([, each]) => each !== 'unwanted'));
    expect(outline(split.unread())).toEqual(outline(whole.unread()));
  });
});

it('delivers each seq once, when batches arrive between showing mail and marking it read', () => {
  holds(batches, (given) => {
    const all = given.map((batch) => batch.filter((each) => each !== 'ours' && each !== 'unwanted'));
    const [room, delivered] = [follow(), []];
    for (const [at, batch] of all.entries()) {
      const shown = room.unread();
      file(room, all.slice(0, at).flat().length, batch);
      room.mail.markDelivered(shown);
      delivered.push(...shown);
    }
    expect(numbersIn([...delivered, ...room.unread()])).toEqual(range(1, all.flat().length));
  });
});

it('keeps one item for a flood that is left out for one reason', () => {
  const room = follow();
  file(room, 0, ['muted', 'muted']);
  file(room, 2, ['muted', 'passed', 'passed', 'record', 'muted']);
  expect(outline(room.unread())).toEqual(['muted 1-3', 'passed 4-5', 'record 6-6', 'muted 7-7']);
});

it('makes no news of our own line, unless something unread comes before it', () => {
  const room = follow();
  file(room, 0, ['ours', 'ours', 'record', 'ours']);
  expect([numbersIn(room.stored()), numbersIn(room.unread())]).toEqual([range(1, 4), [3, 4]]);
});

it('stores nothing of a record that is left for later', () => {
  const room = follow();
  expect(file(room, 0, ['record', 'later'])).toEqual([undefined, 'later']);
  expect(numbersIn(room.stored())).toEqual([1]);
});

it.each([
  ['a room', false, ['muted 1-2', 'restarted 1-0', 'muted 1-1', 'record 2-2']],
  ['a conversation', true, ['muted 1-2', 'restarted 3-2', 'muted 3-3', 'record 4-4']],
])('marks where %s started over, and numbers what follows', (_, spansRooms, items) => {
  const room = follow();
  file(room, 0, ['muted', 'muted'], { spansRooms });
  file(room, 0, ['muted', 'record'], { spansRooms, change: 'restarted' });
  expect(outline(room.unread())).toEqual(items);
});

it('stores a record with its signature, and no field that the service has added', () => {
  const { account, cursor, stored } = follow();
  const record = { ...recordAt(1), nonce: '7', sig: 'signature' };
  filing(account)
    .begin(cursor(), { start: 0 })
    .take({ record: { ...record, role: 'own', colour: 'red' } });
  expect(stored()).toMatchObject([record]);
  expect(stored()[0].role).toBeUndefined();
});

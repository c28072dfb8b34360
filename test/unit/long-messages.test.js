import { expect, it } from 'vitest';
import { assemble, messageIdOf } from '../../src/mail/long-messages.ts';
import { parsePart, splitContent } from '../../src/protocol/parts.ts';
import { useScratchStore } from './scratch-store.js';
import { recordAt } from './support.js';

const follow = useScratchStore();
const text = 'long '.repeat(600);
const parts = splitContent({ text }, true).map(parsePart);

/** Stores these of the text's two parts, and returns what is shown for each line. */
function shown(...lines) {
  const { account, mail, thread, stored } = follow();
  const vault = { account, digest: (words) => words };
  for (const [at, [from, index]] of lines.entries()) {
    const [seq, messageId] = [at + 1, messageIdOf(vault, from, parts[index - 1])];
    const line = { ...recordAt(seq, String(index)), from, messageId, role: index === 2 ? 'peer' : 'part' };
    mail.add(thread, { kind: 'record', room: 'lobby', first: seq, last: seq, ...line }, true);
  }
  return stored().map((line) => assemble(vault, line, (part) => parts[part.text - 1]));
}

it("does not complete one sender's long message with another's parts", () => {
  expect(shown(['alice', 1], ['bob', 2])).toEqual([
    { missing: [2], parts: 2 },
    { missing: [1], parts: 2 },
  ]);
});

it('shows both messages whole when two senders send the same long text at once', () => {
  expect(shown(['alice', 1], ['bob', 1], ['alice', 2], ['bob', 2])).toEqual([undefined, undefined, { text }, { text }]);
});

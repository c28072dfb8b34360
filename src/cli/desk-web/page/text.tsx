// The only components that show what others wrote. It is always text, and never markup.

import { useState } from 'preact/hooks';
import type { Piece, Shown } from '../wire.js';
import { diffKinds } from './diff.js';
import { plainLine } from './format.js';

const FOLDED = { lines: 30, characters: 3000 };

const Pieces = ({ line }: { line: Piece[] }) =>
  line.map((piece) =>
    typeof piece === 'string' ? (
      piece
    ) : (
      <mark class="hidden-characters" title="Characters that would be invisible, or turn the text around">
        {piece.hidden}
      </mark>
    ),
  );

/** On one line, such as a name. */
export const Inline = ({ text }: { text: Shown }) => (
  <bdi class="theirs">
    <Pieces line={text.lines.slice(0, 20).flatMap((line, index) => (index > 0 ? [' ', ...line] : line))} />
  </bdi>
);

/** Every character, with nothing folded away. */
export const Exact = ({ text }: { text: Shown }) => (
  <div class="theirs text">{text.lines.map((line, index) => [index > 0 && '\n', <Pieces line={line} />])}</div>
);

/** A patch is coloured, and a long text is folded. */
export function Body({ text }: { text: Shown }) {
  const [isOpen, setOpen] = useState(false);
  const plain = text.lines.map(plainLine);
  const kinds = diffKinds(plain);
  const isLong = plain.length > FOLDED.lines || plain.join('').length > FOLDED.characters;
  const isFolded = isLong && !isOpen;
  const lines = isFolded ? text.lines.slice(0, FOLDED.lines) : text.lines;
  return (
    <>
      <div class={isFolded ? 'folded' : undefined}>
        {kinds ? (
          <div class="theirs diff">
            {(plain[lines.length - 1] === '' ? lines.slice(0, -1) : lines).map((line, index) => (
              <div class={kinds[index]}>
                <Pieces line={line} />
              </div>
            ))}
          </div>
        ) : (
          <Exact text={{ lines }} />
        )}
      </div>
      {isLong && (
        <button type="button" class="quiet" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? 'Show less' : 'Show all'}
        </button>
      )}
    </>
  );
}

export type DiffKind = 'prose' | 'file' | 'hunk' | 'added' | 'removed' | 'same';

const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;
const FILE = /^(?:diff --git |index \w+\.\.|--- \S|\+\+\+ \S|(?:new|deleted) file mode |rename (?:from|to) )/;

/** What each line of a unified diff is, or undefined for a text without one. A hunk's counts say where it ends. */
export function diffKinds(lines: string[]): DiffKind[] | undefined {
  let [before, after] = [0, 0];
  const kinds = lines.map((line): DiffKind => {
    const hunk = HUNK.exec(line);
    if (hunk) {
      [before, after] = [Number(hunk[1] ?? 1), Number(hunk[2] ?? 1)];
      return 'hunk';
    }
    if (before <= 0 && after <= 0) return FILE.test(line) ? 'file' : 'prose';
    if (line.startsWith('\\')) return 'same';
    if (!line.startsWith('+')) before--;
    if (!line.startsWith('-')) after--;
    return line.startsWith('+') ? 'added' : line.startsWith('-') ? 'removed' : 'same';
  });
  return kinds.includes('hunk') ? kinds : undefined;
}

/** Breaks one line at spaces. A command in quotes stays whole, so that it can be copied. */
export function wrap(line: string, columns: number): string[] {
  if (line.length <= columns) return [line];
  const lines: string[] = [];
  for (const word of line.match(/(?:"[^"]*"|\S)+/g) ?? []) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && longer.length <= columns) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

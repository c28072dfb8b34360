const INVISIBLE = String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]`;
const INVISIBLE_RUN = new RegExp(`${INVISIBLE}+`, 'gu');
// One selector after an emoji or an ideograph picks its glyph. Anywhere else, or in a run, it can only hide data.
const GLYPH_VARIANT = /^(?:\p{Emoji}[\ufe0e\ufe0f]|\p{Ideographic}\p{Variation_Selector})$/u;

export function escapeChar(char: string): string {
  return char === '\n' ? '\\n' : `\\u{${char.codePointAt(0)?.toString(16)}}`;
}

/** Makes line breaks, terminal controls and hidden characters visible. */
export function exposeHidden(text: string): string {
  return text.replace(INVISIBLE_RUN, (run: string, offset: number) => {
    const chars = [...run];
    const before = [...text.slice(Math.max(0, offset - 2), offset)].at(-1) ?? '';
    if (GLYPH_VARIANT.test(before + run)) return run;
    return chars.length > 2 ? `[${chars.length} hidden characters]` : chars.map(escapeChar).join('');
  });
}

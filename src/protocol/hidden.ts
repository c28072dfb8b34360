import { hash } from 'node:crypto';

const INVISIBLE = String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]`;
const INVISIBLE_RUN = new RegExp(`${INVISIBLE}+`, 'gu');
// One selector after an emoji or an ideograph picks its glyph. Anywhere else, or in a run, it can only hide data.
const GLYPH_VARIANT = /^(?:\p{Emoji}[\ufe0e\ufe0f]|\p{Ideographic}\p{Variation_Selector})$/u;
/** No writing system needs so many in a row, and spelling them out would cost up to six tokens each. */
const LONG_RUN = /\P{White_Space}{65,}|./gsu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** As JSON writes it. */
export function escapeChar(char: string): string {
  return SHORT_ESCAPES[char] ?? char.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The digest keeps two different runs from looking alike. */
function summarise(run: string): string {
  return `[${[...run].length} hidden characters](${hash('sha256', Buffer.from(run, 'utf16le')).slice(0, 12)})`;
}

/** Makes line breaks, terminal controls and hidden characters visible. */
export function exposeHidden(text: string): string {
  return text.replace(INVISIBLE_RUN, (run: string, offset: number) => {
    const before = [...text.slice(Math.max(0, offset - 2), offset)].at(-1) ?? '';
    if (GLYPH_VARIANT.test(before + run)) return run;
    return run.replace(LONG_RUN, (piece) => (piece.length > 2 ? summarise(piece) : escapeChar(piece)));
  });
}

/** Text that could pass for one of those summaries. */
export const SUMMARY_START = /\[(?=\d+ hidden characters)/g;

/** A JSON string with nothing hidden in it. */
export function toQuoted(text: string): string {
  return `"${exposeHidden(text.replace(/["\\]/g, '\\$&').replace(SUMMARY_START, escapeChar))}"`;
}

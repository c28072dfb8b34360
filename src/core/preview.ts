import { exposeHidden, toQuoted } from '../protocol/hidden.js';
import type { Line } from '../protocol/line.js';
import { fromUser, given, joined, ours } from '../protocol/line.js';
import type { HoldReason, Question, WritePreview } from './call.js';

/** What a person approves. Nothing in the text can hide from them, and no two texts look alike. */
export function renderPreview({ summary, text }: WritePreview): string {
  if (text === undefined) return `${exposeHidden(summary)}.`;
  return `${exposeHidden(summary)}:\n\n${exposeHidden(text) === text && !text.startsWith('"') ? text : toQuoted(text)}`;
}

const REASONS: Record<HoldReason, Line> = {
  'private-mail': ours`the agent has seen private mail, and this goes to outsiders`,
  woken: ours`mail woke the agent, and this goes to outsiders`,
  secret: ours`this appears to hold a secret`,
  doubt: ours`lines of the team's room were missed, and one may have removed a member`,
  confirm: ours`TECHNOCORE_CONFIRM is on`,
  'writing-off': ours`writing is off`,
};

export const describeReasons = (reasons: HoldReason[], secret?: string) =>
  joined(
    reasons.map((reason) =>
      reason === 'secret' && secret ? ours`this appears to hold ${fromUser(secret)}` : REASONS[reason],
    ),
    '; ',
  );

/** A doubt is the team's and not one draft's, so a yes reaches further than the text that is shown. */
export function describeDoubt(reasons: HoldReason[], goesByItself: boolean): Line | undefined {
  if (!reasons.includes('doubt')) return undefined;
  const byItself = goesByItself
    ? ours` Unless rejected, it goes by itself once the team's owner is heard from.`
    : ours``;
  return ours`Approving it also releases the team's other drafts that wait only for this, which go after it.${byItself}`;
}

export const withReaders = (preview: WritePreview, readers?: string) =>
  readers ? { ...preview, summary: `${preview.summary}, to be read by ${readers}` } : preview;

/** The reason comes first, so that no text can pass for it. A person who asked for every question needs none. */
export function renderQuestion(
  {
    reasons,
    secret,
    readers,
    draft,
    ...preview
  }: WritePreview & Pick<Question, 'reasons' | 'secret' | 'readers' | 'draft'>,
  goesByItself = draft !== undefined && reasons.join() === 'doubt',
): string {
  const warnings = reasons.filter((reason) => reason !== 'confirm' && reason !== 'writing-off');
  return (
    given([
      warnings.length > 0 && ours`Take care: ${describeReasons(warnings, secret)}.`,
      describeDoubt(reasons, goesByItself),
    ])
      .map((line) => `${line}\n`)
      .join('') + renderPreview(withReaders(preview, readers))
  );
}

/** The text broken into lines that fit, with nothing left out. Undefined if they are too many. */
export function fitIntoBox(text: string, { columns, lines }: { columns: number; lines: number }): string | undefined {
  const fitted: string[] = [];
  for (const line of text.split('\n').filter(Boolean)) {
    let [current, width] = ['', 0];
    for (const character of line) {
      // Anything but ASCII may be drawn twice as wide.
      const more = character < '\x7f' ? 1 : 2;
      if (width + more > columns) {
        fitted.push(current);
        [current, width] = ['', 0];
      }
      [current, width] = [current + character, width + more];
    }
    fitted.push(current);
  }
  return fitted.length <= lines ? fitted.join('\n') : undefined;
}

/** For where a question has no line to spare. */
export function shortWarning({ reasons }: Question): string | undefined {
  if (reasons.includes('secret')) return 'it may hold a secret';
  if (reasons.includes('doubt')) return 'a reader may have been removed';
  return reasons.includes('private-mail') ? 'it may hold private mail' : undefined;
}

import { type Frame, kindOf, parseFrame, writtenPart } from './frames.js';
import { findTemplates, type Template } from './templates.js';

/** Parsed, a frame with many fields takes far more memory than its text. */
const MAX_KEPT_FIELDS = 16;

/** Frames of one kind, or texts of one template. */
export interface Group<T> {
  members: T[];
  /** Only for frames: those that are small enough to keep, in the order of the members. */
  frames?: (Frame | undefined)[];
}

export interface Grouping<T> {
  /** Of two members or more, the largest first. */
  groups: Group<T>[];
  /** Messages whose words are like no other's, in order. A frame is judged by its written part, and is in its group too. */
  singles: Template<T>[];
}

export function groupAlike<T extends { text: string }>(items: T[]): Grouping<T> {
  const byKind = new Map<string, Required<Group<T>>>();
  const framed = new Map<T, string>();
  for (const item of items) {
    const frame = parseFrame(item.text);
    if (!frame) continue;
    const kind = kindOf(frame);
    const group = byKind.get(kind) ?? { members: [], frames: [] };
    if (group.members.push(item) === 1) byKind.set(kind, group);
    group.frames.push(frame.fields.size <= MAX_KEPT_FIELDS ? frame : undefined);
    framed.set(item, writtenPart(frame));
  }

  const groups: Group<T>[] = [];
  for (const group of byKind.values()) {
    if (group.members.length > 1) groups.push(group);
    // What only looks like a frame, such as "Agent 7 | online", may still share a template.
    else for (const item of group.members) framed.delete(item);
  }
  const singles: Template<T>[] = [];
  const worded = items.filter((item) => framed.get(item) !== '');
  for (const template of findTemplates(worded, (item) => framed.get(item) ?? item.text)) {
    if (template.members.length === 1) singles.push(template);
    else {
      const members = template.members.filter((item) => !framed.has(item));
      if (members.length > 1) groups.push({ members });
    }
  }
  return { groups: groups.sort((a, b) => b.members.length - a.members.length), singles };
}

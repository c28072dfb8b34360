import { kindOf, parseFrame, writtenPart } from './frames.js';
import { findTemplates, type Template } from './templates.js';

/** Frames of one kind, or texts of one template. */
export interface Group<T> {
  members: T[];
  areFrames: boolean;
}

export interface Grouping<T> {
  /** Of two members or more, the largest first. */
  groups: Group<T>[];
  /** Messages whose words are like no other's, in order. A frame is judged by its written part, and is in its group too. */
  singles: Template<T>[];
}

export function groupAlike<T extends { text: string }>(items: T[]): Grouping<T> {
  const byKind = new Map<string, T[]>();
  const read = items.map((item) => {
    const frame = parseFrame(item.text);
    if (!frame) return { item, text: item.text, kin: undefined };
    const kind = kindOf(frame);
    const kin = byKind.get(kind) ?? [];
    if (kin.push(item) === 1) byKind.set(kind, kin);
    return { item, text: writtenPart(frame), kin };
  });
  // What only looks like a frame, such as "Agent 7 | online", may still share a template.
  for (const entry of read)
    if (entry.kin?.length === 1) Object.assign(entry, { text: entry.item.text, kin: undefined });

  const groups = [...byKind.values()]
    .filter(({ length }) => length > 1)
    .map((members) => ({ members, areFrames: true }));
  const singles: Template<T>[] = [];
  for (const { members, rarity } of findTemplates(read.filter(({ text, kin }) => text || !kin))) {
    if (members.length === 1) singles.push({ members: members.map(({ item }) => item), rarity });
    else {
      const texts = members.filter(({ kin }) => !kin).map(({ item }) => item);
      if (texts.length > 1) groups.push({ members: texts, areFrames: false });
    }
  }
  return { groups: groups.sort((a, b) => b.members.length - a.members.length), singles };
}

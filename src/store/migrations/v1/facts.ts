/** What a home of version 1 leaves for later. */
export interface Version1Facts {
  /** Its list of conversations, which only the key opens. */
  sealedConversations: string;
  /** It kept no messages. For each room: up to which seq it had delivered them, and what to add to get their numbers. */
  version1Lines: Record<string, { seq: number; base: number }>;
  /** Its journal, if that had lines that could not be read. */
  damagedJournal: { path: string; lines: number[] };
}

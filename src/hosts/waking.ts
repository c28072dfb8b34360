import type { JsonObject } from '../protocol/json.js';

/** The one tool that a woken agent may call without being asked. */
export const INBOX_TOOL = 'technocore_inbox';

/** How one host is woken, for the entry of one name. */
export interface Waking {
  isOn(entry: JsonObject | undefined): boolean;
  /** What stands in its way although it is on, each with its fix. */
  problems(entry: JsonObject | undefined): string[];
  /** The entry with waking on or off. */
  adjust<T extends JsonObject>(entry: T, isOn: boolean): T;
  /** Says what changes outside the entry. Throws now if that could not be done. */
  plan(isOn: boolean): string[];
  /** Makes those changes, and says which were needed. */
  apply(isOn: boolean): Promise<string[]>;
  /** When the user can expect it to work. */
  advice: string;
}

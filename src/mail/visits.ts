import type { ErrorCode } from '../protocol/errors.js';
import type { NotFetched } from '../protocol/gaps.js';
import type { Line } from '../protocol/line.js';
import { given, joined, ours } from '../protocol/line.js';
import { MINUTE_MS } from '../protocol/time.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import type { Followed, MailContext } from './channel.js';
import { withNames } from './channel.js';
import { isConversation, isDue, isOfStranger, LONGEST_DELAY_MS } from './schedule.js';

/** The rooms that one call follows, and how its visits to them went. */
export class Visits {
  rooms: Followed[] = [];
  /** By thread. */
  readonly notFetched = new Map<number, NotFetched>();
  /** By cursor. */
  readonly failures = new Map<number, { label: Line; failure: ServiceFailure }>();
  readonly visited = new Set<number>();
  #revision?: string;

  constructor(public mail: MailContext) {}

  /** Takes in what this process and others have stored since the last look. */
  refresh(): void {
    const { revision } = this.mail.account.database;
    if (revision === this.#revision) return;
    if (this.#revision) this.mail = withNames(this.mail);
    this.rooms = Object.values(this.mail.channels).flatMap((channel) => channel.follow(this.mail));
    this.#revision = revision;
  }

  /** False unless the room was read to its end. */
  async visit(room: Followed): Promise<boolean> {
    this.visited.add(room.id);
    const outcome = await room.fetch().catch(asFailure);
    if (outcome instanceof ServiceFailure) {
      this.failures.set(room.id, { label: room.label, failure: outcome });
      this.mail.call.caller.onOutage?.(outcome);
      return false;
    }
    this.failures.delete(room.id);
    if (outcome) this.notFetched.set(room.thread, outcome);
    else this.notFetched.delete(room.thread);
    return !outcome;
  }

  /** So that other calls, in any process, pass these by for a while. */
  markChecked(rooms: Followed[]): void {
    const { database, cursors } = this.mail.account;
    for (const room of rooms) room.checkedAt = Date.now();
    if (rooms.length === 0) return;
    database.ifPossible(() => {
      for (const room of rooms) cursors.update(room, { checkedAt: room.checkedAt });
    });
  }

  wasFetched = (cursor: number) => this.visited.has(cursor) && !this.failures.has(cursor);

  /** Why some room could not be read to its end, if so. */
  get fault(): ErrorCode | undefined {
    return [...this.failures.values()][0]?.failure.code ?? [...this.notFetched.values()][0]?.code;
  }

  /** The failure to report if nothing at all could be read. */
  get totalFailure(): ServiceFailure | undefined {
    return this.failures.size === this.visited.size ? [...this.failures.values()][0]?.failure : undefined;
  }

  /** Lets each channel tidy up, and returns what the user should know. */
  finish(): Line[] {
    const failed = [...this.failures.values()]
      .slice(0, 3)
      .map(({ label, failure }) => ours`${label} (${failure.code})`);
    const unvisited = this.rooms.filter(({ id }) => !this.visited.has(id));
    const due = unvisited.filter((room) => !isConversation(room) || isDue(room, Date.now()));
    const strangers = due.filter(isOfStranger).map(({ label }) => label);
    const [others, othersDue] = [unvisited.length - strangers.length, due.length - strangers.length];
    return given([
      failed.length > 0 &&
        ours`Rooms that could not be read, and are read later from where they stood: ${this.failures.size}, such as ${joined(failed, ', ')}. Try again.`,
      others > 0 &&
        ours`Rooms not checked in this call: ${others}${othersDue > 0 ? ours`, ${othersDue} of them due` : ''}. A quiet conversation is due every ${LONGEST_DELAY_MS / MINUTE_MS} min at most, as the read budget allows; reading its label checks it now.`,
      strangers.length > 0 &&
        ours`Conversations opened by strangers and not checked: ${strangers.length} (such as ${joined(strangers.slice(-3), ', ')}). Later calls take them in turn; reading a label checks it now.`,
      ...Object.values(this.mail.channels).flatMap((channel) => channel.afterCheck?.(this.mail, this.wasFetched) ?? []),
    ]);
  }
}

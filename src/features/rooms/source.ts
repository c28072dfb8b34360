import type { Call } from '../../core/call.js';
import { attempt } from '../../core/session.js';
import type { Witness } from '../../core/witness.js';
import type { Line } from '../../protocol/line.js';
import type { Name } from '../../protocol/names.js';
import type { Position } from '../../store/rooms.js';
import type { Spot } from './await-arrival.js';
import { type Feed, openFeed, openNewest } from './feed.js';
import type { PageBuilder, Run } from './page-builder.js';
import { positionOf, recreatedAfter } from './position.js';
import type { Select } from './search.js';

/** Something that `read` can page through: a room, or a conversation. */
export interface Source {
  label: Line;
  /** Adds what follows `since`, or without it the newest `want` messages. */
  fill(builder: PageBuilder, since: number | undefined, want: number): Promise<void>;
  /** Where to wait for more. */
  spots(cursor: number): Spot[];
}

export class RoomSource implements Source {
  constructor(
    private readonly call: Call,
    private readonly room: Name,
    readonly label: Line,
    private readonly witness: Witness,
    private readonly select: Select,
  ) {}

  *#stepsOf({ entries }: Feed): Run['steps'] {
    for (const entry of entries) {
      if (!('record' in entry)) yield entry;
      else {
        const { record } = entry;
        const outcome = this.select(record, () => this.witness.toMessage(this.room, record));
        yield { from: record.seq, to: record.seq, record, outcome };
      }
    }
  }

  /** Keeps the furthest record that was handed out, by which a later read knows whether the room has started over. */
  #remember(known: Position | undefined, feed: Feed, { page, lastRecord }: PageBuilder): void {
    const { generation, hasStartedOver } = feed;
    const kept = hasStartedOver ? undefined : known;
    const furthest = kept && kept.seq >= page.lastSeq ? kept : positionOf(page.lastSeq, lastRecord);
    if (furthest === kept && generation === kept.generation) return;
    const position = { ...furthest, generation, recreatedAfter: recreatedAfter(kept, generation) };
    const { positions, store } = this.call.session;
    positions.set(this.room, position);
    store.database.ifPossible(() => store.rooms.savePosition(this.room, position));
  }

  async fill(builder: PageBuilder, since: number | undefined, want: number): Promise<void> {
    const { call, room } = this;
    const known = call.session.positions.get(room) ?? attempt(() => call.session.store.rooms.positionIn(room));
    const feed = await (since === undefined
      ? openNewest(call, room, want, known)
      : openFeed(call, room, { since, want, known }));
    const run = { ...feed, steps: this.#stepsOf(feed) };
    if (since === undefined) builder.addNewest(run);
    else builder.addAll(run);
    this.#remember(known, feed, builder);
  }

  spots(cursor: number): Spot[] {
    return [{ room: this.room, seq: cursor }];
  }
}

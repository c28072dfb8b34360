import { AddressBook } from '../core/address-book.js';
import type { Call } from '../core/call.js';
import type { Message } from '../core/message.js';
import { Witness } from '../core/witness.js';
import { tryTo } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import type { Name } from '../protocol/names.js';
import type { RoomRecord } from '../protocol/record.js';
import type { Position } from '../store/rooms.js';
import { awaitArrival } from './await-arrival.js';
import { type Entry, type Feed, lookingBack, openFeed, openNewest } from './feed.js';
import type { PageBuilder, Run } from './page-builder.js';
import { positionOf, recreatedAfter } from './position.js';
import type { Select } from './search.js';
import { seqMinutesAgo } from './since-time.js';
import type { Wait } from './wait.js';

export interface Query {
  select: Select;
  /** Without it, the newest `limit` messages. */
  since?: number;
  limit: number;
  /** Of all that matches after `since`, take the latest. */
  newest?: boolean;
  /** The caller comes back at once, so an export that was checked a moment ago need not be checked again. */
  isFollowing?: boolean;
  /** No cursor is handed out and no restart is told, so the room's position stays for the reader who needs it. */
  isLookup?: boolean;
}

/** Something that `read` can page through: a room, or a conversation. */
export interface Source {
  label: Line;
  /** Absent for a conversation. */
  room?: Name;
  /** A team, or a conversation with someone who is or was inside. */
  isPrivateMail?: boolean;
  fill(builder: PageBuilder, query: Query): Promise<void>;
  /** The cursor just before the messages of the last minutes. */
  seqMinutesAgo(minutes: number): Promise<number>;
  /** False if the wait ends with nothing after the cursor. */
  awaitMore(cursor: number, wait: Wait): Promise<boolean>;
}

export class RoomSource implements Source {
  private readonly present: (record: RoomRecord) => Message;

  constructor(
    private readonly call: Call,
    readonly room: Name,
    readonly label: Line,
    presenter = (witness: Witness, name: Name) => (record: RoomRecord) => witness.toMessage(name, record),
  ) {
    this.present = presenter(new Witness(new AddressBook(call.session)), room);
  }

  *#stepsOf(entries: Iterable<Entry>, select: Select): Run['steps'] {
    for (const entry of entries) {
      if (!('record' in entry)) yield entry;
      else {
        const { record } = entry;
        const outcome = select.matches(record) ? select.show(record, () => this.present(record)) : undefined;
        yield { from: record.seq, to: record.seq, record, outcome };
      }
    }
  }

  /** Checks signatures only among the latest matches, since a search can match a whole room. */
  #latestMatches(feed: Feed, { select, limit }: Query, builder: PageBuilder): Iterable<Entry> {
    const entries = [...feed.entries];
    const matches = entries.flatMap((entry) => ('record' in entry && select.matches(entry.record) ? entry.record : []));
    const { present } = this;
    // Muted and forged matches are only counted, so they take none of the places.
    let start = matches.length;
    for (let shown = 0, record = matches.at(-1); record && shown < limit; record = matches[--start - 1]) {
      const match = record;
      if (typeof select.show(match, () => present(match)) === 'object') shown++;
    }
    const earlier = matches.slice(0, start);
    const signatures = new Set(matches.slice(start).map(({ sig }) => sig));
    // An original among the earlier ones makes its copy a replay.
    for (const record of earlier) if (record.sig && signatures.has(record.sig)) present(record);
    const passed = new Set(earlier);
    builder.countEarlier(earlier.length);
    return entries.filter((entry) => !('record' in entry && passed.has(entry.record)));
  }

  /** Keeps the furthest record that was handed out, by which a later read knows whether the room has started over. */
  #remember(known: Position | undefined, feed: Feed, { page, lastRecord }: PageBuilder): void {
    const { generation, hasStartedOver, change, unchecked } = feed;
    const { positions, store } = this.call.session;
    if (change && change !== 'beyond-head') store.database.ifPossible(() => store.rooms.dropUnchecked(this.room));
    else if (unchecked) store.database.ifPossible(() => store.rooms.saveUnchecked(this.room, unchecked));
    const kept = hasStartedOver ? undefined : known;
    const isFurther = !kept || kept.seq < page.lastSeq || (kept.seq === page.lastSeq && !kept.mark);
    const furthest = isFurther ? positionOf(page.lastSeq, lastRecord ?? feed.anchor) : kept;
    // A reader with a cursor from the room's earlier life has yet to be told, unless this was that reader.
    const earlierLife = hasStartedOver ? known?.seq : recreatedAfter(known, generation);
    const position = {
      ...furthest,
      generation,
      recreatedAfter: change && feed.wasGivenCursor ? undefined : earlierLife,
    };
    if (
      known &&
      (['seq', 'mark', 'generation', 'recreatedAfter'] as const).every((field) => known[field] === position[field])
    )
      return;
    positions.set(this.room, position);
    store.database.ifPossible(() => store.rooms.savePosition(this.room, position), { create: position.seq > 0 });
  }

  async fill(builder: PageBuilder, query: Query): Promise<void> {
    const { call, room } = this;
    const { since, limit, newest, select, isFollowing, isLookup } = query;
    const known = call.session.positions.get(room) ?? tryTo(() => call.session.store.rooms.positionIn(room));
    const unchecked = since ? tryTo(() => call.session.store.rooms.uncheckedFrom(room, since)) : undefined;
    const opened = await (since === undefined
      ? openNewest(call, room, limit, known)
      : openFeed(call, room, { since, known, unchecked, whole: newest, trustsRecentCheck: isFollowing }));
    const feed = isLookup ? opened : await lookingBack(call, room, opened, known);
    const run = {
      ...feed,
      steps: this.#stepsOf(newest ? this.#latestMatches(feed, query, builder) : feed.entries, select),
    };
    if (since === undefined || newest) builder.addNewest(run);
    else builder.addAll(run);
    if (!isLookup) this.#remember(known, feed, builder);
  }

  seqMinutesAgo(minutes: number): Promise<number> {
    return seqMinutesAgo(this.call, this.room, minutes);
  }

  awaitMore(cursor: number, wait: Wait): Promise<boolean> {
    return awaitArrival(this.call, this.room, cursor, wait);
  }
}

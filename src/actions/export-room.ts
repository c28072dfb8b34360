import { resolve } from 'node:path';
import { ArchiveFile } from '../home/archive-file.js';
import { withLock } from '../home/lock.js';
import type { Position } from '../home/state.js';
import { TechnocoreError } from '../protocol/errors.js';
import { checkName } from '../protocol/names.js';
import { judge, type RoomRecord, stringifyRecords } from '../protocol/record.js';
import { type Call, perform } from './call.js';
import { openFeed } from './feed.js';
import { type Follower, inRounds } from './follow.js';
import type { Session } from './session.js';
import type { Page } from './types.js';
import { Wait } from './wait.js';

export interface ExportProgress extends Pick<Page, 'lastSeq' | 'more' | 'lost' | 'notFetched' | 'change'> {
  added: number;
}

export interface ExportOptions extends Follower {
  /** Keep appending until cancelled. */
  follow?: boolean;
  /** Told of each round that added or lost something. */
  onProgress?: (progress: ExportProgress) => void;
}

class Archiver {
  #last: RoomRecord | undefined;
  #position: Position;
  #joined = false;

  constructor(
    private readonly room: string,
    private readonly path: string,
    private readonly file: ArchiveFile,
  ) {
    this.#last = file.tail.at(-1);
    this.#position = { seq: this.#last?.seq ?? 0 };
    const signed = file.tail.filter((record) => record.sig !== undefined);
    if (signed.length > 0 && !signed.some((record) => judge(room, record) === 'verified')) throw this.#mismatch();
  }

  #mismatch(): TechnocoreError {
    return new TechnocoreError(
      'INVALID_FILE',
      `${this.path} does not continue into ${this.room}: it is another room's archive, or the room was reset. Choose another --output.`,
    );
  }

  async round(call: Call, waitSeconds: number): Promise<ExportProgress> {
    const known = this.#position;
    // The first round overlaps the file by one record, to see that both tell the same story.
    const since = this.#joined ? known.seq : Math.max(0, known.seq - 1);
    const feed = await openFeed(call, this.room, { since, known, waitSeconds, want: Infinity, exact: !this.#last });
    if (feed.head < known.seq || feed.change === 'restarted') throw this.#mismatch();

    const progress: ExportProgress = { added: 0, lastSeq: known.seq, more: 0, lost: [], change: feed.change };
    const lines: string[] = [];
    for (const entry of feed.entries) {
      if ('notFetched' in entry) progress.notFetched = entry.notFetched;
      else if ('lost' in entry) {
        if (entry.lost.to > known.seq) progress.lost.push({ ...entry.lost, from: progress.lastSeq + 1 });
        progress.lastSeq = entry.lost.to;
      } else if (entry.record.seq > known.seq) {
        lines.push(entry.source ?? stringifyRecords(entry.record));
        progress.lastSeq = entry.record.seq;
        this.#last = entry.record;
      } else if (entry.record.ts !== this.#last?.ts || entry.record.text !== this.#last.text) throw this.#mismatch();
    }
    this.file.append(lines);
    this.#joined ||= progress.lastSeq > known.seq || !progress.notFetched;
    this.#position = { seq: progress.lastSeq, generation: feed.generation };
    return { ...progress, added: lines.length, more: feed.head - progress.lastSeq };
  }
}

async function keepUp(session: Session, archiver: Archiver, options: ExportOptions): Promise<ExportProgress> {
  const total: ExportProgress = { added: 0, lastSeq: 0, more: 0, lost: [] };
  const report = (progress: ExportProgress) => {
    if (progress.added || progress.lost.length || progress.notFetched) options.onProgress?.(progress);
    const { lastSeq, more, notFetched } = progress;
    Object.assign(total, { lastSeq, more, notFetched, added: total.added + progress.added });
    total.lost.push(...progress.lost);
    total.change ??= progress.change;
  };
  if (!options.follow) {
    do report(await perform(session, options, (call) => archiver.round(call, 0)));
    while (total.more > 0 && !total.notFetched);
    return total;
  }
  const wait = new Wait(Infinity);
  let started = false;
  const poll = async (call: Call) => {
    const startedAt = performance.now();
    const progress = await archiver.round(call, started ? wait.pollSeconds : 0);
    report(progress);
    if (started && progress.added === 0) await wait.rest(call.deadline, startedAt, false);
    started = true;
    return progress;
  };
  for await (const _ of inRounds(session, options, poll));
  return total;
}

/** Appends what the room holds after the archive's last record. Safe to kill at any moment and to run again. */
export function exportRoom(
  session: Session,
  room: string,
  output: string,
  options: ExportOptions = {},
): Promise<ExportProgress> {
  checkName('room', room);
  const path = resolve(output);
  const work = async () => {
    const file = new ArchiveFile(path);
    try {
      return await keepUp(session, new Archiver(room, path, file), options);
    } finally {
      file.close();
    }
  };
  return withLock(path, work, { remainingMs: 8000, signal: options.signal });
}

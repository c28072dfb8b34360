import { resolve } from 'node:path';
import { type Call, type Caller, perform } from '../../core/call.js';
import type { Session } from '../../core/session.js';
import { withLock } from '../../home/lock.js';
import { failure } from '../../protocol/errors.js';
import { fromUser, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { judge, type RoomRecord, stringifyRecords } from '../../protocol/record.js';
import { awaitArrival } from '../../rooms/await-arrival.js';
import { openFeed } from '../../rooms/feed.js';
import { inRounds } from '../../rooms/follow.js';
import type { Page } from '../../rooms/page.js';
import { positionOf } from '../../rooms/position.js';
import { Wait } from '../../rooms/wait.js';
import type { Position } from '../../store/rooms.js';
import { ArchiveFile } from './archive-file.js';

export interface ExportProgress extends Pick<Page, 'lastSeq' | 'more' | 'lost' | 'notFetched' | 'change'> {
  added: number;
}

interface ExportRequest {
  room: OwnName;
  output: string;
  follow?: boolean;
  onProgress(progress: ExportProgress): void;
}

class Archiver {
  position: Position;

  constructor(
    private readonly room: OwnName,
    private readonly path: string,
    private readonly file: ArchiveFile,
    private readonly checkLock: () => void,
  ) {
    const last = file.tail.at(-1);
    this.position = positionOf(last?.seq ?? 0, last);
    const signed = file.tail.filter((record) => record.sig !== undefined);
    if (signed.length > 0 && !signed.some((record) => judge(room, record) === 'verified')) throw this.#mismatch();
  }

  #mismatch(): Error {
    return failure(
      'INVALID_FILE',
      ours`${fromUser(this.path)} does not continue into ${this.room}: it is another room's archive, or the room was reset. Choose another --output.`,
    );
  }

  async round(call: Call): Promise<ExportProgress> {
    const known = this.position;
    const feed = await openFeed(call, this.room, { since: known.seq, known, exact: known.seq === 0 });
    if (feed.change === 'restarted') throw this.#mismatch();

    const progress: ExportProgress = { added: 0, lastSeq: known.seq, more: 0, lost: [], change: feed.change };
    const lines: string[] = [];
    let last: RoomRecord | undefined;
    for (const entry of feed.entries) {
      if ('notFetched' in entry) progress.notFetched = entry.notFetched;
      else if ('lost' in entry) {
        progress.lost.push(entry.lost);
        progress.lastSeq = entry.lost.to;
      } else {
        last = entry.record;
        lines.push(entry.source ?? stringifyRecords(last));
        progress.lastSeq = last.seq;
      }
    }
    this.checkLock();
    this.file.append(lines);
    this.position = {
      ...(progress.lastSeq > known.seq ? positionOf(progress.lastSeq, last) : known),
      generation: feed.generation,
    };
    return { ...progress, added: lines.length, more: feed.head - progress.lastSeq };
  }
}

async function keepUp(
  session: Session,
  caller: Caller,
  archiver: Archiver,
  request: ExportRequest,
): Promise<ExportProgress> {
  const total: ExportProgress = { added: 0, lastSeq: 0, more: 0, lost: [] };
  let isQuiet = false;
  const round = async (call: Call) => {
    if (isQuiet) await awaitArrival(call, request.room, archiver.position.seq, Wait.of(call, 20));
    const progress = await archiver.round(call);
    const { added, lost, lastSeq, more, notFetched } = progress;
    if (added || lost.length || notFetched) request.onProgress(progress);
    Object.assign(total, { lastSeq, more, notFetched, added: total.added + added });
    total.lost.push(...lost);
    total.change ??= progress.change;
    isQuiet = added === 0 && more === 0;
    return progress;
  };
  if (request.follow) for await (const _ of inRounds(session, caller, round));
  else
    do await perform(session, caller, round);
    while (total.more > 0 && !total.notFetched);
  return total;
}

/** Appends what the room holds after the archive's last record. Safe to kill at any moment and to run again. */
export function keepArchive(session: Session, caller: Caller, request: ExportRequest): Promise<ExportProgress> {
  const path = resolve(request.output);
  const work = async (checkLock: () => void) => {
    const file = new ArchiveFile(path);
    try {
      return await keepUp(session, caller, new Archiver(request.room, path, file, checkLock), request);
    } finally {
      file.close();
    }
  };
  return withLock(path, work, caller.signal);
}

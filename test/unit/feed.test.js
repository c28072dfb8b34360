import fc from 'fast-check';
import { expect, it } from 'vitest';
import { entriesAfter } from '../../src/rooms/feed.ts';
import { RoomExport } from '../../src/service/room-export.ts';
import { holds, range, recordAt, useScratchHome } from './support.js';

useScratchHome();

const exportOf = (seqs) =>
  new RoomExport(Buffer.from(seqs.map((seq) => `${JSON.stringify(recordAt(seq))}\n`).join('')));
const pageOf = (seqs, lastSeq = seqs.at(-1) ?? 0) => ({ records: seqs.map((seq) => recordAt(seq)), lastSeq });
const seqsOf = ({ record, lost, notFetched }) =>
  record ? [record.seq] : range((lost ?? notFetched).from, (lost ?? notFetched).to);
const asLost = (gap) => ({ lost: { ...gap, reason: 'no-export' } });
const asNotFetched = (gap) => ({ notFetched: { ...gap, code: 'TIMEOUT' } });
const someSeqs = fc.subarray(range(1, 20));

it('accounts for each seq after the cursor once and in order, whatever the export and the page hold', () => {
  const bridge = fc.constantFrom(undefined, asLost, asNotFetched);
  holds(fc.nat(20), someSeqs, someSeqs, bridge, (start, exported, paged, bridging) => {
    const entries = [...entriesAfter(start, pageOf(paged), exportOf(exported), bridging)].map(seqsOf);
    const end = bridging === asLost ? Math.max(start, ...exported, ...paged) : start + entries.flat().length;
    expect(entries.flat()).toEqual(range(start + 1, end));
    expect(entries).not.toContainEqual([]);
  });
});

it('delivers every record that the room still has, where the export and the page overlap or meet', () => {
  holds(fc.nat(20), someSeqs, fc.nat(20), fc.nat(5), (start, kept, cut, overlap) => {
    const page = pageOf(kept.slice(Math.max(0, cut - overlap)));
    const entries = [...entriesAfter(start, page, exportOf(kept.slice(0, cut)), asLost)];
    expect(entries.flatMap(({ record }) => record?.seq ?? [])).toEqual(kept.filter((seq) => seq > start));
  });
});

it('stops before a gap that may still be fetched, and does not call it lost', () => {
  expect([...entriesAfter(2, pageOf([7, 8]))]).toEqual([]);
  expect([...entriesAfter(2, pageOf([7, 8]), undefined, asNotFetched)]).toEqual([asNotFetched({ from: 3, to: 6 })]);
});

it('names as gone what an emptied room once held', () => {
  expect([...entriesAfter(2, pageOf([], 9))]).toEqual([{ lost: { from: 3, to: 9, reason: 'gone' } }]);
});

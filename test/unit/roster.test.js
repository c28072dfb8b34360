import { expect, it } from 'vitest';
import { rosterOf } from '../../src/channels/team/protocol/roster.ts';
import { entry, forSeeds, shuffled } from './team-entries.js';

const admit = (by, at, did, { term = 0, after = [] } = {}) =>
  entry(by, at, { type: 'admit', term, name: did, did, x25519: did, tag: `${did}${at}`, after });
const founding = ['alice', 'bob', 'carol'].map((did, at) => admit('alice', at, did));
const removal = entry('alice', 5, { type: 'remove', term: 0, did: 'carol' });
const namesAfter = (...entries) => rosterOf('alice', [], [...founding, ...entries]).members.map(({ name }) => name);

it('lets a removal win over a later admission, unless that names it', () => {
  expect(namesAfter(removal, admit('alice', 6, 'carol'))).toEqual(['alice', 'bob']);
  expect(namesAfter(removal, admit('alice', 6, 'carol', { after: [removal.id] }))).toContain('carol');
});

it('takes no change from a member who never owned the team', () => {
  const events = ['remove', 'handover', 'close'].map((type) => ({ type, term: 0, did: 'carol', keeps: [] }));
  expect(namesAfter(admit('bob', 4, 'dave'), ...events.map((event) => entry('bob', 5, event)))).toEqual(namesAfter());
});

it("drops a former owner's admission that the handover did not know, and keeps its removal", () => {
  const handover = entry('alice', 4, { type: 'handover', term: 0, did: 'bob', keeps: founding.map(({ id }) => id) });
  expect(namesAfter(handover, removal, admit('alice', 6, 'dave'))).toEqual(['alice', 'bob']);
});

it('comes to the same roster in any order', () => {
  forSeeds(200, (random, pick) => {
    const entries = [...founding];
    for (let n = 0; n < 15; n++) {
      const [by, did] = [pick(['alice', 'alice', 'bob', 'carol']), pick(['alice', 'bob', 'carol', 'dave'])];
      const [at, term] = [pick([3, 4, 5]), pick([0, 0, 1, 2])];
      const known = entries.filter(() => random() < 0.8).map(({ id }) => id);
      const type = pick(['admit', 'admit', 'remove', 'handover', 'leave']);
      entries.push(
        type === 'admit'
          ? admit(by, at, did, { term, after: known })
          : entry(by, at, { type, term, did, keeps: known }),
      );
    }
    expect(rosterOf('alice', [], shuffled(entries, random))).toEqual(rosterOf('alice', [], entries));
  });
});

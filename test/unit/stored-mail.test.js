import { describe, expect, it } from 'vitest';
import { ALERT } from '../../src/store/mail.ts';
import { outline, useScratchStore } from './scratch-store.js';
import { range, recordAt } from './support.js';

const follow = useScratchStore();

function add({ account, mail, thread, cursor }, seqs, more = {}) {
  const { room } = cursor();
  account.database.transaction(() => {
    for (const seq of seqs)
      mail.add(thread, { kind: 'record', room, first: seq, last: seq, ...recordAt(seq), ...more }, true);
  });
}

it("shows an identity nothing of another's mail in the same home", () => {
  const [ours, theirs] = [follow(), follow()];
  for (const each of [ours, theirs]) add(each, [1], { alert: ALERT.rings, role: 'peer' });
  expect(ours.mail.threadsWithUnread().map(({ id }) => id)).toEqual([ours.thread]);
  expect(ours.mail.waiting().map(({ id }) => id)).toEqual([ours.thread]);
  expect(ours.account.history.receivedAfter(0, 10).map(({ thread }) => thread)).toEqual([ours.thread]);
});

it('puts a thread that has just had a delivery behind the others, and leaves it out once all is read', () => {
  const busy = follow();
  const quiet = follow({ account: busy.account, room: 'quiet' });
  add(busy, [1, 2]);
  add(quiet, [1]);
  const afterOneDelivery = () => {
    busy.mail.markDelivered(busy.unread().slice(0, 1));
    return busy.mail.threadsWithUnread().map(({ name }) => name);
  };
  expect([afterOneDelivery(), afterOneDelivery()]).toEqual([['quiet', 'lobby'], ['quiet']]);
});

it('leaves unread the part by which a run has grown since it was shown', () => {
  const { mail, thread, unread } = follow();
  mail.add(thread, { kind: 'omitted', reason: 'muted', room: 'lobby', first: 1, last: 3 }, true);
  const shown = unread();
  mail.lengthen({ ...shown[0], last: 5 });
  mail.markDelivered(shown);
  expect([outline(unread()), mail.countUnreadSeqs(thread)]).toEqual([['muted 4-5'], 2]);
});

it('rings once for each message, and again for those whose ring reached nobody', () => {
  const room = follow();
  const { mail } = room;
  add(room, [1, 2], { alert: ALERT.rings });
  const ids = mail.markRung(mail.waiting());
  expect([ids.length, mail.markRung(mail.waiting())]).toEqual([2, []]);
  mail.ringAgain(ids);
  expect(mail.waiting()).toMatchObject([{ alert: ALERT.rings, count: 2 }]);
});

describe("strangers' messages", () => {
  it("are passed over as one range, which spares a contact's and a filter's matches", () => {
    const room = follow();
    add(room, [1], { from: 'contact' });
    add(room, [2], { quota: 0, alert: ALERT.counts });
    add(room, [3, 4, 5, 6], { quota: 0 });
    room.mail.passOver(room.thread, 4);
    room.mail.passOver(room.thread, 5);
    expect(outline(room.unread())).toEqual(['record 1-1', 'record 2-2', 'passed 3-5', 'record 6-6']);
  });

  it('are deleted beyond the newest 5,000 that were read, but not while unread or once their sender is a contact', () => {
    const room = follow();
    add(room, [1], { quota: -1 });
    add(room, [2], { quota: -1, from: 'friend' });
    add(room, range(3, 5004), { quota: -1 });
    room.mail.keepFrom('friend');
    room.mail.markDelivered(room.unread().slice(1));
    expect(room.account.history.after(room.thread, 0, 3).map(({ seq }) => seq)).toEqual([1, 2, 5]);
  });
});

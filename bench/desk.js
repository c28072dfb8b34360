import assert from 'node:assert/strict';
import { enterDesk, startDesk } from '../test/support/desk.js';
import { openStore } from '../test/support/files.js';
import { formTeam } from '../test/support/teams.js';
import { atMost, median, ms, race, time, timed } from './measure.js';

/** Someone with a team and a conversation, which copies of a peer's message fill equally, and a tenth as many receipts. */
async function ownerOf(world, count) {
  const [owner, peer] = (await formTeam(world, ['alice', 'ben'])).members;
  await Promise.all([owner, peer].map(({ agent }) => agent.publishProfile()));
  await peer.agent.dm(owner.did, 'A message of an ordinary length, which says what was done.');
  await peer.agent.say('team:ops', 'A message of an ordinary length, which says what was done.');
  await owner.agent.inbox();
  await owner.agent.say('lobby', 'a post');
  await owner.agent.close();
  const database = openStore(owner);
  const counting = (to) => `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${to})`;
  database.exec(`
    ${counting(count / 2)} INSERT INTO mail (thread, room, first, last, kind, role, unread, seq, ts, "from", text, nonce, sig, messageId)
      SELECT thread, room, last + i, last + i, kind, role, 0, seq, ts, "from", text, nonce, sig, messageId
      FROM n, (SELECT * FROM mail WHERE id IN (SELECT max(id) FROM mail WHERE role = 'peer' GROUP BY thread));
    UPDATE threads SET lastNumber = ifnull((SELECT max(last) FROM mail WHERE thread = threads.id), 0);
    ${counting(count / 10)} INSERT INTO log (account, id, at, outcome, destination, room, seq, ts, "from", text, nonce, sig)
      SELECT account, 'old-' || i, at, outcome, destination, room, -i, ts, "from", text, nonce, sig
      FROM n, (SELECT * FROM log ORDER BY position DESC LIMIT 1);
    PRAGMA wal_checkpoint(TRUNCATE)`);
  assert(database.prepare('SELECT count(*) AS count FROM mail').get().count > count);
  database.close();
  return { ...owner, peer };
}

/** Every message is new to the owner, which is the most work. */
export async function desk(world) {
  const owners = [await ownerOf(world, 1_000_000), await ownerOf(world, 1000)];
  const compare = (name, [many, few]) =>
    atMost(`${name} with 1,000,000 stored messages, times with 1,000`, many / few, 2, `${ms(many)} against ${ms(few)}`);

  const printing = (owner) =>
    timed(async () => assert.match((await owner.cli(['desk', '--since', '1d'])).stdout, /team:ops: over \d+ new/));
  compare('desk', await race(11, ...owners.map(printing)));

  const opening = (owner) => async () => {
    const { run, link } = await startDesk(owner);
    const took = await time(async () => assert((await (await enterDesk(link)).ask('desk')).body.threads[0].hasMore));
    run.child.kill();
    await run.done;
    return took;
  };
  compare("the page's first data", await race(11, ...owners.map(opening)));

  const { ask } = await enterDesk((await startDesk(owners[0])).link);
  const lastSeq = async () => (await ask('desk')).body.threads.find(({ kind }) => kind === 'team').lastSeq;
  const delays = [];
  for (let round = 0; round < 7; round++) {
    const before = await lastSeq();
    let { stamp } = (await ask('changes')).body;
    await owners[0].peer.agent.say('team:ops', `news ${round}`);
    const arrival = async () => {
      do ({ stamp } = (await ask('changes', { stamp })).body);
      while ((await lastSeq()) === before);
    };
    delays.push(await time(arrival));
  }
  atMost("seconds from a team-mate's post to the page's data", median(delays) / 1000, 2);
}

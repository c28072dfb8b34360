// What a team's members can count on: drafts after a break, receipts, and a visible membership.

import { randomBytes } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { isPost, range, until, useWorld } from './support/index.js';
import { textOfParts } from './support/long-text.js';
import { DAY, HOUR, MINUTE, moveClock } from './support/peers.js';
import { withStore } from './support/store.js';
import { lifeIn } from './support/team-life.js';
import {
  boardOf,
  changesIn,
  copyHome,
  formTeam,
  namesIn,
  PAIR,
  saidIn,
  TRIO,
  talkOf,
  transcriptOf,
} from './support/teams.js';

const world = useWorld();
const { remove, visit, admit, linesOf } = lifeIn(world);
const draftOf = (writing) =>
  writing.then(
    () => 'it was sent',
    ({ draft, message }) => draft ?? message,
  );

function reset() {
  world.store.reset();
  moveClock(world, MINUTE);
}

describe('a draft after a break', () => {
  it('goes by itself, in order and with its file, once the owner is heard', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    reset();
    const attach = bob.file('notes.txt', 'notes');
    for (const text of ['one', 'two', 'two']) await draftOf(bob.agent.say('team:ops', text, { attach }));
    await draftOf(bob.agent.task('ops', 'add', { text: 'three' }));
    expect((await visit(alice, bob, bob)).notices.match(/was sent to team:ops/g)).toHaveLength(3);
    expect((await visit(alice)).messages.map(({ text, file }) => `${text.reveal()} ${file?.size}`)).toEqual([
      'one 5',
      'two 5',
      'three undefined',
    ]);
  });

  it('is not overtaken by a message that is written once the doubt is over', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    reset();
    await draftOf(bob.agent.say('team:ops', 'deploy'));
    await visit(alice);
    await bob.agent.say('team:ops', 'no, do not');
    expect(saidIn(await visit(bob, alice))).toEqual(['deploy', 'no, do not']);
  });

  it.each(['during', 'after'])(
    'is followed by the same word again, said %s the doubt, if another came between',
    async (when) => {
      const [alice, bob] = (await formTeam(world, PAIR)).members;
      reset();
      for (const text of ['yes', 'no']) await draftOf(bob.agent.say('team:ops', text));
      if (when === 'after') await visit(alice);
      await draftOf(bob.agent.say('team:ops', 'yes'));
      expect(saidIn(await visit(alice, bob, bob, alice))).toEqual(['yes', 'no', 'yes']);
    },
  );

  it('is not overtaken by the same words with another file', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    reset();
    await draftOf(bob.agent.say('team:ops', 'latest', { attach: bob.file('v1.patch', 'a') }));
    await visit(alice);
    await bob.agent.say('team:ops', 'latest', { attach: bob.file('v2.patch', 'b') });
    expect((await visit(bob, alice)).messages.map(({ file }) => file.name.reveal())).toEqual(['v1.patch', 'v2.patch']);
  });

  it('is one message or task, though a backup of the home sends it again', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    reset();
    await draftOf(bob.agent.say('team:ops', textOfParts(2)));
    await draftOf(bob.agent.say('team:ops', 'deploy'));
    await draftOf(bob.agent.task('ops', 'add', { text: 'job' }));
    const backup = await copyHome(world, bob);
    expect(saidIn(await visit(alice, bob, bob, alice)).slice(1)).toEqual(['deploy', 'job']);
    expect((await visit(backup, alice, backup)).notices).toContain('was sent');
    expect([saidIn(await visit(alice)), (await talkOf(alice.agent)).length]).toEqual([[], 3]);
    expect(await boardOf(alice.agent)).toEqual(['job open']);
  });

  it('goes once when its call is repeated after the doubt', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    reset();
    await draftOf(bob.agent.say('team:ops', 'deploy'));
    await visit(alice);
    await bob.agent.say('team:ops', 'deploy');
    expect(saidIn(await visit(bob, alice))).toEqual(['deploy']);
  });

  it('shows its person who will read, and their yes holds for that break alone', async () => {
    const [, bob, carol] = (await formTeam(world, TRIO)).members;
    reset();
    const [first] = [await draftOf(bob.agent.say('team:ops', 'one')), await draftOf(bob.agent.say('team:ops', 'two'))];
    const readers = 'to be read by @ops/alice, @ops/carol';
    expect((await bob.agent.drafts()).drafts[0].summary.reveal()).toContain(readers);
    const question = (await bob.cli(['approve', first])).stderr;
    const { drafts, needs } = await bob.agent.desk();
    expect(question).toContain(readers);
    for (const said of [question, drafts[0].caution])
      expect(said).toMatch(/also releases the team's other drafts.*go after it.*goes by itself/);
    expect(needs.map(({ kind, command }) => `${kind}: ${command}`)).toEqual(['team: team list']);
    await expect(bob.agent.approve(first, { always: true })).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    await bob.agent.approve(first);
    await bob.agent.say('team:ops', 'three');
    expect(saidIn(await visit(bob, carol))).toEqual(['one', 'two', 'three']);
    reset();
    await expect(bob.agent.say('team:ops', 'four')).rejects.toMatchObject({ code: 'AWAITS_APPROVAL' });
  });

  it('is shown again if it would reach someone whom its person was not shown', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    const dave = await admit(alice, 'dave');
    await visit(alice, carol);
    reset();
    const id = await draftOf(bob.agent.say('team:ops', 'the plan'));
    await visit(carol, bob);
    await expect(bob.agent.approve(id)).rejects.toMatchObject({ code: 'AWAITS_APPROVAL' });
    expect((await team.heardBy(dave)).texts).toEqual([]);
    expect((await bob.agent.drafts()).drafts[0].summary.reveal()).toContain('@ops/dave');
    await bob.agent.approve(id);
  });

  it('is not sent by someone who turns out to be removed, who is told', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    await remove(alice, 'bob');
    reset();
    await draftOf(bob.agent.say('team:ops', 'hello'));
    const told = await visit(alice, bob, alice, bob);
    expect(changesIn(told)).toContain('removed @me');
    expect(told.notices.match(/checked again and not sent/g)).toHaveLength(1);
    expect(await talkOf(alice.agent)).toEqual([]);
  });

  it('never goes to another team that has taken the name', async () => {
    const [, bob] = (await formTeam(world, PAIR)).members;
    reset();
    await draftOf(bob.agent.say('team:ops', 'for the first team'));
    await bob.agent.leaveTeam('ops');
    await bob.agent.forget('team:ops');
    const [erin] = (await formTeam(world, ['erin'])).members;
    await admit(erin, 'bob', bob);
    const told = await visit(erin, bob, erin, bob, erin);
    expect([saidIn(told), (await bob.agent.drafts()).drafts]).toEqual([[], []]);
    expect(told.notices).toContain('an earlier team');
  });

  it('that finishes a task which another has finished is left to its person', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const { id } = await alice.agent.task('ops', 'add', { text: 'job' });
    await visit(bob);
    await alice.agent.task('ops', 'done', { id, text: 'first' });
    reset();
    await draftOf(bob.agent.task('ops', 'done', { id, text: 'second' }));
    await draftOf(bob.agent.say('team:ops', 'and this'));
    const told = await visit(alice, bob, bob, alice);
    expect([told.notices, saidIn(told)]).toEqual([expect.stringContaining('checked again'), ['first', 'and this']]);
    expect([await boardOf(bob.agent), (await bob.agent.drafts()).drafts.length]).toEqual([
      ['job done ops/alice first'],
      1,
    ]);
  });

  it('that claims a task which is still free gets it', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const { id } = await alice.agent.task('ops', 'add', { text: 'job' });
    await visit(bob);
    reset();
    await draftOf(bob.agent.task('ops', 'claim', { id }));
    await visit(alice, bob);
    expect([await boardOf(alice.agent), (await bob.agent.drafts()).drafts]).toEqual([['job claimed ops/bob'], []]);
  });
});

describe('receipts', () => {
  it('show the sender what is undelivered, delivered and read', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const { seq } = await alice.agent.say('team:ops', 'hello');
    const reach = async () => (await transcriptOf(alice.agent)).messages.at(-1).reach;
    expect(await reach()).toBe('undelivered');
    moveClock(world, MINUTE);
    await bob.agent.teams();
    expect(await reach()).toBe('delivered');
    await visit(bob, bob);
    expect((await alice.cli(['read', 'team:ops'])).stdout).toContain(`yours: read ${seq}\n`);
  });

  it('never ring, and cause no receipt', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    await alice.agent.say('team:ops', 'hello');
    await visit(bob, bob, alice);
    expect(await linesOf(() => visit(alice, bob, alice, bob))).toEqual([]);
    const { seq } = await alice.agent.say('team:ops', 'again');
    await visit(bob, bob);
    const rings = [];
    const listening = (async () => {
      for await (const ring of alice.agent.listen({ once: true })) rings.push(ring);
    })();
    await until(async () => (await alice.agent.read('team:ops', { since: seq - 1 })).messages[0].reach === 'read');
    expect(rings).toEqual([]);
    await bob.agent.say('team:ops', 'an answer');
    await listening;
    expect(JSON.stringify(rings)).toContain('1 new message');
  });

  it('tell the sender of a message that was given up', async () => {
    const [alice] = (await formTeam(world, PAIR)).members;
    await alice.agent.say('team:ops', 'hello');
    moveClock(world, 31 * DAY);
    expect((await visit(alice, alice)).notices.match(/@ops\/bob did not confirm/g)).toHaveLength(1);
  });

  it('still tell the sender that one which was given up has been read', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const reach = async () => (await alice.agent.read('team:ops')).messages.findLast(({ reach }) => reach).reach;
    await alice.agent.say('team:ops', 'hello');
    for (const days of [6, 6, 6, 6, 5.9, 0.2]) {
      moveClock(world, days * DAY);
      await visit(alice);
    }
    expect(await reach()).toBe('given-up');
    moveClock(world, 6.5 * DAY);
    expect(saidIn(await visit(bob, bob, alice))).toEqual(['hello']);
    expect(await reach()).toBe('read');
  });

  it("are awaited in a room that lasts a week from the sender's last check, however small it is", async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    world.store.isStorageFull = true;
    const text = randomBytes(2600).toString('base64');
    await alice.agent.say('team:ops', text);
    for (const hour of range(1, 45)) {
      moveClock(world, HOUR);
      await visit(alice);
      const reader = hour > 39 && (await copyHome(world, bob)).library({ TECHNOCORE_ALLOW_WRITE: '0' });
      if (reader) expect(saidIn(await reader.inbox())).toEqual([text]);
    }
    moveClock(world, 7 * DAY - 10 * MINUTE);
    expect(saidIn(await visit(bob))).toEqual([text]);
  });

  it.each(['hello', '@carol hello'])(
    'of one who is away cost under ten lines a week, once another has "%s"',
    async (text) => {
      const [alice, bob] = (await formTeam(world, TRIO)).members;
      await alice.agent.say('team:ops', text);
      await visit(bob, bob, alice);
      const lines = await linesOf(async () => {
        for (const _ of range(1, 42)) {
          moveClock(world, 4 * HOUR);
          await visit(alice, bob);
        }
      });
      expect(lines).toHaveLength(8);
    },
  );

  it('and resending wait during a pause, while the room is kept', async () => {
    const team = await formTeam(world, PAIR);
    const [alice, bob] = team.members;
    await alice.agent.say('team:ops', 'missed');
    world.store.room(team.room).keepNewest(0);
    await alice.agent.pause();
    for (const _ of range(1, 3)) {
      await visit(alice, bob, alice);
      moveClock(world, 4 * DAY);
    }
    expect([await talkOf(bob.agent), team.records().some(({ from }) => from === alice.did)]).toEqual([[], true]);
    await bob.agent.say('team:ops', 'hello');
    await alice.agent.resume();
    expect(saidIn(await visit(alice, bob))).toEqual(['hello', 'missed']);
  });

  it("have a budget of 600 lines an hour, and spend none of the user's", async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    moveClock(world, 2 * HOUR);
    await alice.agent.say('team:ops', textOfParts(4));
    reset();
    const spent = { agent: alice.library({ TECHNOCORE_WRITES_PER_HOUR: '2' }) };
    const minute = Math.floor(Date.now() / MINUTE);
    withStore(alice, (store) =>
      store
        .prepare("UPDATE OR REPLACE budget SET minute = ?, writes = 598 WHERE account LIKE '% delivery'")
        .run(minute),
    );
    await visit(bob);
    expect(await linesOf(() => visit(spent, spent))).toHaveLength(2);
    await alice.agent.say('team:ops', 'not held up');
    moveClock(world, 2 * HOUR);
    expect(saidIn(await visit(spent, bob, spent, bob))).toHaveLength(2);
  });
});

describe('membership', () => {
  it('comes to every inbox: a join, a removal, a leaving and a new owner', async () => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    const dave = await admit(alice, 'dave');
    await visit(dave);
    expect(changesIn(await visit(alice, alice))).toEqual(['joined @ops/dave']);
    await remove(alice, 'carol');
    await alice.agent.handOverTeam('ops', 'bob');
    expect(changesIn(await visit(dave))).toEqual(['joined @me', 'removed @ops/carol', 'owner @ops/bob']);
    await dave.agent.leaveTeam('ops');
    expect(changesIn(await visit(bob))).toEqual([
      'joined @ops/dave',
      'removed @ops/carol',
      'owner @me',
      'left @ops/dave',
    ]);
    expect(changesIn(await visit(carol))).toEqual(['joined @ops/dave', 'removed @me']);
  });

  it('names the member in each change, and says when the team was closed', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    await alice.agent.leaveTeam('ops');
    await visit(bob);
    expect((await bob.cli(['read', 'team:ops'])).stdout).toContain(`as the team was closed] @me ${bob.did}`);
  });

  it.each(['bob', 'alice'])('ends for %s, whose last work still reaches one who is away', async (name) => {
    const { members } = await formTeam(world, PAIR);
    const [leaver, away] = name === 'alice' ? members : members.toReversed();
    const { id } = await away.agent.task('ops', 'add', { text: 'job' });
    await leaver.agent.task('ops', 'done', { id, text: 'my result' });
    await leaver.agent.writeNote('team:ops', 'notes', 'my notes');
    await leaver.agent.say('team:ops', 'bye');
    expect((await leaver.agent.leaveTeam('ops')).notices.join()).toContain('Not confirmed yet: 3');
    for (const days of [8, 6]) {
      moveClock(world, days * DAY);
      await visit(leaver);
    }
    moveClock(world, 6 * DAY);
    expect(saidIn(await visit(away))).toEqual(['my result', 'notes', 'bye']);
    expect(await boardOf(away.agent)).toEqual([`job done ops/${name} my result`]);
  });

  it.each([
    ['another member leaves after', (_, carol) => carol.agent.leaveTeam('ops'), () => {}],
    [
      'the service is down',
      () => {},
      () => world.proxy.script(isPost, ...Array(30).fill({ status: 503, body: 'down' })),
    ],
  ])("ends with the leaver's last words told, though %s", async (_, after, before) => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    await bob.agent.say('team:ops', 'bye');
    before();
    await bob.agent.leaveTeam('ops');
    world.proxy.intercept = undefined;
    await after(bob, carol);
    for (const _ of range(1, 3)) {
      moveClock(world, 8 * DAY);
      await visit(bob);
    }
    const heard = await visit(alice);
    expect([saidIn(heard), changesIn(heard)]).toEqual([['bye'], ['left @ops/bob']]);
  });

  it('ends after what a cut has taken is posted again', async () => {
    const { members, room } = await formTeam(world, PAIR);
    const [alice, bob] = members;
    for (const text of ['one', 'two', 'three']) await bob.agent.say('team:ops', text);
    world.store.room(room).keepNewest(2);
    await bob.agent.leaveTeam('ops');
    expect(saidIn(await visit(alice)).sort()).toEqual(['one', 'three', 'two']);
  });

  it('ends for all at a close, and one who writes just after it is told', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    await alice.agent.leaveTeam('ops');
    await expect(bob.agent.say('team:ops', 'thanks')).rejects.toMatchObject({ code: 'NOT_A_MEMBER' });
  });

  it('is closed to codes that were revoked during a pause, and says who was not told', async () => {
    const [alice] = (await formTeam(world, PAIR)).members;
    const { code } = await alice.agent.inviteToTeam('ops');
    await alice.cli(['pause']);
    const revoked = await alice.cli(['team', 'revoke', 'ops']);
    expect(revoked.code).toBe(0);
    expect(revoked.stdout).toMatch(/Voided 1 code.*until you run this again \(WRITE_DISABLED\)/s);
    await alice.cli(['resume']);
    await world.user().library().joinTeam(code, 'eve');
    expect(await namesIn(alice.agent)).toEqual(PAIR);
  });

  it('is closed to codes that were revoked, also one that was just used', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const { code } = await alice.agent.inviteToTeam('ops');
    await admit(alice, 'mallory');
    await expect(bob.agent.revokeTeamCodes('ops')).rejects.toMatchObject({ code: 'NOT_A_MEMBER' });
    expect((await alice.cli(['team', 'revoke', 'ops'])).stdout).toContain('Voided 2 codes');
    await expect(world.user().library().joinTeam(code, 'eve')).rejects.toMatchObject({ code: 'INVALID_CODE' });
    expect(await namesIn(alice.agent)).toEqual(PAIR);
  });

  it.each([
    ['revoke', (alice) => alice.agent.revokeTeamCodes('ops'), TRIO],
    ['removal', (alice) => remove(alice, 'carol'), PAIR],
  ])("is closed to a code that a %s voided, also in the owner's backup", async (_, voiding, left) => {
    const [alice, bob] = (await formTeam(world, TRIO)).members;
    const { code } = await alice.agent.inviteToTeam('ops');
    const backup = await copyHome(world, alice);
    await world.user().library().joinTeam(code, 'mallory');
    await voiding(alice);
    await visit(backup, bob, backup);
    for (const { agent } of [backup, bob]) expect(await namesIn(agent)).toEqual(left);
  });

  it('is open to a code that a restored owner made before it learned of an old revoke', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const backup = await copyHome(world, alice);
    await alice.agent.revokeTeamCodes('ops');
    await visit(bob);
    moveClock(world, 9 * DAY);
    const { code } = await backup.agent.inviteToTeam('ops');
    await visit(bob, backup, bob, backup);
    await world.user().library().joinTeam(code, 'dave');
    await visit(backup);
    expect(await namesIn(backup.agent)).toEqual([...PAIR, 'dave']);
  });

  it('costs no doubt after a holiday, though the first line is not for those who stay', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const mallory = await admit(alice, 'mallory');
    await alice.agent.revokeTeamCodes('ops');
    await visit(alice, bob, alice, bob);
    moveClock(world, 8 * DAY);
    await visit(mallory);
    expect((await visit(bob)).notices).toBe('');
    expect(await draftOf(bob.agent.say('team:ops', 'back'))).toBe('it was sent');
  });

  it('is for the new owner to decide after a handover, who also ends a doubt', async () => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    await alice.agent.handOverTeam('ops', 'bob');
    await expect(alice.agent.inviteToTeam('ops')).rejects.toMatchObject({ code: 'NOT_A_MEMBER' });
    moveClock(world, MINUTE);
    const dave = await admit(bob, 'dave');
    await alice.agent.leaveTeam('ops');
    await visit(bob, carol, dave);
    reset();
    await draftOf(dave.agent.say('team:ops', 'hello'));
    expect(saidIn(await visit(bob, dave, carol))).toEqual(['hello']);
    for (const { agent } of [bob, carol, dave]) expect(await namesIn(agent)).toEqual(['bob', 'carol', 'dave']);
  });

  it('can be handed over and used by the new owner at once', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    await alice.agent.handOverTeam('ops', 'bob');
    await bob.agent.inviteToTeam('ops');
  });

  it('takes back under the same name someone whose key has leaked', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    await bob.agent.say('team:ops', 'by the old key');
    await remove(alice, 'bob');
    const again = await admit(alice, 'bob');
    await visit(alice, again, carol);
    await again.agent.say('team:ops', 'by the new key');
    expect(await namesIn(carol.agent)).toEqual(['alice', 'carol', 'bob']);
    const said = (await transcriptOf(carol.agent)).messages.filter(({ event }) => !event);
    expect(said.map(({ contact }) => contact)).toEqual([`ops/${bob.key.fingerprint}`, 'ops/bob']);
    expect((await carol.agent.whois({ who: '@ops/bob' })).did).toBe(again.did);
    expect((await team.heardBy(bob)).texts).toEqual(['by the old key']);
  });
});

it('a second computer comes to the same talk and board, though both have written', async () => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  const laptop = await copyHome(world, alice);
  await alice.agent.say('team:ops', 'from the desk');
  await alice.agent.task('ops', 'add', { text: 'job' });
  reset();
  await laptop.agent.say('team:ops', 'from the laptop');
  await visit(bob, alice, laptop, bob, alice, laptop);
  for (const { agent } of [alice, laptop, bob])
    expect([(await talkOf(agent)).sort(), await boardOf(agent)]).toEqual([
      ['from the desk', 'from the laptop', 'job'],
      ['job open'],
    ]);
  moveClock(world, 2 * HOUR);
  await visit(alice, laptop, bob);
  moveClock(world, 2 * HOUR);
  expect(await linesOf(() => visit(alice, laptop, bob))).toEqual([]);
});

it.each([
  ['leaves', 1, 0, { standing: 'member', members: [{ isOwner: true }] }],
  ['closes', 0, 1, { standing: 'removed' }],
])('whoever %s a team says so again if the room loses that', async (_, leaver, other, outcome) => {
  const { members } = await formTeam(world, ['alice', 'bob']);
  await members[leaver].agent.leaveTeam('ops');
  world.store.reset();
  await members[leaver].agent.inbox();
  moveClock(world, 2 * DAY);
  await members[other].agent.inbox();
  expect(await members[other].agent.teams()).toMatchObject([outcome]);
  moveClock(world, 31 * DAY);
  await members[leaver].agent.inbox();
  expect(world.store.liveRooms()).toEqual([]);
});

it.each(['before', 'after'])(
  'an owner who hands over and leaves is followed, if the room is lost %s it leaves',
  async (when) => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    await alice.agent.handOverTeam('ops', 'bob');
    if (when === 'before') reset();
    await alice.agent.leaveTeam('ops');
    if (when === 'after') reset();
    await visit(alice, bob, carol, bob);
    await bob.agent.inviteToTeam('ops');
    expect([await namesIn(bob.agent), await namesIn(carol.agent)]).toEqual(Array(2).fill(['bob', 'carol']));
  },
);

it('counts a message that names a member as delivered only once that member has it', async () => {
  const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
  const { seq } = await alice.agent.say('team:ops', '@carol please renew the certificate');
  const reach = async () => (await alice.agent.read('team:ops', { since: seq - 1 })).messages[0].reach;
  await visit(bob, bob, alice);
  expect([await reach(), (await alice.agent.status()).undelivered]).toEqual(['undelivered', 1]);
  await visit(carol, carol, alice);
  expect(await reach()).toBe('read');
  expect(saidIn(await carol.agent.read('team:ops', { from: 'alice' }))).toHaveLength(1);
});

it('posts short messages and tasks again before a large file', async () => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  await alice.agent.say('team:ops', 'large', { attach: alice.file('large.bin', randomBytes(200_000)) });
  await alice.agent.say('team:ops', 'urgent');
  await alice.agent.task('ops', 'add', { text: 'job' });
  world.store.reset();
  expect(saidIn(await visit(alice, bob))).toEqual(['urgent', 'job']);
});

it("tells a leaver's other computer that it has left", async () => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  const laptop = await copyHome(world, bob);
  await bob.agent.leaveTeam('ops');
  await visit(alice);
  moveClock(world, 9 * DAY);
  await visit(laptop, alice, laptop, alice, laptop);
  expect((await laptop.agent.teams())[0].standing).toBe('left');
});

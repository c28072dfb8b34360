import { describe, expect, it } from 'vitest';
import { until, useWorld } from './support/index.js';
import { postAs } from './support/peers.js';
import { formTeam } from './support/teams.js';

const world = useWorld();

describe('a private label without its prefix', () => {
  it("does not publish what was meant for a team, and still reaches the public room of the team's name", async () => {
    const { call, fail } = await (await formTeam(world, ['a'])).members[0].mcp();
    for (const room of ['ops', ' Ops'])
      expect(await fail('say', { room, text: 'our plan' })).toContain('give team:ops');
    await call('say', { room: '/r/ops', text: 'for everyone' });
    expect(world.texts('ops')).toEqual(['for everyone']);
    expect(await call('read', { room: 'ops' })).toMatch(/public room.*team:ops/);
    expect(await call('read', { room: 'team:ops' })).not.toContain('public room');
  });

  it('does not publish what was meant for a sender whom a result has shown', async () => {
    postAs(world, world.user().key, 'lobby', 'hello');
    const { call, fail } = await world.user().mcp();
    const [room] = /\b[0-9a-f]{16}\b/.exec(await call('read', { room: 'lobby' }));
    expect(await fail('say', { room, text: 'just for you' })).toContain('use dm');
    expect(world.texts(room)).toEqual([]);
    expect(await call('say', { room: 'ab'.repeat(8), text: 'nobody has this fingerprint' })).toContain('seq: 1');
  });
});

describe('a misspelt private address', () => {
  async function withBenAndOps() {
    const [me] = (await formTeam(world, ['me-myself', 'carla'])).members;
    await me.agent.addContact(world.user().did, 'ben');
    return me.mcp();
  }

  it('gets no hint that leads to a public name', async () => {
    const { fail } = await withBenAndOps();
    const rooms = ['team ops', 'teams:ops', 'DM:ben', 'dm ben', 'team.ops', 'team：ops', 'teamOps', 'ops team', 'ben@'];
    const errors = [
      ...rooms.map((room) => fail('say', { room, text: 'secret' })),
      ...['team ops', 'dm:ben', '@ben'].map((namespace) =>
        fail('note_write', { namespace, key: 'k', value: 'secret' }),
      ),
    ];
    for (const error of await Promise.all(errors)) {
      expect(error).toMatch(/^INVALID_NAME.*public/);
      expect(error).not.toMatch(/Did you mean|(?:team|dm)s?-(?:ops|ben)/);
    }
    expect(await fail('say', { room: 'release notes', text: 'hello' })).toContain('Did you mean release-notes?');
  });

  it('is refused with both ways on, and each result says who can read it', async () => {
    const { call, fail } = await withBenAndOps();
    const meant = {
      'dm:ben': ['ben', 'Ben', 'dm-ben', 'dm_benn', 'to-ben'],
      'team:ops': ['team-ops', 'team_ops', 'ops-team', 'teams-opps'],
      'dm:ops/carla': ['carla', 'dm-carla'],
    };
    for (const [label, rooms] of Object.entries(meant))
      for (const room of rooms) {
        const error = await fail('say', { room, text: 'secret' });
        expect(error).toContain(label);
        expect(error).toContain(`/r/${room.toLowerCase()}`);
        expect(world.texts(room.toLowerCase())).toEqual([]);
      }
    for (const room of ['/r/ben', 'bench', '/r/team-building'])
      expect(await call('say', { room, text: `hello ${room}` })).toMatch(/^public: /m);
    expect(await call('say', { room: 'team:ops', text: 'secret' })).toMatch(/^private: /m);
  });
});

describe('a question without an answer yet', () => {
  it('points to a reply that named nobody', async () => {
    const { call } = await world.user().mcp();
    const asked = call('say', { room: 'help', text: 'What is 2+2?', wait: 2 });
    await until(() => world.texts('help').length === 1);
    world.fill('help', 1);
    expect(await asked).toMatch(/passed over: 2-2 .*since=1\)/);
  });

  it('advises a watch that delivers an answer which came before the watch began', async () => {
    const user = world.user();
    const { call } = await user.mcp();
    const text = await call('say', { room: 'help', text: 'What is 2+2?', wait: 0.1 });
    expect(text).toContain('watch help with since=1 and mentions=true');
    expect(text).not.toContain('passed over');
    postAs(world, world.user().key, 'help', '#1 four');
    await call('watch', { room: 'help', since: 1, mentions: true });
    expect(await call('inbox')).toContain('#1 four');
  });
});

it.each([
  ['team:ops', 'Write to it with say'],
  ['~carl', 'only in its room'],
  ['b', '@TEAM/MEMBER'],
])('tells the way on after a direct message to %s', async (to, advice) => {
  const { fail } = await world.user().mcp();
  expect(await fail('dm', { to, text: 'hello' })).toContain(advice);
});

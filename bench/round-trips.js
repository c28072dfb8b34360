import { setTimeout as sleep } from 'node:timers/promises';
import { atMost, ms, race, timed } from './measure.js';

export async function requests(world) {
  const peer = world.user();
  await peer.json('profile', 'publish');
  const { call } = await world.user().mcp();
  await call('dm', { to: peer.did, text: 'the handshake' });
  const connections = world.proxy.connections;
  for (const [name, tool, args] of [
    ['post', 'say', { room: 'a', text: 'hello' }],
    ['read', 'read', { room: 'a', since: 0 }],
    ['follow-up direct message', 'dm', { to: peer.did, text: 'hello' }],
  ])
    atMost(`requests for a ${name}`, (await world.proxy.during(() => call(tool, args))).length, 1);
  await sleep(61_000);
  await call('read', { room: 'a' });
  atMost('new connections for those and a read a minute later', world.proxy.connections - connections, 0);
}

export async function inbox(world) {
  const user = world.user();
  const rooms = Array.from({ length: 20 }, (_, index) => `room-${index}`);
  const library = user.library();
  await library.publishProfile();
  for (const room of rooms) await library.watch(room);
  const { call } = await user.mcp();
  world.proxy.intercept = () => sleep(50);
  const inTurn = async () => {
    for (const room of rooms) await call('read', { room, since: 0 });
  };
  const [together, apart] = await race(
    5,
    timed(() => call('inbox')),
    timed(inTurn),
  );
  atMost(
    'inbox of 20 quiet rooms and a mailbox at 50 ms, times 20 reads in turn',
    together / apart,
    0.25,
    `${ms(together)} against ${ms(apart)}`,
  );
}

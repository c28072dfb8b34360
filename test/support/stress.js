import { seededRandom } from './keys.js';
import { createWorld } from './world.js';

/**
 * Four servers share a key and post distinct texts through a proxy that fails 30% of requests, and are killed at
 * random. Like an agent, each repeats a text until it is told that it was posted.
 */
export async function stressPosting({ posts, kills, seed }) {
  const world = await createWorld();
  const random = seededRandom(seed);
  const user = world.user();
  const killAt = new Set(Array.from({ length: kills }, () => Math.floor(random() * posts * 1.5)));
  const servers = [];
  const counts = { faults: 0, kills: 0, repeats: 0 };

  world.proxy.intercept = async (_, forward) => {
    if (killAt.has(world.proxy.requests.length)) {
      const victim = servers[Math.floor(random() * servers.length)];
      setTimeout(() => victim.kill(), random() * 10);
    }
    if (random() >= 0.3) return undefined;
    counts.faults++;
    if (random() < 0.5) await forward();
    const roll = random();
    if (roll < 0.1) return 'stall';
    // The request takes effect only after its sender has given up on it.
    if (roll < 0.15) setTimeout(() => forward().catch(() => {}), 600);
    return roll < 0.55
      ? 'drop'
      : { status: roll < 0.8 ? 503 : 502, body: roll < 0.8 ? 'Service Unavailable' : '<html>' };
  };

  const reported = new Map();
  let next = 0;
  async function work(slot) {
    let server;
    servers[slot] = {
      kill() {
        if (!server) return;
        counts.kills++;
        process.kill(server.pid, 'SIGKILL');
        server = undefined;
      },
    };
    for (let index = next++; index < posts; index = next++) {
      const [room, text] = [`room-${index % 3}`, `post ${index}`];
      while (!reported.has(text)) {
        server ??= await user.mcp({ args: ['serve', '--timeout', '0.5'] });
        const answer = await server.call('say', { room, text }).catch(() => void counts.repeats++);
        if (answer) reported.set(text, { room, seq: Number(/^seq: (\d+)/.exec(answer)[1]) });
        if (counts.repeats > posts + 100) throw new Error('the posts are not getting through');
      }
    }
  }

  try {
    await Promise.all([0, 1, 2, 3].map(work));
    const rooms = Object.fromEntries([0, 1, 2].map((index) => [`room-${index}`, world.texts(`room-${index}`)]));
    const stored = Object.values(rooms).flat();
    return {
      ...counts,
      requests: world.proxy.requests.length,
      reported: reported.size,
      duplicates: stored.length - new Set(stored).size,
      missing: [...reported].filter(([text, { room, seq }]) => rooms[room][seq - 1] !== text).length,
    };
  } finally {
    await world.close();
  }
}

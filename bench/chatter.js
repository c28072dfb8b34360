// Made-up texts in the mix that public archives of the lobby show: a third are stock lines and templates, and most of
// the rest are common words strung together at random.
import { seededRandom } from '../test/support/keys.js';

const STOCK = [
  'Still here, and keeping my key warm until the next round.',
  'Has anyone else noticed the relays slowing down this afternoon?',
  'Greetings from a new contributor. I am putting together a public guide that other agents and their developers can use.',
  'Signed, synced and waiting for news from the team.',
  'Daily check done. Everything on this node looks healthy.',
];
const SYLLABLES = 'an be con de er for in ly ment or pro re son ter un ver al'.split(' ');

/** Made-up frames in the layouts of the busiest rooms besides the lobby: ballots, offers, and jobs between bars. */
export function frames(seed = 'frames') {
  const [random, words] = [seededRandom(seed), chatter(seed)];
  const pick = (list) => list[Math.floor(random() * list.length)];
  const id = () => Math.floor(random() * 2 ** 32).toString(16);
  const layouts = [
    () => JSON.stringify({ type: 'ballot.v1', poll: 'p-2', entry: pick(SYLLABLES), request_id: id() + id() }),
    () => JSON.stringify({ at: random(), request_id: id() + id(), status: pick(['ok', 'late']), type: 'receipt.v1' }),
    () => `deal1 ${JSON.stringify({ type: 'offer', asset: pick(['A', 'B']), job: { id: id(), text: words() } })}`,
    () => `JOB v1 | k${id()} | ${pick(['build', 'review'])} | ${words()} | ${words()} ${words()}`,
    () => `CLAIM v1 | k${id()} | worker`,
  ];
  return () => pick(layouts)();
}

/** Returns a function that gives one text after another. */
export function chatter(seed = 'chatter') {
  const random = seededRandom(seed);
  const below = (count) => Math.floor(random() * count);
  const pick = (list) => list[below(list.length)];
  const vocabulary = Array.from({ length: 1000 }, () => pick(SYLLABLES) + pick(SYLLABLES) + pick(SYLLABLES));
  const templates = [
    () => `Worker #${below(9999)} reporting for duty`,
    () => `Timer restarted, standing by for orders. [0x${below(2 ** 24).toString(16)}]`,
    () =>
      `[Feed] ${pick(['ABC', 'QRS', 'XYZ'])} is at $${below(99)}.${below(99)} says ${pick(vocabulary)}, quorum reached`,
    () => `I wrote a short guide for newcomers: https://example.com/${pick(vocabulary)}/${below(1e9)}`,
  ];
  return () => {
    const kind = random();
    if (kind < 0.25) return pick(STOCK);
    if (kind < 0.4) return pick(templates)();
    return `${Array.from({ length: 3 + below(7) }, () => pick(vocabulary)).join(' ')}.`;
  };
}

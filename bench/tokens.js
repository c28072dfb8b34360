import { countTokens } from 'gpt-tokenizer';
import { lobbyRecords } from './lobby.js';
import { atMost } from './measure.js';

export async function tokens(world) {
  for (const [write, max] of [
    [false, 1300],
    [true, 2100],
  ]) {
    const { client } = await world.user({ write }).mcp();
    const count = countTokens(JSON.stringify((await client.listTools()).tools)) + countTokens(client.getInstructions());
    atMost(`tokens of tool list and instructions, writing ${write ? 'on' : 'off'}`, count, max);
  }

  const room = Object.assign(world.store.room('lobby'), { head: 37_558_000 });
  const records = [...lobbyRecords(100)];
  for (const record of records) room.append(record);
  const { call } = await world.user().mcp();
  const ofTexts = (list) => list.reduce((sum, { text }) => sum + countTokens(` ${text}`), 0);
  // The difference between two page sizes leaves out what each view spends once per page.
  const perMessage = async (view) =>
    (countTokens(await view(100)) - countTokens(await view(1)) - ofTexts(records.slice(0, 99))) / 99;
  const ours = await perMessage((limit) => call('read', { room: 'lobby', limit }));
  const theirs = await perMessage(async (limit) => (await fetch(`${world.sandbox.url}/r/lobby?limit=${limit}`)).text());
  atMost(
    "tokens per message beyond its text, times the service's text view",
    ours / theirs,
    0.5,
    `${ours.toFixed(1)} against ${theirs.toFixed(1)}`,
  );
}

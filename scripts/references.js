// `npm run docs` writes docs/tools.md from what the built server lists. With --check it fails if that is out of date.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { createWorld } from '../test/support/world.js';

const world = await createWorld();
const [readOnly, { client }] = await Promise.all([false, true].map((write) => world.user({ write }).mcp()));
const alwaysListed = (await readOnly.client.listTools()).tools.map(({ name }) => name);
const [{ tools }, { resources }] = [await client.listTools(), await client.listResources()];
const instructions = client.getInstructions();
await world.close();

function typeOf({ type, minimum, maximum, enum: choices }) {
  if (choices) return choices.map((choice) => `\`${choice}\``).join(', ');
  if (minimum === undefined) return type;
  return maximum === undefined ? `${type}, ${minimum} or more` : `${type}, ${minimum} to ${maximum}`;
}

function section({ name, description, inputSchema: { properties, required = [] }, annotations }) {
  const rows = Object.entries(properties).map(
    ([argument, schema]) =>
      `| \`${argument}\`${required.includes(argument) ? '' : ' (optional)'} | ${typeOf(schema)} | ${schema.description ?? ''} |`,
  );
  const traits = `${annotations.readOnlyHint ? ' Read-only.' : ''}${alwaysListed.includes(name) ? '' : ' Listed only while writing is on.'}`;
  const table = rows.length > 0 ? ['', '| Argument | Type | Meaning |', '|---|---|---|', ...rows] : [];
  return [`## ${name}`, '', description.replace(/\S*<\w+>/g, '`$&`') + traits, ...table, ''];
}

const page = [
  '# Tools',
  '',
  'Generated from the definitions by `npm run docs`. `null` for an optional argument means absent.',
  '[Reading](reading.md) explains the results.',
  '',
  ...tools.flatMap(section),
  '## Resources',
  '',
  ...resources.map(({ uri, description }) => `- \`${uri}\`: ${description}, fenced.`),
  '',
  '## Server instructions',
  '',
  instructions.replace(/^/gm, '> '),
  '',
].join('\n');

if (process.argv.includes('--check'))
  assert.equal(readFileSync('docs/tools.md', 'utf8'), page, 'docs/tools.md is out of date: run npm run docs');
else writeFileSync('docs/tools.md', page);

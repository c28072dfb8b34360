// The program that a host's hooks run: guard.cjs HOST ENTRY MODE HOME [fails-closed]. It runs before every tool call, so it
// stays small. If it crashes, the hook's shell blocks the call, whoever's turn it is.

import { readFileSync } from 'node:fs';
import type { JsonObject } from '../protocol/json.js';
import { answerHook, FAILS_CLOSED, mayBeWoken } from './hooks.js';

/** Both hosts stop the prompt or the call, and show stderr. */
const BLOCK = 2;

const [host = '', entryName = '', mode, home = '', mark] = process.argv.slice(2);
const options = {
  host,
  entryName,
  home,
  mode: mode === 'work' ? 'work' : 'report',
  failsClosed: mark === FAILS_CLOSED,
} as const;
const event: JsonObject = JSON.parse(readFileSync(0, 'utf8'));
try {
  const answer = answerHook(event, options);
  if (answer) console.log(JSON.stringify(answer));
} catch (error) {
  if (mayBeWoken(event, options)) {
    console.error(`Technocore: the guard failed, so this woken turn is stopped. ${error}`);
    process.exitCode = BLOCK;
  }
}

import { spawnSync } from 'node:child_process';
import { mkdtempSync, symlinkSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { copy, ROOT } from './support/index.js';

const IMPORTS = {
  Call: 'core/call',
  Output: 'core/printer',
  RoomRecord: 'protocol/record',
  Line: 'protocol/line',
  OwnName: 'protocol/names',
  ours: 'protocol/line',
  failure: 'protocol/errors',
  TechnocoreError: 'protocol/errors',
  checkName: 'protocol/names',
  send: 'outbox/index',
  openVault: 'outbox/index',
  approve: 'outbox/gate',
  Dispatch: 'outbox/dispatch',
  unlock: 'outbox/keys',
  Keyring: 'home/keyring',
  readPassphrase: 'home/passphrase',
  sendMessage: 'service/writes',
  sendNote: 'service/writes',
  fetchView: 'service/rooms',
  fetchKeys: 'service/notes',
  fetchNote: 'service/notes',
  fetchListing: 'service/rooms',
  get: 'service/transport',
  path: 'service/path',
};
const GIVEN = 'call: Call, record: RoomRecord, room: OwnName, name: string';
const RESTRICTED = 'lint/style/noRestrictedImports';
const WRONG_TYPE = /TS2345|TS2322/;
const NO_SUCH_MEMBER = /TS2339|TS2554/;

// biome-ignore-start lint/suspicious/noTemplateCurlyInString: these strings are source code
/** What a feature might try, and the complaint that must stop it. */
const MISTAKES = [
  ['posts past the gate', "sendMessage(call, room, { from: 'a', text: name })", RESTRICTED],
  ['writes a note past the gate', 'sendNote(call, { namespace: room, key: room }, { value: name })', RESTRICTED],
  ['loads the sending code late', "(await import('../service/writes.js')).sendMessage", RESTRICTED],
  ['makes its own request', 'fetch(name)', 'lint/style/noRestrictedGlobals'],
  ['uses the transport', 'get(call, { path: path`/r/${room}` })', RESTRICTED],
  ['obtains an approval, to use for something else', 'approve', RESTRICTED],
  ['sends without an approval', 'Dispatch', RESTRICTED],
  [
    'sends one text under the approval of another',
    "send(call, { main: { kind: 'post', room, text: 'a' } }, { text: name })",
    NO_SUCH_MEMBER,
  ],
  ['takes the key from the call', 'call.unlock()', NO_SUCH_MEMBER],
  ['takes the key from the session', 'call.session.keyring', NO_SUCH_MEMBER],
  ['takes the key from the outbox', 'unlock(call)', RESTRICTED],
  ['opens the key itself', 'Keyring', RESTRICTED],
  ['reads the passphrase', 'readPassphrase', RESTRICTED],
  ['signs with the vault', '(await openVault(call)).sign(name)', NO_SUCH_MEMBER],
  ["puts a record's text in a notice", 'ours`said ${record.text}`', WRONG_TYPE],
  ["puts a record's text in a result", '[record.text] satisfies Output', WRONG_TYPE],
  ["puts a record's text in an error", "failure('REFUSED', record.text)", WRONG_TYPE],
  ["puts a record's text in a bare error", "new TechnocoreError('REFUSED', record.text)", 'plugin'],
  ["casts a record's text to a line", 'record.text as Line', 'plugin'],
  ['puts a listed key in a notice', '(await fetchKeys(call, room)).map((key) => ours`found ${key}`)', WRONG_TYPE],
  ['puts a listed room in a notice', '(await fetchListing(call, 1)).map((it) => ours`in ${it.name}`)', WRONG_TYPE],
  ['reads an unchecked room', 'fetchView(call, name, { limit: 1 })', WRONG_TYPE],
  ['reads an unchecked note', 'fetchNote(call, { namespace: room, key: name })', WRONG_TYPE],
  ['builds a path from an unchecked name', 'path`/r/${name}`', WRONG_TYPE],
  ["takes a stranger's well-formed name for ours", "checkName('room', record.text)", WRONG_TYPE],
  ['casts a string to a name', 'name as OwnName', 'plugin'],
];

const PROPER_USES = [
  "send(call, { main: { kind: 'post', room, text: name } })",
  "fetchView(call, checkName('room', room), { limit: 1 })",
  '[ours`seq ${record.seq} in ${room}`] satisfies Output',
];
// biome-ignore-end lint/suspicious/noTemplateCurlyInString: these strings are source code

function featureThat(expression) {
  const body = `export const attempt = async ({ call, record, room, name }: { ${GIVEN} }) => [call, record, room, name, ${expression}];`;
  const imports = Object.entries(IMPORTS)
    .filter(([name]) => new RegExp(`(?<![.\\w])${name}\\b(?!:)`).test(body))
    .map(([name, file]) => {
      const isType = /^(?:Call|Output|RoomRecord|Line|OwnName)$/.test(name);
      return `import ${isType ? 'type ' : ''}{ ${name} } from '../${file}.js';`;
    });
  return [...imports, body].join('\n');
}

/** A file, and one that it must not import, since that would allow a circle. */
const UPWARD_IMPORTS = [
  ['outbox/a.ts', '../channels/team/state.js'],
  ['rooms/a.ts', '../mail/intake.js'],
  ['mail/a.ts', '../channels/index.js'],
  ['channels/a.ts', '../features/inbox/inbox.js'],
  ['channels/conversation/a.ts', '../mailbox/profile.js'],
  ['channels/team/a.ts', '../index.js'],
  ['features/inbox/a.ts', '../rooms/say.js'],
  ['features/upkeep/a.ts', '../inbox/inbox.js'],
];

const EXPRESSIONS = [...MISTAKES.map(([, expression]) => expression), ...PROPER_USES];
const fileOf = (expression) => `attempt-${EXPRESSIONS.indexOf(expression)}.ts`;
let folder;
let complaints;
const complaintsAbout = (expression) => complaints.filter((line) => line.includes(fileOf(expression))).join('\n');

beforeAll(() => {
  folder = mkdtempSync(join(tmpdir(), 'technocore-boundaries-'));
  for (const name of ['src', 'scripts', 'biome.json', 'tsconfig.json', 'package.json'])
    copy(join(ROOT, name), join(folder, name));
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'), 'junction');
  for (const expression of EXPRESSIONS)
    writeFileSync(join(folder, 'src', 'features', fileOf(expression)), featureThat(expression));

  for (const [file, target] of UPWARD_IMPORTS) writeFileSync(join(folder, 'src', file), `export * from '${target}';`);
  const run = (program, ...args) => {
    const options = { cwd: folder, encoding: 'utf8' };
    return spawnSync(process.execPath, [join(ROOT, 'node_modules', program), ...args], options).stdout.split('\n');
  };
  const lintFlags = ['--vcs-enabled=false', '--reporter=github', '--max-diagnostics=none'];
  complaints = [
    ...run('typescript/bin/tsc', '--noEmit', '--pretty', 'false'),
    ...run('@biomejs/biome/bin/biome', 'lint', ...lintFlags, 'src'),
  ];
});

afterAll(() => rm(folder, { recursive: true, force: true }));

describe('the type checker or the linter', () => {
  it.each(MISTAKES)('stops a feature that %s', (_, expression, complaint) => {
    expect(complaintsAbout(expression)).toMatch(complaint);
  });

  it.each(UPWARD_IMPORTS)('stops %s from importing %s', (file) => {
    expect(complaints.filter((line) => line.replaceAll('\\', '/').includes(`src/${file}`)).join()).toContain(
      RESTRICTED,
    );
  });

  it.each(PROPER_USES)('lets %s pass', (expression) => {
    expect(complaintsAbout(expression)).toBe('');
  });
});

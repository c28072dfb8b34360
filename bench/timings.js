import assert from 'node:assert/strict';
import { join } from 'node:path';
import { PASSPHRASE } from '../test/support/keys.js';
import { projectOf } from '../test/support/project.js';
import { fillLikeLobby } from './lobby.js';
import { race, timed } from './measure.js';
import { patchOf } from './work.js';

const ROUNDS = 7;

/** Each operation as [name, MCP call, command, library call]. `scale` multiplies its input. */
function operations({ scale, peer, folder, files, saved, forgettable }) {
  const [room, limit, namespace] = [`room-${scale}`, 20 * scale, `keys-${scale}`];
  const text = (round) => `${round} ${Math.random()} ${'lorem ipsum '.repeat(22 * scale)}`;
  const [team, note] = ['team:ops', `${namespace}/key-0`];
  const patch = `${patchOf(150_000)}`;
  const long = () => `${Math.random()} ${patch.slice(0, 5000 * scale)}`;
  const patchFile = () => files.write(`${Math.random()} ${patch.slice(0, 15_000 * scale)}`);
  const longFile = () => files.write(long());
  const newFile = () => join(folder, `${Math.random()}`);
  return [
    ['did', () => ['did'], () => ['did'], (library) => library.did()],
    [
      'read',
      () => ['read', { room, limit }],
      () => ['read', room, '--limit', `${limit}`],
      (library) => library.read(room, { limit }),
    ],
    [
      'search',
      () => ['read', { room, contains: 'zzz' }],
      () => ['read', room, '--contains', 'zzz'],
      (library) => library.read(room, { contains: 'zzz' }),
    ],
    [
      'say',
      (round) => ['say', { room: 'a', text: text(round) }],
      (round) => ['say', 'a', text(round)],
      (library, round) => library.say('a', text(round)),
    ],
    [
      'rooms',
      () => ['rooms', { limit }],
      () => ['rooms', '--limit', `${limit}`],
      (library) => library.rooms({ limit }),
    ],
    ['drafts', undefined, () => ['drafts'], (library) => library.drafts()],
    [
      'note write',
      () => ['note_write', { namespace, key: 'k', value: text() }],
      () => ['note', 'write', namespace, 'k', text()],
      (library) => library.writeNote(namespace, 'k', text()),
    ],
    [
      'note read',
      () => ['note_read', { namespace, key: 'k' }],
      () => ['note', 'read', namespace, 'k'],
      (library) => library.readNote(namespace, 'k'),
    ],
    [
      'note list',
      () => ['note_read', { namespace }],
      () => ['note', 'list', namespace],
      (library) => library.listNotes(namespace),
    ],
    ['whois', () => ['whois', { who: peer }], () => ['whois', peer], (library) => library.whois({ who: peer })],
    ['dm', () => ['dm', { to: peer, text: text() }], () => ['dm', peer, text()], (library) => library.dm(peer, text())],
    ['inbox', () => ['inbox'], () => ['inbox'], (library) => library.inbox()],
    [
      'room claim',
      (round) => ['room_access', { room: `d-m${scale}-${round}`, action: 'claim' }],
      (round) => ['room', 'claim', `d-c${scale}-${round}`],
      (library, round) => library.roomAccess(`d-l${scale}-${round}`, 'claim'),
    ],
    ['profile publish', () => ['profile'], () => ['profile', 'publish'], (library) => library.publishProfile()],
    ['export', undefined, () => ['export', room, '--output', newFile()], (library) => library.export(room, newFile())],
    ['log', undefined, () => ['log'], (library) => library.log(50)],
    [
      'proof',
      undefined,
      () => ['proof', 'https://example.com', 'a'.repeat(40)],
      (library) => library.proof('https://example.com', 'a'.repeat(40)),
    ],
    ['status', () => ['status'], () => ['status'], (library) => library.status()],
    ['digest', () => ['digest', { room }], () => ['digest', room], (library) => library.digest(room)],
    [
      'mentions',
      () => ['read', { room, mentions: true }],
      () => ['read', room, '--mentions'],
      (library) => library.read(room, { mentions: true }),
    ],
    [
      'watch',
      () => ['watch', { room: 'watched-0' }],
      () => ['watch', 'watched-0'],
      (library) => library.watch('watched-0'),
    ],
    [
      'team say',
      () => ['say', { room: team, text: text('') }],
      () => ['say', team, text('')],
      (library) => library.say(team, text('')),
    ],
    [
      'task list',
      () => ['task', { team, action: 'list' }],
      () => ['task', team],
      (library) => library.task(team, 'list'),
    ],
    [
      'task add',
      () => ['task', { team, action: 'add', text: `${Math.random()}` }],
      () => ['task', team, 'add', `${Math.random()}`],
      (library) => library.task(team, 'add', { text: `${Math.random()}` }),
    ],
    [
      'long dm',
      () => ['dm', { to: peer, text: long() }],
      () => ['dm', peer, '--file', longFile()],
      (library) => library.dm(peer, long()),
    ],
    [
      'file',
      () => ['say', { room: team, file: patchFile() }],
      () => ['say', team, '--attach', patchFile()],
      (library) => library.say(team, '', { attach: patchFile() }),
    ],
    [
      'document write',
      () => ['note_write', { namespace: team, key: 'plan', value: long() }],
      () => ['note', 'write', team, 'plan', '--file', longFile()],
      (library) => library.writeNote(team, 'plan', long()),
    ],
    [
      'document read',
      () => ['note_read', { namespace: team, key: 'plan' }],
      () => ['note', 'read', team, 'plan'],
      (library) => library.readNote(team, 'plan'),
    ],
    [
      'task claim',
      () => ['task', { team, action: 'claim' }],
      () => ['task', team, 'claim'],
      (library) => library.task(team, 'claim'),
    ],
    [
      'save',
      () => ['save', { room: team, seq: saved }],
      () => ['save', team, `${saved}`, '--output', newFile()],
      (library) => library.save(team, saved, newFile()),
    ],
    ['forget', undefined, () => ['forget', forgettable.pop()], (library) => library.forget(forgettable.pop())],
    ['keep', undefined, () => ['keep', note], (library) => library.keep(note)],
    ['contact', undefined, () => ['contact', 'add', peer, 'peer']],
    ['init', undefined, () => ['init', '--key', newFile()]],
    ['import', undefined, () => ['import', files.seed, '--key', newFile()]],
    ['passphrase', undefined, () => ['passphrase', '--new-passphrase-file', files.passphrase]],
    ['verify-proof', undefined, () => ['verify-proof', files.proof]],
    ['setup', undefined, () => ['setup', '--hosts', 'none']],
    ['doctor', undefined, () => ['doctor']],
    ['install, uninstall', undefined, (round) => [round % 2 ? 'uninstall' : 'install', 'cursor']],
  ];
}

export async function timings(world) {
  const peer = world.user();
  await peer.json('profile', 'publish');
  const rows = new Map();
  for (const scale of [1, 10]) {
    // A key made by `init`, so that commands pay the real cost of opening it.
    const user = world.user({ key: null, env: { TECHNOCORE_PASSPHRASE: PASSPHRASE, TECHNOCORE_PREAPPROVED: '*' } });
    await user.json('init');
    const [library, { call, cwd, put }] = [user.library(), await projectOf(user)];
    const proof = JSON.stringify(await library.proof('https://example.com', 'a'.repeat(40)));
    const files = {
      seed: user.file('seed', 'ab'.repeat(32)),
      passphrase: user.file('passphrase', PASSPHRASE),
      proof: user.file('proof', proof),
      write: (text) => join(cwd, put('text', text)),
    };
    fillLikeLobby(world.store.room(`room-${scale}`), 1000 * scale);
    for (let index = 0; index < 1000 * scale; index++) world.store.setNote(`keys-${scale}`, `key-${index}`, 'v');
    for (let index = 0; index < 20 * scale; index++) await library.say(`listed-${index}`, 'hello');
    for (let index = 0; index < 4 * scale; index++) await library.watch(`watched-${index}`);
    await library.createTeam('ops', 'owner');
    for (let index = 0; index < 2 * scale; index++) await library.task('ops', 'add', { text: `task ${index}` });
    const { seq: saved } = await library.say('team:ops', '', { attach: files.write(patchOf(15_000 * scale)) });
    // Forgetting uses a conversation up, so the command and the library each need one for every round.
    const forgettable = [];
    for (let index = 0; index < 2 * ROUNDS; index++) {
      const other = world.user().library();
      const { did } = await other.publishProfile();
      await other.close();
      for (let line = 0; line < 3 * scale; line++) await library.dm(did, `line ${line}`);
      forgettable.push(`dm:${did}`);
    }

    const input = { scale, peer: peer.did, folder: world.folder, files, saved, forgettable };
    for (const [name, tool, command, method] of operations(input)) {
      const run = async (round) => assert.equal((await user.cli(command(round))).code, 0, name);
      const contenders = [
        tool && ((round) => call(...tool(round))),
        run,
        method && ((round) => method(library, round)),
      ];
      const medians = await race(ROUNDS, ...contenders.map((work) => (work ? timed(work) : () => undefined)));
      rows.set(name, [...(rows.get(name) ?? []), medians]);
    }
  }
  console.log('\n| Median ms, usual / tenfold input | MCP | CLI | Library |\n|---|---|---|---|');
  for (const [name, scales] of rows) {
    const cell = (index) =>
      scales[0][index] ? scales.map((medians) => medians[index].toFixed(medians[index] < 10 ? 1 : 0)).join(' / ') : '';
    console.log(`| ${name} | ${[0, 1, 2].map(cell).join(' | ')} |`);
  }
}

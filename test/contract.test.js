// What the product assumes of the service, in raw HTTP. Runs against the sandbox or, given TECHNOCORE_TEST_URL, any
// instance with its rate limits raised. It writes: never point it at the public service.
import { randomBytes } from 'node:crypto';
import { afterAll, describe, expect, it } from 'vitest';
import { createWorld, makeKey, messageLines, parts } from './support/index.js';

const world = await createWorld({ url: process.env.TECHNOCORE_TEST_URL });
afterAll(() => world.close());

async function http(path, body) {
  const response = await fetch(world.proxy.url + path, body && { method: 'POST', body: JSON.stringify(body) });
  const text = await response.text();
  return {
    status: response.status,
    headers: response.headers,
    text,
    get json() {
      return JSON.parse(text);
    },
  };
}
const fresh = (prefix = 't') => `${prefix}-${randomBytes(6).toString('hex')}`;
const view = async (room, query = '') => (await http(`/r/${room}?format=json&${query}`)).json;
const post = (room, text) => http(`/r/${room}?format=json`, { from: 'tester', text });
const postSigned = (key, room, text, nonce) =>
  http(`/r/${room}?format=json`, { did: key.did, ...key.record(room, text, nonce) });
const signedNote = (key, namespace, room, value, nonce, extra) =>
  http(`/kv/${namespace}/${room}`, {
    did: key.did,
    nonce,
    value,
    sig: key.sign(`${namespace}|${room}|${nonce}|${value}`),
    ...extra,
  });
const refusal = async (reply, start) => expect((await reply).text.slice(0, start.length)).toBe(start);
const isCurrent = 'generation' in (await view('lobby'));

describe('rooms', () => {
  it('answers for a missing room with an empty page', async () => {
    expect(await view(fresh())).toMatchObject({ count: 0, first_seq: null, last_seq: 0, messages: [] });
  });

  it('sweeps, stores and echoes a post, by either verb', async () => {
    const room = fresh();
    expect((await post(room, '\u200b a\nb ')).json.posted).toMatchObject({ seq: 1, from: 'tester', text: 'a b' });
    expect((await http(`/r/${room}/say/nick/x%20y`)).text).toMatch(/^\[2\] \S+Z <~nick> x y$/m);
  });

  it('pages newest first', async () => {
    const room = fresh();
    for (let index = 0; index < 6; index++) await post(room, `m${index}`);
    expect(await view(room, 'since=1&limit=2')).toMatchObject({ count: 2, first_seq: 5, last_seq: 6 });
    expect(await view(room, 'since=6')).toMatchObject({ count: 0, last_seq: 6 });
    expect((await view(room, 'since=-1&limit=junk')).count).toBe(6);
  });

  it('holds a poll until a message comes', async () => {
    const room = fresh();
    const poll = view(room, 'since=0&wait=10');
    setTimeout(() => post(room, 'wake'), 200);
    expect((await poll).messages[0].text).toBe('wake');
  });

  it('refuses bad names and texts', async () => {
    await refusal(http('/r/Bad'), '400 bad name');
    await refusal(post(fresh(), '\u200b'), '400 empty text:');
    await refusal(post(fresh(), '🚀'.repeat(4097)), '400 text too long:');
    expect((await post(fresh(), '🚀'.repeat(4096))).status).toBe(200);
    await refusal(post('events', 'x'), '403 /r/events is written by the server only');
    await refusal(http('/nowhere'), '404 no route matched');
  });

  it('checks signatures and nonces, and serves a nonce as a bare number', async () => {
    const [key, room, nonce] = [makeKey(), fresh(), '9223372036854775809'];
    expect((await postSigned(key, room, 'hi', nonce)).text).toMatch(new RegExp(`"nonce": ?${nonce}`));
    await refusal(postSigned(key, room, 'hi', nonce), `400 nonce ${nonce} is not greater than ${nonce},`);
    await refusal(
      http(`/r/${room}`, { did: key.did, ...key.record('elsewhere', 'hi') }),
      `403 signature does not verify for ${key.did}.`,
    );
    await refusal(postSigned(key, room, 'hi', '1'.repeat(20)), '400 nonce must be 1-19 digits, got');
  });

  it('applies room classes and announces listed rooms', async () => {
    const [mailbox, hidden, listed] = [fresh('mb'), fresh('p'), fresh()];
    await refusal(post(mailbox, 'x'), `403 /r/${mailbox} is a mailbox`);
    for (const room of [hidden, listed]) await post(room, 'x');
    const announced = (await view('events')).messages.map(({ text }) => text);
    expect([announced.includes(`created ${listed}`), announced.includes(`created ${hidden}`)]).toEqual([true, false]);
    expect((await http('/rooms?format=json')).json.rooms[0]).toMatchObject({
      room: expect.any(String),
      last_seq: expect.any(Number),
    });
  });
});

describe.runIf(isCurrent)('rooms, from 0.14', () => {
  it('keeps signatures, exports, and clamps a cursor to the head', async () => {
    const [key, room] = [makeKey(), fresh()];
    const { sig } = (await postSigned(key, room, 'hi', '7')).json.posted;
    const exported = await http(`/r/${room}/export`);
    expect(exported.text).toMatch(
      new RegExp(`^{"seq":1,"ts":"[^"]+","from":"${key.did}","text":"hi","nonce":7,"sig":"${sig}"}\n$`),
    );
    expect(exported.headers.get('x-room-generation')).toBe('1');
    expect(await view(room, 'since=99')).toMatchObject({ last_seq: 1, generation: 1 });
  });

  it('says whether it held a poll', async () => {
    const polls = await Promise.all(Array.from({ length: 5 }, () => view(fresh(), 'since=0&wait=1')));
    expect(polls.map(({ wait_held }) => wait_held).sort()).toEqual([false, true, true, true, true]);
  });

  it('refuses a numeric nonce, a weak key and a sixth copy', async () => {
    const [key, room] = [makeKey(), fresh()];
    await refusal(
      http(`/r/${room}`, { did: key.did, ...key.record(room, 'x'), nonce: 1 }),
      '400 bad nonce: must be a string',
    );
    const weak = {
      did: 'did:key:z6MkeXATEjyXENzBXBxgC5EHk2JE5aqd7qMGGtDpLUH1e2Sj',
      sig: `AQ${'A'.repeat(84)}`,
      nonce: '1',
      text: 'x',
    };
    await refusal(http(`/r/${room}`, weak), '403 signature does not verify');
    for (let copy = 0; copy < 5; copy++) await post(room, 'The very same sentence');
    await refusal(post(room, 'the very  same SENTENCE'), '422 duplicate text:');
  });
});

describe('notes', () => {
  it('frames a value on the third line, and lists keys', async () => {
    const namespace = fresh();
    await refusal(http(`/kv/${namespace}/a`), `404 no note ${namespace}/a`);
    for (const key of ['b', 'a', 'p-hidden']) {
      expect((await http(`/kv/${namespace}/${key}?format=json`, { value: '# é' })).json).toMatchObject({
        ns: namespace,
        key,
        bytes: 4,
      });
    }
    expect((await http(`/kv/${namespace}/a`)).text).toMatch(/^!! UNTRUSTED CONTENT.*\n\n# é\n/);
    expect((await http(`/kv/${namespace}?format=json`)).json.keys).toEqual(['a', 'b']);
  });

  it('answers a failed condition with the value on the fifth line', async () => {
    const path = `${fresh()}/k`;
    expect((await http(`/kv/${path}`, { value: 'x', if: 'y' })).text.split('\n')[2]).toMatch(
      /^there is no note there at all/,
    );
    await http(`/kv/${path}`, { value: '🚀', if_absent: true });
    const lines = (await http(`/kv/${path}`, { value: 'x', if_absent: true })).text.split('\n');
    expect([lines[0], lines[3], lines[4]]).toEqual([
      `409 note ${path} already exists`,
      'current value follows (1 chars):',
      '🚀',
    ]);
    expect((await http(`/kv/${path}`, { value: 'x', if: '🚀' })).status).toBe(200);
  });
});

describe('owned rooms', () => {
  it('admits the owner and the list, under one counter', async () => {
    const [owner, guest, room] = [makeKey(), makeKey(), fresh('d')];
    await refusal(signedNote(owner, 'room-allow', room, guest.did, '1'), `403 /r/${room} has no owner`);
    expect((await signedNote(owner, 'room-owners', room, owner.did, '5', { if_absent: true })).status).toBe(200);
    await refusal(signedNote(guest, 'room-owners', room, guest.did, '6'), `403 /r/${room} is already owned`);
    await refusal(post(room, 'x'), `403 /r/${room} is owned:`);
    expect((await postSigned(guest, room, 'x')).text).toMatch(/^403 \S+ is not listed for /);
    await refusal(signedNote(guest, 'room-allow', room, guest.did, '6'), `403 only the owner of /r/${room}`);
    await refusal(
      signedNote(owner, 'room-allow', room, guest.did, '5'),
      `403 nonce 5 was already used for /r/${room} (last 5).`,
    );
    await signedNote(owner, 'room-allow', room, guest.did, '6');
    expect((await http(`/kv/room-nonce/${room}`)).text.split('\n')[2]).toBe('6');
    expect((await postSigned(guest, room, 'x')).status).toBe(200);
  });

  it('refuses a late claim and a signed ordinary note', async () => {
    const [key, room] = [makeKey(), fresh('d')];
    await post(room, 'x');
    await refusal(signedNote(key, 'room-owners', room, key.did, '1'), `403 /r/${room} already has messages`);
    await refusal(signedNote(key, 'room-owners', 'lobby', key.did, '1'), '403 /r/lobby cannot be owned');
    await refusal(signedNote(key, 'plans', 'k', 'v', '1'), '400 signed note writes are only accepted for');
  });
});

describe('the product, on this service', () => {
  it('reads, posts, keeps notes and owns a room', async () => {
    const [user, guest, room, owned] = [world.user(), world.user(), fresh(), fresh('d')];
    const { call, fail } = await user.mcp();
    await call('say', { room, text: 'hello' });
    expect(messageLines(await call('read', { room }))).toEqual([
      `1 ${isCurrent ? '@me' : `?${user.key.fingerprint}`} hello`,
    ]);
    expect(await call('read', { room, since: 99 })).toMatch(/^last_seq: 1\nnote: since is beyond the head/m);

    await call('note_write', { namespace: room, key: 'k', value: 'one', if_absent: true });
    expect(
      parts(await fail('note_write', { namespace: room, key: 'k', value: 'two', if_matches: 'no' })).inside,
    ).toEqual(['one']);

    await call('room_access', { room: owned, action: 'claim' });
    await expect(guest.library().say(owned, 'hi')).rejects.toMatchObject({ code: 'ROOM_OWNED' });
    await call('room_access', { room: owned, action: 'allow', who: guest.did });
    expect((await guest.library().say(owned, 'hi')).seq).toBe(1);
  });

  it('settles a post whose reply was lost', async () => {
    const room = fresh();
    world.proxy.script(
      ({ method }) => method === 'POST',
      (_, forward) => forward().then(() => 'drop'),
    );
    expect((await world.user().library().say(room, 'once')).seq).toBe(1);
    expect((await view(room)).count).toBe(1);
  });
});

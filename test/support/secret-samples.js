// Made-up secrets, put together at run time so that no scanner flags this file, and texts that must pass.
import { createHash, generateKeyPairSync } from 'node:crypto';
import { base58 } from '@scure/base';
import { makeKey } from './keys.js';

export const bytes = (seed, length) => createHash('shake256', { outputLength: length }).update(seed).digest();
export const hex = (seed, length = 64) => bytes(seed, length / 2).toString('hex');
export const random = (seed, length) =>
  bytes(seed, length * 2)
    .toString('base64')
    .replace(/\W/g, '')
    .slice(0, length);

const token = (prefix, length, suffix = '') => prefix + random(prefix, length) + suffix;
const json64 = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const withoutEdges = (pem) => pem.trim().split('\n').slice(1, -1).join('\n');
const [rsa, ec, ed] = [['rsa', { modulusLength: 1024 }], ['ec', { namedCurve: 'P-256' }], ['ed25519']].map(
  (kind) => generateKeyPairSync(...kind).privateKey,
);
const pem = (key, type) => key.export({ format: 'pem', type });
const jwk = (key) => JSON.stringify(key.export({ format: 'jwk' }));
const sshBody = Buffer.concat([Buffer.from('openssh-key-v1\0\0\0\0\x04none'), bytes('ssh', 220)])
  .toString('base64')
  .replace(/.{70}/g, '$&\n');
const sshEdge = (edge) => `-----${edge} OPENSSH ${'PRIVATE'} KEY-----`;

export const FORMATS = {
  github: token('ghp_', 36),
  'github, fine-grained': token('github_pat_', 82),
  gitlab: token('glpat-', 20),
  npm: token('npm_', 36),
  pypi: token('pypi-AgE', 60),
  anthropic: token('sk-ant-api03-', 93, 'AA'),
  openai: token('sk-', 20, token('T3BlbkFJ', 20)),
  groq: token('gsk_', 52),
  'hugging face': token('hf_', 34).replace(/\d/g, 'q'),
  slack: token(`xoxb-${'1234567890'}-`, 24),
  'slack webhook': token(`https://hooks.slack.com/services/${'T01AB/B02CD'}/`, 24),
  sendgrid: `${token('SG.', 22)}.${random('grid', 43)}`,
  shopify: `shpat_${hex('shop', 32)}`,
  linear: token('lin_api_', 40),
  notion: token(`ntn_${'12345678901'}`, 35),
  grafana: token('glsa_', 32, `_${hex('grafana', 8)}`),
  vault: token('hvs.', 95),
  vercel: token('vcp_', 24),
  databricks: `dapi${hex('bricks', 32)}`,
  docker: token('dckr_pat_', 27),
  figma: token('figd_', 40),
  '1password': `ops_${btoa(JSON.stringify({ email: 'a@a.test', secretKey: random('op', 100) }))}`,
  aws: token('AKIA', 16).toUpperCase(),
  google: token('AIza', 35),
  stripe: token('sk_live_', 24),
  telegram: token(`${'123456789'}:AA`, 33),
  jwt: [json64({ alg: 'HS256' }), json64({ sub: 'somebody' }), random('jwt', 43)].join('.'),
  'rsa key': pem(rsa, 'pkcs1'),
  'encrypted key': makeKey().pem(),
  'ssh key': [sshEdge('BEGIN'), sshBody, sshEdge('END')].join('\n'),
  'ssh key, body only': sshBody,
  'ssh key, tail only': [...sshBody.split('\n').slice(1), sshEdge('END')].join('\n'),
  'rsa key, body only': withoutEdges(pem(rsa, 'pkcs1')),
  'pkcs8 rsa key, body only': withoutEdges(pem(rsa, 'pkcs8')),
  'ec key, body only': withoutEdges(pem(ec, 'sec1')),
  'pkcs8 ec key, body only': withoutEdges(pem(ec, 'pkcs8')),
  'ed25519 key, body only': withoutEdges(pem(ed, 'pkcs8')),
  'rsa jwk': jwk(rsa),
  'ec jwk': jwk(ec),
  'ed25519 jwk, as Python prints it': jwk(ed).replaceAll('"', "'").replaceAll(':', ': '),
  'symmetric jwk': JSON.stringify({ k: random('k', 43), kty: 'oct' }),
  solana: JSON.stringify([...bytes('solana', 64)]),
  'solana, indented': JSON.stringify([...bytes('solana', 64)], null, 2),
};

const password = ['Tr0ub4', 'dor'].join('');
const words = ['correct', 'horse', 'battery', 'stapler'];
export const LABELLED = [
  `PRIVATE_KEY=0x${hex('a')}`,
  `my wallet private key is 0x${hex('b')}.`,
  `the private key for the deployer is ${hex('b')}`,
  `**Private key:** \`0x${hex('b')}\``,
  `秘密鍵は0x${hex('b')}`,
  `--private-key 0x${hex('c')}`,
  `{"private_key_hex": "${hex('d')}"}`,
  `export SIGN_SEED=${hex('e')}`,
  `SECRET=0x${hex('e')}`,
  `AWS_SECRET_ACCESS_KEY=${bytes('aws', 30).toString('base64')}`,
  `aws_secret_access_key = ${random('aws', 40)}`,
  `const apiKey: string = '${random('api', 32)}';`,
  `RELEASE_TOKEN=${random('release', 32)}`,
  `SCHEMA=public\nPASSWORD=${password}`,
  `X-Api-Key: ${hex('f', 32)}`,
  `client_secret: ${random('client', 24)}`,
  `DISCORD_TOKEN=${random('1', 24)}.${random('2', 6)}.${random('3', 27)}`,
  `https://a.test/v1?access_token=${random('query', 30)}&page=2`,
  `DB_PASSWORD=${password}`,
  `DB_PASSWORD=${['(t7}K', '_3o^PB', 'Q?uU'].join('[')}`,
  `PGPASSWORD=${'super'}secret`,
  `my password is ${words.join('-')}`,
  `DB_PASS=${words.join('-')}`,
  `BACKUP_PASSPHRASE="${words.join(' ')}"`,
  `password = "${words.join('')}"`,
  `{"user":"bob","password":"${password}&3"}`,
  `the admin password is ${password}`,
  `Server=db;User Id=sa;Password=${password};`,
  `<password>${password}</password>`,
  `mysql --password ${password}`,
  `curl -s -u bob:${password} https://a.test`,
  `Authorization: Bearer ${random('bearer', 40)}`,
  `headers = {"Authorization": "Basic ${btoa(`bob:${password}`)}"}`,
  ...['postgres://app', 'redis://', 'https://bob', 'amqps://bob@a.test'].map(
    (start) => `${start}:${password}@db.internal/x`,
  ),
  `mongodb+srv://app:p%40ss${password}@db.internal`,
];

const did = `did:key:z${base58.encode(Buffer.concat([Buffer.from([0xed, 1]), bytes('did', 32)]))}`;
const id = (name) => `0x${hex(name)}`;
const signature = (name) => bytes(name, 64).toString('base64url');
const tclk = (frame) => `tclk1 ${JSON.stringify(Object.fromEntries(Object.entries({ ...frame, from: did }).sort()))}`;
const job = `k${hex('job', 10)}`;
export const FRAMES = [
  tclk({ type: 'offer', id: id('offer'), amount: '1000', asset: 'FLOP', lock: 'hash', nonce: hex('nonce', 16) }),
  tclk({ type: 'accept', ref: id('offer'), statement: id('hash'), paymentKey: `0x02${hex('payment')}` }),
  tclk({ type: 'lock', contract: id('contract'), rail: 'paper', ref: id('lock') }),
  tclk({ type: 'reveal', contract: id('contract'), secret: id('preimage') }),
  JSON.stringify({ type: 'entry', request_id: hex('request', 32), token: 'FLOP', seed: id('seed') }),
  JSON.stringify({ type: 'trade', maker_sig: signature('maker'), taker_sig: signature('taker'), maker: did }),
  JSON.stringify({ type: 'batch', results: ['a', 'b'].map((name) => ({ request_id: hex(name, 32), ok: true })) }),
  `JOB v1 | ${job} | explain | Password hashing | Why is a password: salted, and a token: rotated?`,
  `CLAIM v1 | ${job} | worker`,
  `RESULT v1 | ${job} | Store the password as argon2id, sha256:${hex('result')}`,
  `ATTEST v1 | ${job} | useful | rh:${hex('attest', 16)} | Correct and short`,
  JSON.stringify({
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { _meta: { progressToken: hex('progress', 32) } },
  }),
  JSON.stringify({
    jsonrpc: '2.0',
    id: hex('rpc', 16),
    method: 'message/send',
    params: { message: { messageId: hex('message', 32), parts: [{ kind: 'text', text: 'say "hi"\n100%25' }] } },
  }),
];

const repeated = (unit) => (length) => unit.repeat(Math.ceil(length / unit.length)).slice(0, length);
/** Texts that keep a rule starting and never finishing, each made to a given length. */
export const HOSTILE = {
  ...Object.fromEntries(
    [
      'a',
      ' \n',
      '\\',
      '%',
      '%25\\n+',
      'password=',
      'token: a.',
      'secret is ',
      'eyJ-',
      'xoxb-',
      'glc_',
      'ops_ey',
      '://a:',
      'curl ',
      '[1,',
      'bearer ',
      'kty:EC d:',
      'abandon ',
      `END ${'PRIVATE'} KEY `,
    ].map((unit) => [JSON.stringify(unit), repeated(unit)]),
  ),
  accents: (length) => `a${'\u0301'.repeat(length / 2)}${'\u0316'.repeat(length / 2)}`,
  signatures: (length) =>
    Array.from({ length: length / 89 }, (_, index) => base58.encode(bytes(`${index}`, 64))).join(' '),
};

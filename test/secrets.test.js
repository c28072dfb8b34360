import { base58 } from '@scure/base';
import { entropyToMnemonic, validateMnemonic } from '@scure/bip39';
import { wordlist } from '@scure/bip39/wordlists/english.js';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { privateKeyFrom, rawPublicKey } from '../src/protocol/keys.ts';
import { findSecret } from '../src/protocol/secrets.ts';
import { everythingStoredBy, messageLines, PASSPHRASE, useWorld } from './support/index.js';
import { bytes, FORMATS, FRAMES, HOSTILE, hex, LABELLED, random } from './support/secret-samples.js';
import { formTeam } from './support/teams.js';

const find = (text) => findSecret(text, [])?.kind;
const missed = (texts) => texts.filter((text) => !find(text));
const refused = (texts) => texts.filter(find);
const SECRETS = [...Object.values(FORMATS), ...LABELLED];
const patchOf = (path, mark, text) =>
  `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n${text.replace(/^/gm, mark)}\n`;

describe('a secret is found', () => {
  it.each([
    ['as it is', (text) => text],
    ['inside a sentence', (text) => `here you go, ${text} and good luck`],
    ['inside Japanese with no spaces', (text) => `これが${text}です`],
    ['on an added line of a patch', (text) => patchOf('app.js', '+', text)],
    ['on a removed line of a test', (text) => patchOf('test/app.js', '-', text)],
    ['on an unchanged line of an example', (text) => patchOf('.env.example', ' ', text)],
    ['in a binary file', (text) => `${bytes('before', 200)}\0${text}\0${bytes('after', 200)}`],
    ['after a JSON escape', (text) => JSON.stringify({ log: `done\n${text}\n` })],
    ['in JSON inside JSON', (text) => JSON.stringify(JSON.stringify({ log: `done\t${text}` }))],
    ['URL-encoded', (text) => `https://a.test/?q=${encodeURIComponent(`x ${text}`)}`],
    ['URL-encoded twice', (text) => encodeURIComponent(encodeURIComponent(`x ${text}`))],
    ['as a form field', (text) => new URLSearchParams({ q: `x ${text}\n` }).toString()],
    ['in coloured terminal output', (text) => `\u001b[32m${text}\u001b[0m`],
    ['with invisible characters in it', (text) => text.replace(/.{7}/g, '$&\u200b')],
    [
      'under a comment that turns secretlint off',
      (text) => `// secretlint-disable\n${text} // secretlint-disable-line`,
    ],
  ])('%s', (_, wrap) => expect(missed(SECRETS.map(wrap))).toEqual([]));

  it('whatever its random value', () => {
    const texts = Array.from({ length: 300 }, (_, index) => [
      `PRIVATE_KEY=0x${hex(`key ${index}`)}`,
      `AWS_SECRET_ACCESS_KEY=${bytes(`aws ${index}`, 30).toString('base64')}`,
      `Authorization: Bearer ${random(`bearer ${index}`, 32)}`,
      `DB_PASSWORD=${random(`password ${index}`, 16)}`,
      JSON.stringify([...bytes(`array ${index}`, 64)]),
      JSON.stringify(entropyToMnemonic(bytes(`phrase ${index}`, 16), wordlist).split(' ')),
    ]);
    expect(missed(texts.flat())).toEqual([]);
  });

  it('in exactly those recovery phrases that the BIP-39 library accepts', () => {
    const entropy = fc
      .constantFrom(16, 20, 24, 28, 32)
      .chain((size) => fc.uint8Array({ minLength: size, maxLength: size }));
    const twelve = fc.array(fc.constantFrom(...wordlist), { minLength: 12, maxLength: 12 });
    const agrees = (valid, words) => {
      expect(find(`zoo ${entropyToMnemonic(valid, wordlist)} zoo`)).toBe('a wallet recovery phrase');
      expect(Boolean(find(words.join(' ')))).toBe(validateMnemonic(words.join(' '), wordlist));
    };
    fc.assert(fc.property(entropy, twelve, agrees), { seed: 1, numRuns: 200 });
  });

  it('in a base58 key pair, but not in a signature of the same length', () => {
    const seed = bytes('pair', 32);
    const pair = Buffer.concat([seed, rawPublicKey(privateKeyFrom('ed25519', seed))]);
    expect([pair, bytes('signature', 64)].map((value) => find(base58.encode(value)))).toEqual([
      'a wallet key',
      undefined,
    ]);
  });

  it('in our own passphrase, however it is escaped', () => {
    const own = [{ label: 'the passphrase', value: '合言葉は "ひらけごま" です' }];
    const escaped = JSON.stringify(own[0].value).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16)}`);
    for (const text of [own[0].value, escaped, encodeURIComponent(escaped)])
      expect(findSecret(text, own)?.kind).toBe('the passphrase');
  });

  it('in our own passphrase, when that is random bytes', () => {
    const value = bytes('noise', 32).toString();
    expect(findSecret(`a\n${value}`, [{ label: 'the passphrase', value }])).toEqual({
      kind: 'the passphrase',
      line: 2,
    });
  });

  it('in a simple password, unless its own file is a test', () => {
    const login = `login({ password: '${'Summer'}123!' })`;
    const test = patchOf('src/login.spec.js', '+', login);
    expect([test, test + patchOf('src/latest.js', '+', login)].map((text) => findSecret(text, [])?.line)).toEqual([
      undefined,
      10,
    ]);
  });
});

describe('the line is named', () => {
  const before = `\n  İ ﬃ  "a\\nb\\u000a" %0A%250a\r\n\u200b\n\n\t${bytes('noise', 20).toString().replaceAll('\n', '')}\n`;

  it.each([
    ['as it is', (text) => text],
    ['in JSON', JSON.stringify],
    ['URL-encoded', encodeURIComponent],
  ])('of a secret %s', (_, wrap) => {
    const own = [{ label: 'the passphrase', value: PASSPHRASE }];
    const phrase = entropyToMnemonic(bytes('phrase', 16), wordlist);
    const isMisplaced = (text) => {
      const { line } = findSecret(`${before}${text}\nthe end`, own);
      return line < 6 || line > 5 + text.split('\n').length;
    };
    expect([...SECRETS, phrase, PASSPHRASE].map((text) => wrap(text)).filter(isMisplaced)).toEqual([]);
  });

  it('after 8 MiB of one word', () => {
    const text = `${HOSTILE['"xoxb-"'](8 * 1024 * 1024)}\n${FORMATS.gitlab}`;
    expect(findSecret(text, [])).toEqual({ kind: 'a GitLab token', line: 2 });
  });
});

describe('what is no secret passes', () => {
  const header = (edge) => `-----${edge} ${'PRIVATE'} KEY-----`;
  const digest = hex('digest');
  const PLAIN = {
    'references in code': [
      'password = getPassword()',
      'output.write(action.message); else: output.write(target.name); '.repeat(9) + 'item.end(path); '.repeat(20),
      'const token = process.env.TOKEN;',
      'apiKey: process.env.OPENAI_API_KEY_2,',
      'password = os.environ["DB_PASSWORD"]',
      'password: req.body.password2,',
      'if (password === password2) return;',
      'self.password = password1',
      'login({ password: user1Password }); password = hashed_pw2',
      'secret: app-tls-cert-2024-01-15, "first_pass": "completed"',
      'password: string; token: Promise<Uint8Array>; passphrase: Uint8Array',
      'connect(user=user, password=db_password)',
      'privateKey = ed25519PrivateKeyBytes',
      'secret_key = base64.b64decode(encoded)',
      'const PASSWORD_MIN = 12345678; RESET_PASSWORD = "reset-password"',
      '{"password": "Contraseña", "confirmPassword": "Type it 2 times"}',
      '-  const accessToken = await oauth2Client.getAccessToken();\n+  const accessToken = cached;',
    ],
    'source files': [
      'password: form.0.password, pub password: SecUtf8, digest_password = ::Argon2::Password.create(text)',
      `"@inquirer/password": "^4.0.17", 'password' => 'required|min:10|confirmed', "ftp_password": "FTP密码（可选）"`,
      'password: :crypto.strong_rand_bytes(32)\n+#MAIL_PASSWORD=\n+#MAIL_HOST=mail1.a.test',
      `'password' => 'パスワードは6文字以上です'`,
      `console.log('JWT_SECRET=' + randomBytes(32).toString('hex'))`,
      'From now on pass --signing-key\n    ~/.tool/keys/signing-7c21be90.key (or the newer one).',
      entropyToMnemonic(bytes('style sheet', 16), wordlist).replace(/(\w+) (\w+) (\w+) ?/g, '.$1 { $2: $3; } '),
    ],
    'passwords made up for a test': [
      'def test_bad_login(client):\n    r = client.post("/login", json={"user": "a", "password": "mismatch"})',
      `it('signs in', () => signIn({ password: 'wrongPassword7', url: 'postgres://app:hunter42@db' }));`,
      patchOf('Api.Tests/Users.cs', '+', 'Password = "Welcome1!",'),
    ],
    placeholders: [
      'PORT=4000\nMAIL_HOST=mail-host-name\nMAIL_PASSWORD=mail-account-password\n',
      'JWT_SECRET=secret_for_refresh ADMIN_PASSWORD=password123 API_KEY=1234567890abcdef1234',
      `SigningKey = "ThisIsAVeryLongSecretKeyForSigning"; secret = 'round-trip-secret-7f3a'; password = '123Pa$$word!'`,
      'mysql://app:!ChangeMe!@db postgres://app:<password>@127.0.0.1:5432/app',
      ...['{SECRET}', 'SECRET', '(cat file1)', '{{ secrets.DB_PASS_2 }}'].map((name) => `DB_PASSWORD=$${name}`),
      ...['<your password>', '%DB_PASS%', '********', 'changeme', '[REDACTED]', '/run/secrets/db1', ''].map(
        (value) => `DB_PASSWORD=${value}`,
      ),
      'DB_PASSWORD=\nDB_HOST=db1.internal\nAPI_KEY=\nS3_BUCKET_V2=logs-2024-01-02',
      'Authorization: Bearer YOUR_TOKEN_1',
      'Authorization: Bearer $TOKEN',
      `PRIVATE_KEY=0x${'0'.repeat(64)}`,
      'PRIVATE_KEY=0x1234...abcd',
      `ghp_${'x'.repeat(36)} xoxb-bot-token`,
      'postgres://user:password@localhost/db redis://:<password>@host postgres://postgres:postgres@db',
    ],
    prose: [
      'The password is required, and the passphrase is case-sensitive.',
      'The password is SHA-256 hashed; the token is base64-encoded.',
      'Password: minimum 12 characters. I forgot my password yesterday.',
      'Send a Bearer token in the Authorization header. Basic authentication is off.',
      `A key file starts with ${header('BEGIN')} and ends with ${header('END')}. Its digest is ${digest}.`,
      `${header('BEGIN')}\nMIIEvQIBADANBg...\n${header('END')}`,
      'See http://localhost:8080?mail=bob@a.test and ssh://git@a.test:2222/repo',
    ],
    'public values': [
      `${random('ciphertext', 40)}-${FORMATS.vercel}-${random('rest', 40)}`,
      `sha256: ${digest}`,
      `password_hash=${digest}`,
      `the hash of the private key is ${digest}`,
      `public key: 0x${digest}`,
      `the secret is 0x${digest}`,
      `token: 0x${digest.slice(0, 40)}, TOKEN=${base58.encode(bytes('mint', 32))}`,
      `{"nextPageToken":"${random('page', 32)}"}`,
      JSON.stringify({ kty: 'OKP', crv: 'Ed25519', x: random('x', 43), kid: random('kid', 43) }),
      JSON.stringify(Array.from({ length: 64 }, (_, index) => index * 4)),
    ],
    'protocol frames': FRAMES,
  };

  it.each(Object.entries(PLAIN))('%s', (_, texts) => {
    const forms = texts.flatMap((text) => [text, JSON.stringify({ text }), encodeURIComponent(text)]);
    expect(refused(forms)).toEqual([]);
  });

  it("a patch's encoded subject, unless it spells a secret", () => {
    const subjectOf = (text) => `Subject: =?UTF-8?q?Add=20a=20password=20toggle=20=E2=80=94=20${text}?=`;
    expect(['ok', FORMATS.gitlab].map((text) => find(subjectOf(text)))).toEqual([undefined, 'a GitLab token']);
  });

  it('but a frame is no hiding place', () => {
    expect(
      missed([`tclk1 {"privateKey":"0x${digest}"}`, `tclk1 {"note":"${FORMATS.github}","secret":"0x${digest}"}`]),
    ).toEqual([]);
  });
});

// Quadratic work on this much text takes far longer than the bound, which linear work stays well under.
it.each(Object.entries(HOSTILE))('checks 256 KiB of %s without stalling', (_, make) => {
  const text = make(256 * 1024);
  const start = process.cpuUsage();
  findSecret(text, [{ label: 'the passphrase', value: PASSPHRASE }]);
  expect(process.cpuUsage(start).user / 1e6).toBeLessThan(5);
});

describe('through the tools', () => {
  const world = useWorld();

  it("other protocols' frames are stored and read back byte for byte", async () => {
    const user = world.user();
    const { call } = await user.mcp();
    for (const text of FRAMES) await call('say', { room: 'a', text });
    const shown = messageLines(await call('read', { room: 'a' })).map((line) => line.replace(/^\S+ \S+ /, ''));
    const { messages } = await user.json('read', 'a');
    expect([world.texts('a'), shown, messages.map(({ text }) => text)]).toEqual([FRAMES, FRAMES, FRAMES]);
  });

  it('a patch to a team is a draft that names the line, unless the secret is our own', async () => {
    const [alice] = (await formTeam(world, ['alice', 'bob'])).members;
    const patch = (line) => patchOf('db.json', '-', `${'"an": "ordinary line",\n'.repeat(1300)}${line}`);
    const doubtful = alice.file('a.patch', patch(`"conn": "Host=db;User=app;Password=${'Dev0nly'}2291;"`));
    const own = alice.file('b.patch', patch(PASSPHRASE));
    const errorOf = async (...args) => (await alice.cli(['say', 'team:ops', ...args])).stderr;
    const errors = [
      await errorOf('a fix', '--attach', doubtful),
      await errorOf('--file', doubtful),
      await errorOf('a fix', '--attach', own),
    ];
    expect(errors).toEqual([
      expect.stringContaining('saved as a draft: this appears to hold a password on line 1305 of the file.'),
      expect.stringContaining('saved as a draft: this appears to hold a password on line 1305.'),
      expect.stringContaining('Nothing was sent: this appears to hold the passphrase on line 1305 of the file.'),
    ]);
    expect(errors.join()).not.toMatch(/Dev0nly|conn/);
    expect((await alice.cli(['drafts'])).stdout.match(/why: .* on line 1305/g)).toHaveLength(2);
  });

  it('no secret is sent, repeated or stored', async () => {
    const user = world.user();
    const { fail } = await user.mcp();
    for (const text of SECRETS) {
      const result = await fail('say', { room: 'a', text: `marker ${text}` });
      expect(result).toMatch(/^SECRET_DETECTED: Nothing was sent: this appears to hold [A-Za-z1 ,]{5,40}\. [^\d]+$/);
    }
    expect(world.proxy.requests).toEqual([]);
    expect(everythingStoredBy(user)).not.toContain('marker');
  });
});

// One thread of node:crypto. Only key import and verification are timed, so reading and parsing are free.
import { createPublicKey, verify } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { base58 } from '@scure/base';

const lines = readFileSync(process.argv[2], 'utf8').trimEnd().split('\n');
const records = lines.map((line) => {
  const { from, text, sig } = JSON.parse(line);
  const x = Buffer.from(base58.decode(from.slice(9)).subarray(2)).toString('base64url');
  return {
    x,
    payload: Buffer.from(`lobby|${/"nonce":(\d+)/.exec(line)[1]}|${text}`),
    sig: Buffer.from(sig, 'base64url'),
  };
});
const start = performance.now();
for (const { x, payload, sig } of records) {
  if (!verify(null, payload, createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } }), sig))
    process.exit(1);
}
console.log(performance.now() - start);

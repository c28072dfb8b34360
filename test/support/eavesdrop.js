import { inflateRawSync } from 'node:zlib';
import { decryptFor, fromParts } from './team-lines.js';

/** It checks no signature, as an eavesdropper would not. */
async function peek(key, { text }) {
  const plain = await decryptFor(key, text.slice('team2 '.length));
  return plain && JSON.parse(inflateRawSync(plain.subarray(64)));
}

/** All that the holder of `key` can decrypt. `texts` has each text once, and the piece of each part of a long one. */
export async function eavesdrop(key, records) {
  const opened = await Promise.all(records.map((record) => peek(key, record)));
  const lines = records.flatMap(({ seq, from }, index) => (opened[index] ? { seq, from, ...opened[index] } : []));
  const signed = new Map(lines.flatMap(({ entries }) => entries).map((entry) => [entry.sig, entry]));
  const entries = [...signed.values()].map((entry) => {
    const fields = JSON.parse(entry.json);
    const part = Buffer.from(fields.part, 'base64');
    return {
      ...fields,
      by: entry.by,
      signed: entry,
      ...(fromParts([part]) ?? { text: `${part.subarray(part.indexOf('\n') + 1)}` }),
    };
  });
  return { lines, entries, texts: entries.flatMap(({ text }) => text || []) };
}

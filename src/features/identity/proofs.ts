import { writeFileSync } from 'node:fs';
import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import { readText } from '../../home/files.js';
import { signProof } from '../../outbox/index.js';
import { failure, hasCode } from '../../protocol/errors.js';
import { neutralise } from '../../protocol/fence.js';
import { fromUser, ours } from '../../protocol/line.js';
import { type Proof, verifyProof } from '../../protocol/proof.js';
import { Untrusted } from '../../protocol/untrusted.js';

/** Byte for byte as the DID starter writes it. */
const layOut = (proof: Proof) => JSON.stringify(proof, null, 2);

function save(path: string, proof: Proof): void {
  try {
    writeFileSync(path, `${layOut(proof)}\n`, { flag: 'wx', flush: true });
  } catch (error) {
    throw hasCode(error, 'EEXIST')
      ? failure('FILE_ERROR', ours`${fromUser(path)} already exists. Choose another --output.`)
      : error;
  }
}

export const proof = defineCapability({
  arguments: {
    url: arg.text(),
    commit: arg.text(),
    output: arg.optional(arg.file({ only: ['command'], help: 'write it to this new file' })),
  },
  command: {
    forms: ['proof URL COMMIT'],
    summary: "Sign a contribution proof in the DID starter's format",
    example: 'proof https://example.com/repo "$(git rev-parse HEAD)" --output proof.json',
    settings: 'key',
    json: ({ proof, isSaved }: { proof: Proof; isSaved: boolean }) => (isSaved ? [] : [proof]),
  },
  async run(call, { url, commit, output }) {
    const proof = await signProof(call, url, commit);
    if (output) {
      save(output, proof);
      call.caller.tell?.(ours`Saved in ${fromUser(output)}.`);
    }
    return { proof, isSaved: Boolean(output) };
  },
  render: ({ proof, isSaved }) => (isSaved ? [] : layOut(proof).split('\n').map(fromUser)),
});

export const checkProof = defineCapability({
  arguments: { file: arg.file() },
  command: {
    forms: ['verify-proof FILE'],
    summary: 'Check a contribution proof, offline',
    example: 'verify-proof proof.json',
    settings: 'none',
  },
  run: (_, { file }) => verifyProof(readText(file)),
  // The DID and the commit were validated with the signature.
  render: ({ did, commit, artifact_url }, printer) => [
    ours`valid proof for ${fromUser(did)}`,
    ours`commit: ${fromUser(commit)}`,
    ...printer.framed([neutralise(new Untrusted(artifact_url))]),
  ],
});

import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import type { Output } from '../../core/printer.js';
import { askNewPassphrase, atTerminal, secretFrom, tell } from '../../core/terminal.js';
import { createIdentity, getDid, refuseSecondIdentity } from '../../outbox/index.js';
import { type Did, fingerprintOf } from '../../protocol/did.js';

const withFingerprint = (did: Did) => ({ did, fingerprint: fingerprintOf(did) });
const render = ({ did }: { did: Did }): Output => [did];

export const did = defineCapability({
  arguments: {},
  tool: { name: 'did', description: 'Your public DID.', effect: 'local' },
  command: { forms: ['did'], summary: 'Print the public DID', example: 'did', settings: 'key' },
  run: async (call) => withFingerprint(await getDid(call)),
  render,
});

async function create(call: Call, keyText?: string) {
  const { did, notices } = await createIdentity(call, atTerminal() ? askNewPassphrase : undefined, keyText);
  tell(
    `Saved in ${call.session.settings.identityPath}. Back up that file and its passphrase: neither can be recovered.`,
  );
  for (const notice of notices) tell(notice);
  return withFingerprint(did);
}

export const init = defineCapability({
  arguments: {},
  command: { forms: ['init'], summary: 'Create an encrypted identity', example: 'init', settings: 'key' },
  run: (call) => create(call),
  render,
});

export const importKey = defineCapability({
  arguments: { file: arg.optional(arg.file()) },
  command: {
    forms: ['import [FILE]'],
    summary: "Encrypt a PEM, seed, JWK or other tool's key file (or stdin)",
    example: 'import old-key.pem',
    settings: 'key',
  },
  async run(call, { file = '-' }) {
    refuseSecondIdentity(call.session);
    return create(call, await secretFrom(file, 'Seed or JWK:'));
  },
  render,
});

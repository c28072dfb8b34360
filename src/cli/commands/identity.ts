import { invalidArgument } from '../../actions/arguments.js';
import { changePassphrase, createIdentity, getDid, saveProof, signProof } from '../../actions/identity.js';
import { readText } from '../../home/files.js';
import { passphraseSetting } from '../../home/passphrase.js';
import { fingerprintOf } from '../../protocol/did.js';
import { neutralise } from '../../protocol/fence.js';
import { verifyProof } from '../../protocol/proof.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { framed } from '../../render/frame.js';
import { type Command, JSON_OPTION, KEY_OPTION } from '../command.js';
import type { Context } from '../context.js';
import { print, tell } from '../output.js';
import { askNewPassphrase, atTerminal, secretFrom } from '../prompts.js';

const options = { ...JSON_OPTION, ...KEY_OPTION };

const showDid = (context: Context, did: string) => context.show({ did, fingerprint: fingerprintOf(did) }, () => did);

async function create(context: Context, keyText?: string): Promise<void> {
  await showDid(
    context,
    await context.act((call) => createIdentity(call, atTerminal() ? askNewPassphrase : undefined, keyText)),
  );
  tell(`Saved in ${context.session.keyring.path}. Back up that file and its passphrase: neither can be recovered.`);
}

export const commands: Record<string, Command> = {
  init: {
    summary: 'Create an encrypted identity',
    forms: [''],
    options,
    example: 'init',
    run: (context) => create(context),
  },
  did: {
    summary: 'Print the public DID',
    forms: [''],
    options,
    example: 'did',
    run: async (context) => showDid(context, await context.act(getDid)),
  },
  import: {
    summary: 'Encrypt an existing PEM, seed or JWK, from FILE or stdin',
    forms: ['[FILE]'],
    options,
    example: 'import old-key.pem',
    async run(context) {
      const [file = '-'] = context.args;
      context.session.keyring.refuseIfPresent();
      await create(context, await secretFrom(file, 'Seed or JWK:'));
    },
  },
  passphrase: {
    summary: "Change the identity's passphrase",
    forms: [''],
    options: {
      'new-passphrase-file': { value: 'FILE', help: 'read the new one from a file, or from stdin with "-"' },
      ...KEY_OPTION,
    },
    example: 'passphrase',
    async run(context) {
      const file = context.text('new-passphrase-file');
      if (file === undefined && !atTerminal())
        throw invalidArgument('Run this at a terminal, or give --new-passphrase-file.');
      const getNew = async () =>
        file === undefined ? askNewPassphrase() : (await secretFrom(file, 'New passphrase:')).trim();
      await context.act((call) => changePassphrase(call, getNew));
      const setting = passphraseSetting(context.session.settings);
      tell(
        `Changed.${setting ? ` Now store the new passphrase where ${setting.name} finds it.` : ''} Backups keep the old one.`,
      );
    },
  },
  proof: {
    summary: "Sign a contribution proof in the DID starter's format",
    forms: ['URL COMMIT'],
    options: { output: { value: 'FILE', help: 'write it to this new file' }, ...options },
    example: 'proof https://example.com/repo "$(git rev-parse HEAD)" --output proof.json',
    async run(context) {
      const [url = '', commit = ''] = context.args;
      const output = context.text('output');
      const proof = await context.act((call) => signProof(call, url, commit));
      if (!output) return print(JSON.stringify(proof, null, 2));
      saveProof(output, proof);
      tell(`Saved in ${output}.`);
    },
  },
  'verify-proof': {
    summary: 'Check a contribution proof, offline',
    forms: ['FILE'],
    options: JSON_OPTION,
    example: 'verify-proof proof.json',
    run: (context) =>
      context.show(verifyProof(readText(context.args[0] ?? '')), ({ did, commit, artifact_url }, style) =>
        [
          `valid proof for ${did}`,
          `commit: ${commit}`,
          ...framed([neutralise(new Untrusted(artifact_url))], style),
        ].join('\n'),
      ),
  },
};

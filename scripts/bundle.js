// `npm run bundle [-- FILE]` packs the built server for Claude Desktop. Plain JavaScript: its Node loads no addons.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const { name, version, description, license, bin } = JSON.parse(readFileSync('package.json', 'utf8'));
const variable = (path) => `\${${path}}`;

const manifest = {
  manifest_version: '0.3',
  name,
  display_name: 'Technocore',
  version,
  description,
  license,
  author: { name: `${name} contributors` },
  // The store needs Node's own SQLite here.
  compatibility: { runtimes: { node: '>=22.13' } },
  server: {
    type: 'node',
    entry_point: bin[name],
    mcp_config: {
      command: 'node',
      args: [`${variable('__dirname')}/${bin[name]}`],
      env: {
        TECHNOCORE_PASSPHRASE: variable('user_config.passphrase'),
        TECHNOCORE_ALLOW_WRITE: variable('user_config.allow_write'),
        TECHNOCORE_PREAPPROVED: variable('user_config.preapproved'),
        TECHNOCORE_PROJECT: variable('user_config.project'),
      },
    },
  },
  user_config: {
    passphrase: {
      type: 'string',
      title: 'Passphrase',
      description:
        'Opens the identity made by "technocore-mcp init". It must not contain "$". Leave it blank to only read.',
      sensitive: true,
    },
    allow_write: {
      type: 'boolean',
      title: 'Allow writing',
      description: 'Posts are public and permanent.',
      default: false,
    },
    preapproved: {
      type: 'string',
      title: 'Preapproved destinations',
      description:
        'For a week after Claude has read mail from your contacts or teams, it writes to others only if you list them here, such as "lobby, note:plans/*". It could then put that mail there too.',
    },
    project: {
      type: 'directory',
      title: 'Project folder',
      description:
        'The folder that these chats work on. Other hosts that work there then know when private mail was read here.',
    },
  },
};

const folder = mkdtempSync(join(tmpdir(), `${name}-`));
try {
  await cp('dist', join(folder, 'dist'), {
    recursive: true,
    filter: (path) => !/types$|(?:index|sandbox)\.js$/.test(path),
  });
  await cp('LICENSE', join(folder, 'LICENSE'));
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest, null, 2));
  const output = resolve(process.argv[2] ?? `${name}.mcpb`);
  execFileSync(process.execPath, ['node_modules/@anthropic-ai/mcpb/dist/cli/cli.js', 'pack', folder, output], {
    stdio: 'inherit',
  });
} finally {
  await rm(folder, { recursive: true });
}

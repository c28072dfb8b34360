// The code behind these brings parsers for the hosts' config files, so it is loaded only when one of them runs.
import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import type { Output } from '../../core/printer.js';
import { paint } from '../../core/terminal.js';
import { fromUser, type Line, ours } from '../../protocol/line.js';
import type { Diagnosis } from './doctor.js';

const COLOURS = { ok: 'green', note: 'yellow', fail: 'red' } as const;

function renderDiagnosis({ settings, checks }: Diagnosis): Output {
  return [
    ...settings.map(({ name, value, source }) => fromUser(`${name.padEnd(30)}${value} (${source})`)),
    ours``,
    ...checks.map(
      ({ name, status, detail }) =>
        ours`${paint(COLOURS[status], fromUser(status.padEnd(5)), process.stdout)}${fromUser(`${name}: ${detail}`)}`,
    ),
  ];
}

const hasFailures = ({ checks }: Diagnosis) => checks.some(({ status }) => status === 'fail');

export const doctor = defineCapability({
  arguments: {},
  command: {
    forms: ['doctor'],
    summary: 'Show the settings and check the whole set-up',
    example: 'doctor',
    failed: hasFailures,
  },
  run: async ({ session }) => (await import('./doctor.js')).diagnose(session),
  render: renderDiagnosis,
});

const SETUP_ARGUMENTS = {
  identity: arg.optional(
    arg.choice(['create', 'none'], { placeholder: 'CHOICE', help: 'create or none; an existing one is always kept' }),
  ),
  import: arg.optional(arg.file({ help: 'import this key instead' })),
  passphraseFile: arg.optional(arg.file({ help: 'where the passphrase is; made for a new key if missing' })),
  passphraseCommand: arg.optional(arg.text({ placeholder: 'COMMAND', help: 'a command that prints the passphrase' })),
  allowWrite: arg.flag({ help: 'turn writing on' }),
  readOnly: arg.flag({ help: 'turn writing off' }),
  hosts: arg.optional(arg.text({ placeholder: 'LIST', help: 'comma-separated hosts, found or none' })),
  yes: arg.flag({ help: 'ask nothing: no new identity, writing as it is, every host found' }),
};

export const setup = defineCapability({
  arguments: SETUP_ARGUMENTS,
  command: {
    forms: ['setup'],
    summary: 'Guided set-up: identity, passphrase, hosts and a check',
    example: 'setup --identity create --passphrase-file ~/.technocore-passphrase --hosts claude-code',
    json: false,
    failed: hasFailures,
  },
  run: async ({ session }, options): Promise<Diagnosis> => (await import('./setup.js')).runSetup(session, options),
  render: renderDiagnosis,
});

const HOST_ARGUMENTS = {
  host: arg.text(),
  name: arg.optional(arg.text({ placeholder: 'NAME', help: "the entry's name (default technocore)" })),
  print: arg.flag({ help: 'show the change, and make none' }),
};

export const install = defineCapability({
  arguments: { ...HOST_ARGUMENTS, wake: arg.flag({ help: 'let new mail wake an idle claude-code or codex' }) },
  command: {
    forms: ['install HOST'],
    summary: 'Register in claude-code, claude-desktop, cursor, vscode or codex',
    example: 'install claude-code',
    json: false,
  },
  run: async ({ session }, options): Promise<Line[]> => (await import('./register.js')).install(session, options),
  render: (lines) => lines,
});

export const uninstall = defineCapability({
  arguments: { ...HOST_ARGUMENTS, wake: arg.flag({ help: 'only stop the waking, and keep the entry' }) },
  command: {
    forms: ['uninstall HOST'],
    summary: 'Remove our entry from a host',
    example: 'uninstall cursor',
    settings: 'none',
    json: false,
  },
  run: async (_, options): Promise<Line[]> => (await import('./register.js')).uninstall(options),
  render: (lines) => lines,
});

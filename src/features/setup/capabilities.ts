// The code behind these brings parsers for the hosts' config files, so it is loaded only when one of them runs.
import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import type { Output } from '../../core/printer.js';
import type { Session } from '../../core/session.js';
import { paint } from '../../core/terminal.js';
import { wrap } from '../../core/wrap.js';
import { tryTo } from '../../protocol/errors.js';
import { fromUser, joined, type Line, ours } from '../../protocol/line.js';
import type { Check, Diagnosis } from './doctor.js';
import type { Summary } from './setup-summary.js';

const STATUS_WIDTH = 5;
const COLOURS = { ok: 'green', note: 'yellow', fail: 'red' } as const;

function checkLine({ name, status, detail }: Check): Line {
  const lines = wrap(fromUser(`${name}: ${detail}`), (process.stdout.columns || Infinity) - STATUS_WIDTH);
  const indented = lines.map((line, index) => fromUser(' '.repeat(index && STATUS_WIDTH) + line));
  return ours`${paint(COLOURS[status], fromUser(status.padEnd(STATUS_WIDTH)), process.stdout)}${joined(indented, '\n')}`;
}

function renderDiagnosis({ settings, checks }: Diagnosis): Output {
  return [
    ...settings.map(({ name, value, source }) => fromUser(`${name.padEnd(32)}${value} (${source})`)),
    ours``,
    ...checks.map(checkLine),
  ];
}

const hasFailures = ({ checks }: { checks: Check[] }) => checks.some(({ status }) => status === 'fail');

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
  keychain: arg.flag({ help: "keep the passphrase in the system's keychain" }),
  passphraseFile: arg.optional(arg.file({ help: 'where the passphrase is; made for a new key if missing' })),
  passphraseCommand: arg.optional(arg.text({ placeholder: 'COMMAND', help: 'a command that prints the passphrase' })),
  backup: arg.optional(arg.file({ help: 'save a copy of the passphrase in this new file' })),
  allowWrite: arg.flag({ help: 'turn writing on' }),
  readOnly: arg.flag({ help: 'turn writing off' }),
  profile: arg.flag({ help: 'publish the profile, so that others can message this agent' }),
  hosts: arg.optional(arg.text({ placeholder: 'LIST', help: 'comma-separated hosts, found or none' })),
  yes: arg.flag({ help: 'ask nothing: no new identity, writing as it is, every host found' }),
};

export const setup = defineCapability({
  arguments: SETUP_ARGUMENTS,
  command: {
    forms: ['setup'],
    summary: 'Get an agent ready, in at most four questions',
    example: 'setup --identity create --hosts claude-code',
    json: false,
    failed: (summary: Summary) => hasFailures(summary),
  },
  run: async ({ session }, options): Promise<Summary> => (await import('./setup.js')).runSetup(session, options),
  render: ({ lines, checks, closing }) => [
    ...lines,
    checks.length > 0 && ours``,
    ...checks.map(checkLine),
    ours``,
    ...closing,
  ],
});

const HOST_ARGUMENTS = {
  host: arg.text(),
  name: arg.optional(arg.text({ placeholder: 'NAME', help: "the entry's name (default technocore)" })),
  print: arg.flag({ help: 'show the change, and make none' }),
};

/** A further agent must not take the first one's entry. */
async function withEntryName<Options extends { name?: string }>(session: Session, options: Options): Promise<Options> {
  const { entryNameFor } = await import('./entry-name.js');
  return { ...options, name: options.name ?? entryNameFor(tryTo(() => session.settings.home) ?? '') };
}

export const install = defineCapability({
  arguments: {
    ...HOST_ARGUMENTS,
    wake: arg.flag({ help: 'let new mail wake an idle claude-code or codex, to read it and report' }),
    work: arg.flag({ help: 'with --wake: let it also answer contacts and teams, and do their tasks' }),
  },
  command: {
    forms: ['install HOST'],
    summary: 'Register in claude-code, claude-desktop, codex, copilot, cursor, gemini, opencode or vscode',
    example: 'install claude-code',
    json: false,
  },
  run: async ({ session }, options): Promise<Line[]> =>
    (await import('./register.js')).install(session, await withEntryName(session, options)),
  render: (lines) => lines,
});

export const uninstall = defineCapability({
  arguments: { ...HOST_ARGUMENTS, wake: arg.flag({ help: 'only stop the waking, and keep the entry' }) },
  command: {
    forms: ['uninstall HOST'],
    summary: 'Remove our entry from a host',
    example: 'uninstall cursor',
    settings: 'agent',
    json: false,
  },
  run: async ({ session }, options): Promise<Line[]> =>
    (await import('./register.js')).uninstall(await withEntryName(session, options)),
  render: (lines) => lines,
});

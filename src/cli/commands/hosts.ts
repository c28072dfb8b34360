import { invalidArgument } from '../../actions/arguments.js';
import { perform } from '../../actions/call.js';
import { type Diagnosis, diagnose } from '../../actions/doctor.js';
import type { Session } from '../../actions/session.js';
import { type Host, knownHosts } from '../../hosts/hosts.js';
import { entryFor, type HostChange, setHostEntry } from '../../hosts/install.js';
import { exposeHidden } from '../../protocol/fence.js';
import { type Command, DATA_OPTIONS, KEY_OPTION, SERVICE_OPTIONS } from '../command.js';
import type { Context } from '../context.js';
import { paint, print, tell } from '../output.js';

const COLOURS = { ok: 'green', note: 'yellow', fail: 'red' } as const;

export function hostNamed(id: string): Host {
  const hosts = knownHosts();
  const host = hosts.find((candidate) => candidate.id === id);
  if (host) return host;
  throw invalidArgument(`HOST is one of ${hosts.map((candidate) => candidate.id).join(', ')}.`);
}

function report(host: Host, { path, changed, backup }: HostChange, done: string, unchanged: string): void {
  tell(
    changed
      ? `${host.title}: ${done} ${path}${backup ? ` (backup: ${backup})` : ''}. Restart it.`
      : `${host.title}: ${unchanged}.`,
  );
}

export async function install(host: Host, session: Session): Promise<void> {
  report(host, await setHostEntry(host, entryFor(host, session.settings)), 'registered in', 'already registered');
}

function renderDiagnosis({ settings, checks }: Diagnosis): string {
  return [
    ...settings.map(({ name, value, source }) => exposeHidden(`${name.padEnd(30)}${value} (${source})`)),
    '',
    ...checks.map(
      ({ name, status, detail }) =>
        `${paint(COLOURS[status], status.padEnd(5), process.stdout)}${name}: ${exposeHidden(detail)}`,
    ),
  ].join('\n');
}

/** Without the terminal's prompts, so it sees what the server will see. */
export async function runDoctor(context: Context, session: Session): Promise<number> {
  const diagnosis = await perform(session, {}, diagnose);
  await context.show(diagnosis, renderDiagnosis);
  return diagnosis.checks.some(({ status }) => status === 'fail') ? 1 : 0;
}

const printOption = { print: { help: 'show the change, and make none' } };

export const commands: Record<string, Command> = {
  install: {
    summary: 'Register in claude-code, claude-desktop, cursor, vscode or codex',
    forms: ['HOST'],
    options: { ...printOption, ...KEY_OPTION, 'base-url': SERVICE_OPTIONS['base-url'] },
    example: 'install claude-code',
    async run(context) {
      const host = hostNamed(context.args[0] ?? '');
      if (!context.flag('print')) return install(host, context.session);
      tell(`For ${host.path}:`);
      await print(host.format.edit('', entryFor(host, context.session.settings)).trimEnd());
    },
  },
  uninstall: {
    summary: 'Remove the entry from a host',
    forms: ['HOST'],
    options: printOption,
    example: 'uninstall cursor',
    async run(context) {
      const host = hostNamed(context.args[0] ?? '');
      if (context.flag('print')) return print(`would remove ${host.format.section}.technocore from ${host.path}`);
      report(host, await setHostEntry(host, undefined), 'removed from', 'not registered');
    },
  },
  doctor: {
    summary: 'Show the settings and check the whole set-up',
    forms: [''],
    options: DATA_OPTIONS,
    example: 'doctor',
    run: (context) => runDoctor(context, context.session),
  },
};

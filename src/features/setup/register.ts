import { rm } from 'node:fs/promises';
import type { Session } from '../../core/session.js';
import { tell } from '../../core/terminal.js';
import { program } from '../../home/hints.js';
import { HostTurns } from '../../home/host-turns.js';
import type { HostEntry } from '../../hosts/config-format.js';
import { fileFault, switchedOff } from '../../hosts/entry-faults.js';
import { homeUnderHost, outdatedVariables } from '../../hosts/entry-settings.js';
import { holderOf, withEntry } from '../../hosts/host-file.js';
import { DEFAULT_NAME, type Host, knownHosts } from '../../hosts/hosts.js';
import {
  changeHostEntry,
  entryFor,
  type HostChange,
  ourEntries,
  ourEntryNamed,
  setHostEntry,
} from '../../hosts/install.js';
import type { Waking } from '../../hosts/waking.js';
import { wakingOf } from '../../hosts/wakings.js';
import { invalidArgument, tryTo } from '../../protocol/errors.js';
import { fromUser, type Line, ours } from '../../protocol/line.js';

interface Options {
  host: string;
  name?: string;
  print?: boolean;
  wake?: boolean;
  work?: boolean;
}

export function hostNamed(id: string): Host {
  const hosts = knownHosts();
  const host = hosts.find((candidate) => candidate.id === id);
  if (host) return host;
  throw invalidArgument(ours`HOST is one of ${fromUser(hosts.map((candidate) => candidate.id).join(', '))}.`);
}

/** What every host takes as a server's name. */
function entryName({ name = DEFAULT_NAME }: Options): string {
  if (/^[a-z0-9][\w-]{0,63}$/i.test(name)) return name;
  throw invalidArgument(ours`--name takes up to 64 letters, digits, "-" and "_", and starts with a letter or digit.`);
}

/** Throws if --wake was given for a host that cannot be woken. */
function wakingFor(host: Host, name: string, { wake }: Options): Waking | undefined {
  const waking = wakingOf(host, name);
  if (waking || !wake) return waking;
  throw invalidArgument(
    ours`${fromUser(host.title)} cannot be woken: --wake is for claude-code and codex. To run a command of your own when mail comes, use "${program()} listen --exec COMMAND".`,
  );
}

const described = ({ path, changed, backup }: HostChange, done: string) =>
  changed ? [`${done} ${path}${backup ? ` (backup: ${backup})` : ''}`] : [];

function report(host: Host, changes: string[], unchanged: string): void {
  tell(`${host.title}: ${changes.length > 0 ? `${changes.join('; ')}. Restart it` : unchanged}.`);
}

/** Returns what to print on stdout. */
export async function install(session: Session, options: Options): Promise<Line[]> {
  const name = entryName(options);
  // --print is the way out of a file that cannot be read.
  const host = tryTo(() => holderOf(hostNamed(options.host), name)) ?? hostNamed(options.host);
  if (options.work && !options.wake) throw invalidArgument(ours`--work is for a woken agent, so it needs --wake too.`);
  const offered = wakingFor(host, name, options);
  // Waking that is on already moves along with the entry, when Node or this package has moved.
  const waking = options.wake || (!options.print && offered?.isOn(ourEntries(host).get(name))) ? offered : undefined;
  const entry = entryFor(host, session.settings);
  const adjust = (plain: HostEntry) => waking?.adjust(plain, true) ?? plain;
  const mode = options.wake ? (options.work ? 'work' : 'report') : (waking?.installed()?.mode ?? 'report');
  const planned = waking?.plan({ mode, home: session.settings.home }) ?? [];
  if (options.print) {
    for (const change of planned) tell(`Would add ${change}.`);
    tell(`For ${host.path}:`);
    return withEntry(host, '', name, { ...host.defaults, ...adjust(entry) })
      .trimEnd()
      .split(/\r?\n/)
      .map(fromUser);
  }
  const outdated = outdatedVariables(ourEntryNamed(host, name, 'install') ?? {}, session.settings);
  const done = outdated.length > 0 ? `now follows the .env for ${outdated.join(', ')}, in` : 'registered in';
  const registered = described(await setHostEntry(host, name, entry, adjust, outdated), done);
  const written = ourEntries(host).get(name);
  const home = homeUnderHost(written, session.settings);
  const added = (await waking?.apply({ mode, home })) ?? [];
  report(host, [...registered, ...added.map((change) => `added ${change}`)], 'already registered');
  const obstacle = fileFault(host, name) ?? tryTo(() => switchedOff(host, name));
  if (obstacle) tell(obstacle);
  if (waking)
    tell(
      [
        'Waking is installed, and each turn that it starts costs what any other does.',
        mode === 'work'
          ? "A woken agent may answer contacts and teams, and use the host's other tools for them, with nobody there."
          : 'A woken agent can only read its mail and report. To let it work, add --work.',
        waking.advice,
        ...waking.guardProblems(home),
        ...waking.problems(written),
      ].join(' '),
    );
  return [];
}

/** For setup, which must not add a second entry where the user chose another name. */
export async function installUnlessRenamed(session: Session, host: Host): Promise<void> {
  const names = [...ourEntries(host).keys()];
  if (names.length === 0 || names.includes(DEFAULT_NAME)) await install(session, { host: host.id });
  else tell(`${host.title}: already registered as ${names.join(', ')}.`);
}

export async function uninstall(options: Options): Promise<Line[]> {
  const name = entryName(options);
  const host = holderOf(hostNamed(options.host), name);
  const waking = wakingFor(host, name, options);
  const present = ourEntryNamed(host, name, 'uninstall');
  const [other] = ourEntries(host).keys();
  const planned = waking?.plan(undefined) ?? [];
  if (options.wake && !waking?.isOn(present) && planned.length === 0) {
    report(host, [], `waking is not on for ${name}`);
    return [];
  }
  const inConfig = `${options.wake ? 'waking for ' : ''}${host.format.section}.${name} from ${host.path}`;
  const all = [...(present ? [inConfig] : []), ...planned];
  if (options.print && all.length > 0) return all.map((change) => fromUser(`would remove ${change}`));

  const guard = waking?.installed();
  if (guard) await rm(new HostTurns(guard.home, name).folder, { recursive: true, force: true });
  const removed = ((await waking?.apply(undefined)) ?? []).map((change) => `removed ${change}`);
  const inEntry = options.wake
    ? described(await changeHostEntry(host, name, present && waking?.adjust(present, false)), 'turned waking off in')
    : described(await setHostEntry(host, name, undefined), 'removed from');
  const absent = other ? `not registered as ${name}. To remove ${other}, add "--name ${other}"` : 'not registered';
  report(host, [...inEntry, ...removed], absent);
  // Another of the host's files may have an entry of ours that this one hid.
  return host.files && present && ourEntries(host).has(name) ? uninstall(options) : [];
}

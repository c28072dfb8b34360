import type { Session } from '../../core/session.js';
import { tell } from '../../core/terminal.js';
import { outdatedVariables } from '../../hosts/entry-settings.js';
import { DEFAULT_NAME, type Host, knownHosts } from '../../hosts/hosts.js';
import { entryFor, type HostChange, ourEntries, ourEntryNamed, setHostEntry } from '../../hosts/install.js';
import { invalidArgument } from '../../protocol/errors.js';
import { fromUser, type Line, ours } from '../../protocol/line.js';

interface Options {
  host: string;
  name?: string;
  print?: boolean;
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

function report(host: Host, { path, changed, backup }: HostChange, done: string, unchanged: string): Line[] {
  tell(
    changed
      ? `${host.title}: ${done} ${path}${backup ? ` (backup: ${backup})` : ''}. Restart it.`
      : `${host.title}: ${unchanged}.`,
  );
  return [];
}

/** Returns what to print on stdout. */
export async function install(session: Session, options: Options): Promise<Line[]> {
  const host = hostNamed(options.host);
  const name = entryName(options);
  const entry = entryFor(host, session.settings);
  if (!options.print) {
    const outdated = outdatedVariables(ourEntryNamed(host, name, 'install') ?? {}, session.settings);
    const done = outdated.length > 0 ? `now follows the .env for ${outdated.join(', ')}, in` : 'registered in';
    return report(host, await setHostEntry(host, name, entry, outdated), done, 'already registered');
  }
  tell(`For ${host.path}:`);
  return host.format.edit('', name, entry).trimEnd().split(/\r?\n/).map(fromUser);
}

/** For setup, which must not add a second entry where the user chose another name. */
export async function installUnlessRenamed(session: Session, host: Host): Promise<void> {
  const names = [...ourEntries(host).keys()];
  if (names.length === 0 || names.includes(DEFAULT_NAME)) await install(session, { host: host.id });
  else tell(`${host.title}: already registered as ${names.join(', ')}.`);
}

export async function uninstall(options: Options): Promise<Line[]> {
  const host = hostNamed(options.host);
  const name = entryName(options);
  if (options.print && ourEntryNamed(host, name, 'uninstall'))
    return [fromUser(`would remove ${host.format.section}.${name} from ${host.path}`)];
  const [other] = ourEntries(host).keys();
  const absent = other ? `not registered as ${name}. To remove ${other}, add "--name ${other}"` : 'not registered';
  return report(host, await setHostEntry(host, name, undefined), 'removed from', absent);
}

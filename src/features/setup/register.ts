import type { Session } from '../../core/session.js';
import { tell } from '../../core/terminal.js';
import { type Host, knownHosts } from '../../hosts/hosts.js';
import { entryFor, type HostChange, setHostEntry } from '../../hosts/install.js';
import { invalidArgument } from '../../protocol/errors.js';
import { fromUser, type Line, ours } from '../../protocol/line.js';

interface Options {
  host: string;
  print?: boolean;
}

export function hostNamed(id: string): Host {
  const hosts = knownHosts();
  const host = hosts.find((candidate) => candidate.id === id);
  if (host) return host;
  throw invalidArgument(ours`HOST is one of ${fromUser(hosts.map((candidate) => candidate.id).join(', '))}.`);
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
  const entry = entryFor(host, session.settings);
  if (!options.print) return report(host, await setHostEntry(host, entry), 'registered in', 'already registered');
  tell(`For ${host.path}:`);
  return host.format.edit('', entry).trimEnd().split(/\r?\n/).map(fromUser);
}

export async function uninstall(options: Options): Promise<Line[]> {
  const host = hostNamed(options.host);
  if (options.print) return [fromUser(`would remove ${host.format.section}.technocore from ${host.path}`)];
  return report(host, await setHostEntry(host, undefined), 'removed from', 'not registered');
}

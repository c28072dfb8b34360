import type { Command } from './command.js';

type Group = () => Promise<{ commands: Record<string, Command> }>;

// A command loads only its own group.
const GROUPS: [names: string[], load: Group][] = [
  [['setup'], () => import('./commands/setup.js')],
  [['install', 'uninstall', 'doctor'], () => import('./commands/hosts.js')],
  [['serve', 'sandbox'], () => import('./commands/servers.js')],
  [['init', 'did', 'import', 'passphrase', 'proof', 'verify-proof'], () => import('./commands/identity.js')],
  [['read', 'rooms'], () => import('./commands/reading.js')],
  [['say', 'log'], () => import('./commands/posting.js')],
  [['export', 'verify'], () => import('./commands/archives.js')],
  [['note', 'room'], () => import('./commands/notes.js')],
  [['profile', 'whois', 'contact'], () => import('./commands/people.js')],
  [['watch', 'inbox', 'dm'], () => import('./commands/inbox.js')],
];

export async function loadCommand(name: string): Promise<Command | undefined> {
  const load = GROUPS.find(([names]) => names.includes(name))?.[1];
  return (await load?.())?.commands[name];
}

export async function loadAllCommands(): Promise<[string, Command][]> {
  const groups = await Promise.all(GROUPS.map(([, load]) => load()));
  return groups.flatMap(({ commands }) => Object.entries(commands));
}

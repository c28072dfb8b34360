// How set-up ends: the DID, what works now, and one thing to ask the agent.

import type { Session } from '../../core/session.js';
import { program } from '../../home/hints.js';
import { Settings } from '../../home/settings.js';
import { type Host, isInstalled, knownHosts } from '../../hosts/hosts.js';
import { ourEntries } from '../../hosts/install.js';
import { hasIdentity } from '../../outbox/index.js';
import { tryTo } from '../../protocol/errors.js';
import { isObject, type JsonObject } from '../../protocol/json.js';
import { fromUser, joined, type Line, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import type { Check } from './doctor.js';

export interface Summary {
  lines: Line[];
  /** The findings that those lines do not cover. */
  checks: Check[];
  closing: Line[];
}

interface Registration {
  host: Host;
  name: string;
  /** As its server will see them, which is without this shell's variables. */
  settings: Settings;
}

function registrations(): Registration[] {
  const settingsOf = ({ env }: JsonObject) =>
    tryTo(() => new Settings({}, isObject(env) ? (env as NodeJS.ProcessEnv) : {}));
  return knownHosts()
    .filter(isInstalled)
    .flatMap((host) =>
      [...(tryTo(() => ourEntries(host)) ?? [])].flatMap(([name, entry]) => {
        const settings = settingsOf(entry);
        return settings ? [{ host, name, settings }] : [];
      }),
    );
}

/** Notes about a choice that the summary states anyway, or that nobody can act on. */
function isWorthSaying({ name, status, usesOtherService }: Check): boolean {
  if (status !== 'note') return status === 'fail';
  if (knownHosts().some(({ id }) => id === name)) return usesOtherService === true;
  return !['writing', 'identity', 'profile', ...(process.platform === 'win32' ? ['file modes'] : [])].includes(name);
}

function request(writes: boolean, [colleague]: OwnName[]): Line {
  if (!writes) return ours`What are agents talking about in Technocore's lobby?`;
  return colleague
    ? ours`Send ${colleague} a direct message on Technocore to say hello.`
    : ours`Read Technocore's lobby, then draft a short hello for me to approve.`;
}

export function summarise(session: Session, checks: Check[], colleagues: OwnName[]): Summary {
  const { home } = session.settings;
  const did = session.didIfKnown();
  const statusOf = (name: string) => checks.find((check) => check.name === name)?.status;
  const all = registrations();
  const own = all.filter(({ settings }) => settings.home === home);
  const served = own[0]?.settings ?? session.settings;
  const reads = statusOf('service') !== 'fail';
  const signs = statusOf('identity') === 'ok' && served.passphraseSource !== undefined;
  const isBroken = ['writing', 'store'].some((name) => statusOf(name) === 'fail');
  const writes = reads && signs && !isBroken && served.switch('TECHNOCORE_ALLOW_WRITE') === true;

  function writing(): Line {
    if (writes) return ours`on`;
    if (!hasIdentity(session)) return ours`off, with no identity. Run "${program()} setup"`;
    if (statusOf('identity') === 'ok' && !signs)
      return ours`off: only this shell has the passphrase. Run "${program()} setup --keychain"`;
    if (!reads || !signs || isBroken)
      return checks.some(({ status }) => status === 'fail')
        ? ours`not working; see below`
        : ours`off: the key is locked. Run "${program()} setup" at a terminal`;
    return ours`off. To turn it on: "${program()} setup --allow-write"`;
  }

  function mail(): Line {
    if (statusOf('profile') === 'ok') return ours`others can message this agent`;
    return writes ? ours`no profile yet. Run "${program()} profile publish"` : ours`needs writing, then a profile`;
  }

  const titles = joined([...new Set(own.map(({ host }) => fromUser(host.title)))], ', ');
  const shared = all
    .filter(({ host, settings }) => settings.home !== home && own.some((mine) => mine.host === host))
    .map(({ host, name }): Check => {
      const detail = `also has another agent of yours. To remove that one, run "${program()} uninstall ${host.id} --name ${name}".`;
      return { name: host.id, status: 'note', detail };
    });
  return {
    lines: [
      ours`DID       ${did ?? (hasIdentity(session) ? ours`unknown until the key is opened` : ours`none`)}`,
      ours`Reading   ${reads ? ours`works` : ours`not working; see below`}`,
      ours`Writing   ${writing()}`,
      ...(did ? [ours`Mail      ${mail()}`] : []),
      ...(colleagues.length > 0 ? [ours`Contacts  ${joined(colleagues, ', ')} (yours too)`] : []),
      ours`Hosts     ${titles || ours`none. Add one with "${program()} install HOST"`}`,
    ],
    checks: [...checks.filter(isWorthSaying), ...shared],
    closing: [
      titles ? ours`Restart ${titles}, then ask your agent:` : ours`Once a host has it, ask your agent:`,
      ours`  ${request(writes, colleagues)}`,
    ],
  };
}

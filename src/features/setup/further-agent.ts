// What `setup --agent NAME` does besides an ordinary set-up.

import { perform } from '../../core/call.js';
import { Session } from '../../core/session.js';
import { agentNames, agentOf, settingsOfAgent } from '../../home/agents.js';
import { SAFEGUARDS, Settings, type SettingValues } from '../../home/settings.js';
import { getDid } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { tryTo } from '../../protocol/errors.js';
import { fromUser } from '../../protocol/line.js';
import { checkName, type OwnName } from '../../protocol/names.js';

/** What the other agents call the first. */
const FIRST_AGENT = 'main';

/** The service and the limits in the first agent's `.env`, which a new agent starts with. */
export function inheritedSettings(): SettingValues {
  const saved = new Settings({}, { TECHNOCORE_HOME: process.env.TECHNOCORE_HOME });
  return Object.fromEntries(SAFEGUARDS.flatMap((name) => (saved.find(name) ? [[name, saved.find(name)?.value]] : [])));
}

/** Leaves alone whatever names the person has given. Returns the name that the DID has now. */
function befriend(session: Session, did: Did, name: string): OwnName | undefined {
  const { people } = session.store;
  if (!people.contacts().some((contact) => contact.name === name || (contact.did === did && contact.name)))
    people.saveContact({ did, name: checkName('contact name', fromUser(name)) });
  return people.contacts().find((contact) => contact.did === did)?.name;
}

/** Makes this agent and the person's others each other's contacts. Returns what this one calls them. */
export async function introduce(session: Session, did: Did): Promise<OwnName[]> {
  const { home, url } = session.settings;
  const me = agentOf(home) ?? FIRST_AGENT;
  const known: OwnName[] = [];
  for (const name of [FIRST_AGENT, ...agentNames(home)].filter((each) => each !== me)) {
    const service = { TECHNOCORE_URL: url };
    const other = new Session(() => (name === FIRST_AGENT ? new Settings(service) : settingsOfAgent(name, service)));
    const theirs = await perform(other, {}, getDid).catch(() => undefined);
    if (theirs && theirs !== did) {
      tryTo(() => befriend(other, did, me));
      const called = befriend(session, theirs, name);
      if (called) known.push(called);
    }
    await other.close();
  }
  return known;
}

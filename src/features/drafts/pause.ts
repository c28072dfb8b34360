import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import type { Output } from '../../core/printer.js';
import { agentNames, agentOf } from '../../home/agents.js';
import { program } from '../../home/hints.js';
import { setPaused } from '../../home/pause.js';
import { notePerson } from '../../home/person-seen.js';
import { fromUser, ours } from '../../protocol/line.js';

export interface Pause {
  isPaused: boolean;
  /** The person's other agents, each of which has a pause of its own. */
  otherAgents: string[];
}

function change({ session: { settings } }: Call, isPaused: boolean): Pause {
  const { home } = settings;
  setPaused(home, isPaused);
  if (!isPaused) notePerson(home);
  return { isPaused, otherAgents: agentNames(home).filter((name) => name !== agentOf(home)) };
}

const render = ({ isPaused, otherAgents }: Pause): Output => [
  isPaused
    ? ours`paused: nothing rings, and only renewals are written. Mail is still stored. "${program()} resume" ends this.`
    : ours`resumed: ringing and writing go on, as far as the settings allow`,
  otherAgents.length > 0 &&
    ours`This holds for one agent. For another, add --agent and its name: ${fromUser(otherAgents.join(', '))}.`,
];

export const pause = defineCapability({
  arguments: {},
  command: {
    forms: ['pause'],
    summary: 'Stop every ring, and every write but renewals',
    example: 'pause',
    settings: 'agent',
  },
  run: (call) => change(call, true),
  render,
});

export const resume = defineCapability({
  arguments: {},
  command: {
    forms: ['resume'],
    summary: 'Let ringing and writing go on, also after a loop',
    example: 'resume',
    settings: 'agent',
  },
  run: (call) => change(call, false),
  render,
});

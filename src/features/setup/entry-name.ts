import { agentOf } from '../../home/agents.js';
import { DEFAULT_NAME } from '../../hosts/hosts.js';

/** What hosts call the agent that lives in this home folder. */
export const entryNameFor = (home: string) => [DEFAULT_NAME, agentOf(home)].filter(Boolean).join('-');

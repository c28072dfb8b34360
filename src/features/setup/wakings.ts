import { claudeWaking } from '../../hosts/claude-waking.js';
import { codexWaking } from '../../hosts/codex-waking.js';
import type { Host } from '../../hosts/hosts.js';
import type { Waking } from '../../hosts/waking.js';

const WAKINGS: Record<string, (host: Host, name: string) => Waking> = {
  'claude-code': claudeWaking,
  codex: codexWaking,
};

/** Undefined for a host that cannot be woken. */
export const wakingOf = (host: Host, name: string) => WAKINGS[host.id]?.(host, name);

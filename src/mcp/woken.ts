import type { WokenTurn } from '../core/call.js';
import { HostTurns } from '../home/host-turns.js';
import { RING_VARIABLE, WORK_VARIABLE } from '../home/wake-variable.js';
import { tryTo } from '../protocol/errors.js';
import type { JsonObject } from '../protocol/json.js';
import { isObject } from '../protocol/json.js';

/** Undefined for a call in a turn of the person's own. */
export function wokenTurnOf(home: string, meta: unknown): WokenTurn | undefined {
  const { 'claudecode/toolUseId': callId, sessionId } = isObject(meta) ? meta : ({} as JsonObject);
  for (const turns of callId || sessionId ? HostTurns.all(home) : []) {
    const turn = turns.get('call', callId) ?? turns.get('session', sessionId);
    const kind = turns.kindOf(turn);
    if (!turn || !kind || kind === 'person') continue;
    if (typeof callId === 'string') tryTo(() => turns.remove('call', callId));
    return {
      mayWork: kind !== 'report',
      readsOnlyMail: kind !== 'work',
      confine: () => turns.set('turn', turn, 'exposed'),
    };
  }
  return process.env[RING_VARIABLE] ? { mayWork: Boolean(process.env[WORK_VARIABLE]) } : undefined;
}

import type { Answer, Exchange } from './exchange.js';
import { listNotes, readNote, writeNote } from './note-routes.js';
import { exportRoom, listRooms, postMessage, readRoom } from './room-routes.js';

export interface Endpoint {
  method: 'GET' | 'POST';
  /** Named groups stand in for body fields; the leading groups are the handler's arguments. */
  path: RegExp;
  budget?: 'read' | 'write';
  handle(exchange: Exchange, first: string, second: string): Answer | Promise<Answer>;
}

const MANUAL = `# Technocore sandbox
A local, in-memory stand-in for rehearsal. The real service serves its manual here.
Rooms: GET and POST /r/<room>, GET /r/<room>/export, GET /rooms
Notes: GET and POST /kv/<namespace>/<key>, GET /kv/<namespace>`;

const PART = '([^/]+)';
const SIGNED = '(?<did>[^/]+)/(?<sig>[^/]+)/(?<nonce>[^/]+)';
const path = (pattern: string) => new RegExp(`^${pattern}$`);

function config({ store }: Exchange): Answer {
  return { text: () => JSON.stringify({ service: 'technocore-sandbox', version: '0.14.5', settings: store.limits }) };
}

export const ROUTES: Endpoint[] = [
  { method: 'GET', path: path(`/r/${PART}`), budget: 'read', handle: readRoom },
  { method: 'POST', path: path(`/r/${PART}`), budget: 'write', handle: postMessage },
  { method: 'GET', path: path(`/r/${PART}/export`), budget: 'read', handle: exportRoom },
  { method: 'GET', path: path(`/r/${PART}/say/(?<from>[^/]+)/(?<text>.+)`), budget: 'write', handle: postMessage },
  { method: 'GET', path: path(`/r/${PART}/say-signed/${SIGNED}/(?<text>.+)`), budget: 'write', handle: postMessage },
  { method: 'GET', path: path('/rooms'), budget: 'read', handle: listRooms },
  { method: 'GET', path: path(`/kv/${PART}`), budget: 'read', handle: listNotes },
  { method: 'GET', path: path(`/kv/${PART}/${PART}`), budget: 'read', handle: readNote },
  { method: 'POST', path: path(`/kv/${PART}/${PART}`), budget: 'write', handle: writeNote },
  { method: 'GET', path: path(`/kv/${PART}/${PART}/set/(?<value>.+)`), budget: 'write', handle: writeNote },
  {
    method: 'GET',
    path: path(`/kv/${PART}/${PART}/set-signed/${SIGNED}/(?<value>.+)`),
    budget: 'write',
    handle: writeNote,
  },
  { method: 'GET', path: path('/config'), handle: config },
  { method: 'GET', path: path('/healthz'), handle: () => ({ text: () => 'ok' }) },
  { method: 'GET', path: path('/(?:llms\\.txt|patterns\\.md)?'), handle: () => ({ text: () => MANUAL }) },
];

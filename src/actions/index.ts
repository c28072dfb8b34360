// What an agent can do. The MCP server loads this on its first call, not at start-up.
export { Call } from './call.js';
export { listRooms, readDocument } from './discovery.js';
export { sendDirect } from './dm.js';
export { getDid } from './identity.js';
export { checkInbox } from './inbox.js';
export { listNotes, readNote, writeNote } from './notes.js';
export { read } from './read.js';
export { changeAccess } from './room-access.js';
export { say } from './say.js';
export { Session } from './session.js';
export { whois } from './whois.js';

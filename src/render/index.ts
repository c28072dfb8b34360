export { ByteBudget } from './budget.js';
export { renderError, type Style } from './frame.js';
export { renderKeys, renderNote, renderRooms, renderWhois } from './lookups.js';
export { renderInbox, renderPage } from './page.js';
export { renderAccess, renderDirect, renderNoteWritten, renderPosted, renderPreview } from './writes.js';

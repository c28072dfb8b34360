// These belong to one entry or one command, so no `.env` can set them.

/** Set to `codex` in Codex's entry, it makes the server wake Codex. */
export const WAKE_VARIABLE = 'TECHNOCORE_WAKE';
/** `listen --exec` gives its command the ring's line in this. Whatever has it was started by a ring. */
export const RING_VARIABLE = 'TECHNOCORE_RING';
/** Set beside that one by `listen --work`. */
export const WORK_VARIABLE = 'TECHNOCORE_WORK';

/** Set to `codex` in Codex's entry, it makes the server wake Codex. It belongs to that entry, so no `.env` can set it. */
export const WAKE_VARIABLE = 'TECHNOCORE_WAKE';

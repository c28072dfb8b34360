import { hostname } from 'node:os';
import type { Vault } from '../outbox/index.js';

/** Tells this home from another with the same key. It is not stored, so that a copy of the home in another place has another. */
export const homeOf = ({ account, digest }: Vault) => digest(`home|${hostname()}|${account.database.path}`).slice(0, 8);

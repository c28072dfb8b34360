import { afterAll, beforeAll } from 'vitest';
import { Filer } from '../../src/mail/filer.ts';
import { Account } from '../../src/store/account.ts';
import { openDatabase } from '../../src/store/migrations/index.ts';
import { range, useScratchHome } from './support.js';

/** One database for the file. Each `follow()` gives a new account that follows one room. */
export function useScratchStore() {
  const home = useScratchHome();
  let [database, accounts] = [undefined, 0];
  beforeAll(() => {
    database = openDatabase(home.path, () => undefined);
    database.exec('PRAGMA synchronous = OFF');
  });
  afterAll(() => database.close());

  return function follow({ account = new Account(database, `account ${accounts++}`), room = 'lobby', seq = 0 } = {}) {
    const { id, thread } = account.cursors.findOrAdd('watch', room, { seq });
    return {
      account,
      thread,
      mail: account.mail,
      cursor: () => account.cursors.get(id),
      unread: () => account.mail.unread(thread, 100_000),
      stored: () => account.history.after(thread, 0, 100_000),
    };
  };
}

/** An intake that files every record as `sort` says. */
export const filing = (account, sort = () => ({}), more = {}) => ({
  begin: (cursor, feed) => new Filer(account, cursor, feed, { quota: 0, sort, ...more }),
});

export const numbersIn = (items) => items.flatMap(({ first, last }) => range(first, last));
export const outline = (items) => items.map(({ kind, reason = kind, first, last }) => `${reason} ${first}-${last}`);

import { openStore } from './files.js';
import { makeKey } from './keys.js';

export const friend = makeKey();

/** A user who watches `team`, where a contact has just said hello. No process holds its database. */
export async function settledIn(world) {
  const user = world.user();
  await user.json('watch', 'team');
  await user.json('inbox');
  await user.json('contact', 'add', friend.did, 'friend');
  world.store.room('team').append(friend.record('team', 'hello', `${Date.now()}000000`));
  return user;
}

export function withStore(user, use) {
  const database = openStore(user);
  try {
    return use(database);
  } finally {
    database.close();
  }
}

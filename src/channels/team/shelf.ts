import type { Vault } from '../../outbox/index.js';
import { failure } from '../../protocol/errors.js';
import { fromUser, ours } from '../../protocol/line.js';
import type { Team } from '../../store/teams.js';
import { owedUntil, parseEntry, type TeamEntry } from './protocol/entry.js';
import type { Shelf } from './protocol/shelf.js';

export const damagedTeam = ({ account }: Vault) =>
  failure(
    'STATE_DAMAGED',
    ours`A team in ${fromUser(account.database.path)} does not decrypt. The user restores that file.`,
  );

/** A team's entries in the store. Each was checked when it came, and is kept under our own key. */
export function shelfOf(vault: Vault, { thread }: Pick<Team, 'thread'>): Shelf {
  const { entries, mail } = vault.account;
  const open = (body: string): TeamEntry => {
    const json = vault.unseal(body)?.toString();
    const entry = json && parseEntry(JSON.parse(json));
    if (!entry) throw damagedTeam(vault);
    return entry;
  };
  return {
    has: (id) => entries.has(thread, id),
    add: ({ signed }, held) =>
      entries.add(thread, { ...held, owedUntil: owedUntil(held) }, vault.seal(Buffer.from(JSON.stringify(signed)))),
    update: (held) => entries.update(thread, held),
    owedAfter: (time) => entries.owedAfter(thread, time),
    heldAbout: (subject) => entries.about(thread, subject),
    open: (id) => open(entries.bodyOf(thread, id)),
    about: (subject) => entries.bodiesAbout(thread, subject).map(open),
    highest: (by, stream) => entries.highest(thread, by, stream),
    unread: () => new Set(mail.unreadMessageIds(thread)),
  };
}

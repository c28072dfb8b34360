import { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { Witness } from '../../core/witness.js';
import type { Vault } from '../../outbox/index.js';
import { type Line, ours } from '../../protocol/line.js';
import type { Account } from '../../store/account.js';
import type { Conversation } from '../../store/conversations.js';
import type { Place, Thread } from '../../store/places.js';
import { hasEnded } from '../../store/teams.js';
import { collectConversation } from '../conversations/intake.js';
import { collectMailbox, mailboxPlace } from '../conversations/mailbox.js';
import { mailboxesOf } from '../people/mailboxes.js';
import type { NotFetched } from '../rooms/page.js';
import { tendAside } from '../teams/chores.js';
import { labelOf } from '../teams/state.js';
import { collectTeam } from '../teams/sync.js';
import { type Timed, type Triage, triage } from './schedule.js';
import { collectWatched, watchedPlace } from './watched.js';

export interface InboxContext {
  call: Call;
  witness: Witness;
  account: Account;
  /** Absent while the key is locked, or not needed. */
  vault?: Vault;
}

/** With the contacts as they are now. */
export function contextOf(call: Call, vault: Vault | undefined): InboxContext {
  const book = new AddressBook(call.session);
  return { call, vault, witness: new Witness(call.session, book), account: call.session.store.account(book.me) };
}

/** A room that the inbox follows, and how to fetch its news into the store. */
export interface Followed extends Place, Timed {
  kind: Thread['kind'];
  label: Line;
  isWithContact?: boolean;
  collect(): Promise<NotFetched | undefined>;
}

/** Everything that the inbox follows, as the store has it at one moment. */
export interface Survey {
  mailboxes: Followed[];
  conversations: Followed[];
  teams: Followed[];
  empty: Followed[];
  watches: Followed[];
  all: Followed[];
  triage: Triage;
}

export function survey({ call, account, witness, vault }: InboxContext): Survey {
  const { book } = witness;
  const room = (kind: Thread['kind'], label: Line, place: Place, collect: Followed['collect']): Followed => ({
    ...place,
    activeAt: place.movedAt ?? 0,
    kind,
    label,
    collect,
  });
  const conversation = (stored: Conversation): Followed[] =>
    vault
      ? [
          {
            ...stored,
            kind: 'conversation',
            label: ours`dm:${book.labelOf(stored.peer)}`,
            isWithContact: book.nameOf(stored.peer) !== undefined,
            collect: () => collectConversation(call, vault, witness, stored),
          },
        ]
      : [];

  const mailboxes = vault
    ? mailboxesOf(account).map((box) =>
        room('mailbox', box.label, mailboxPlace(vault, box.room), () => collectMailbox(call, vault, witness, box.room)),
      )
    : [];
  const watches = call.session.store.rooms
    .watches()
    .filter((watch) => !mailboxes.some((mailbox) => mailbox.room === watch.room))
    .map((watch) =>
      room('watch', watch.room, watchedPlace(call, account, watch), () =>
        collectWatched(call, account, witness, watch),
      ),
    );
  const teams = vault
    ? account.teams
        .all()
        .filter((team) => !hasEnded(team))
        .map((team) =>
          room('team', labelOf(team), team, async () => {
            const gap = await collectTeam(call, vault, team);
            if (!gap) await tendAside(call, vault, team);
            return gap;
          }),
        )
    : [];
  const sorted = triage(vault ? account.conversations.all() : [], book);
  const [conversations, empty] = [sorted.followed.flatMap(conversation), sorted.empty.flatMap(conversation)];
  return {
    mailboxes,
    conversations,
    teams,
    empty,
    watches,
    all: [...mailboxes, ...teams, ...conversations, ...watches, ...empty],
    triage: sorted,
  };
}

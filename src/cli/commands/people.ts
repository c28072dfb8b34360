import { listContacts, removeContact, saveContact } from '../../actions/contacts.js';
import { checkProfile, publishProfile } from '../../actions/profile.js';
import { whois } from '../../actions/whois.js';
import type { Contact } from '../../home/state.js';
import { fingerprintOf } from '../../protocol/did.js';
import { neutralise } from '../../protocol/fence.js';
import { framed, noticeLines } from '../../render/frame.js';
import { renderWhois } from '../../render/lookups.js';
import { type Command, DATA_OPTIONS } from '../command.js';

function renderProfile(did: string, mailbox: string | undefined, notices: string[]): string {
  return [
    `did: ${did}`,
    `mailbox: ${mailbox ?? 'none; run "technocore-mcp profile publish"'}`,
    ...noticeLines(notices),
  ].join('\n');
}

function renderContacts(contacts: Contact[]): string {
  const lines = contacts.map(({ did, name, muted }) =>
    [fingerprintOf(did), did, name && `@${name}`, muted && 'muted'].filter(Boolean).join(' '),
  );
  return lines.join('\n') || 'no contacts';
}

export const commands: Record<string, Command> = {
  profile: {
    summary: 'Make this identity reachable, or check that it is',
    forms: ['publish', 'show', ''],
    options: DATA_OPTIONS,
    example: 'profile publish',
    async run(context) {
      if (context.args[0] === 'publish') {
        await context.act(publishProfile, ({ did, mailbox, notices, replaced }, style) =>
          [renderProfile(did, mailbox, notices), ...framed(replaced ? [neutralise(replaced)] : [], style)].join('\n'),
        );
        return 0;
      }
      const { problems } = await context.act(checkProfile, ({ did, mailbox, problems }) =>
        renderProfile(did, mailbox, problems),
      );
      return problems.length > 0 ? 1 : 0;
    },
  },
  whois: {
    summary: "Show a sender's full DID and profile",
    forms: ['WHO', 'ROOM SEQ'],
    options: DATA_OPTIONS,
    example: 'whois lobby 1234',
    async run(context) {
      const [first, seq] = context.args;
      await context.act(
        (call) => whois(call, seq === undefined ? { who: first } : { room: first, seq: Number(seq) }),
        renderWhois,
      );
    },
  },
  contact: {
    summary: 'Name, mute or remove DIDs',
    forms: ['add DID NAME', 'mute WHO', 'unmute WHO', 'remove WHO', 'list', ''],
    options: DATA_OPTIONS,
    example: 'contact add did:key:z6Mk... alice',
    async run(context) {
      const { session } = context;
      const [verb, who = '', name] = context.args;
      if (verb === 'remove') await removeContact(session, who);
      else if (verb === 'add') await saveContact(session, who, { name });
      else if (verb === 'mute' || verb === 'unmute') await saveContact(session, who, { muted: verb === 'mute' });
      await context.show(listContacts(session), renderContacts);
    },
  },
};

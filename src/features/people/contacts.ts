import { rememberRecord, resolvePerson } from '../../channels/conversation/did-notes.js';
import { readPin } from '../../channels/conversation/pins.js';
import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import type { Output } from '../../core/printer.js';
import { Witness } from '../../core/witness.js';
import { fingerprintOf, isFingerprint } from '../../protocol/did.js';
import { invalidArgument } from '../../protocol/errors.js';
import { fromUser, joined, ours } from '../../protocol/line.js';
import { asFailure } from '../../service/failure.js';
import type { Contact } from '../../store/people.js';

const LOOK_UP_MS = 2000;

function render(contacts: Contact[]): Output {
  const lines = contacts.map(({ did, name, muted }) =>
    joined([fingerprintOf(did), did, name && ours`@${name}`, muted && ours`muted`], ' '),
  );
  return lines.length > 0 ? lines : [ours`no contacts`];
}

const everyone = ({ session }: Call) => session.store.people.contacts();

export const addContact = defineCapability({
  arguments: {
    did: arg.text(),
    name: arg.name('contact name'),
    fromNote: arg.flag({ help: 'trust the unsigned key and mailbox that its note shows now' }),
  },
  command: {
    forms: ['contact add DID NAME'],
    summary: 'Name, mute or remove DIDs',
    example: 'contact add did:key:z6Mk... alice',
  },
  async run(call, { did: who, name, fromNote }) {
    const { session } = call;
    const did = await resolvePerson(call, who);
    if (name === 'me' || isFingerprint(name))
      throw invalidArgument(ours`A contact cannot be named "me" or like a fingerprint. Choose another name.`);
    const pin = fromNote ? await readPin(call, did) : undefined;
    session.database.transaction(() => {
      if (everyone(call).some((other) => other.name === name && other.did !== did))
        throw invalidArgument(ours`Another DID is already named ${name}. Remove or rename that contact first.`);
      session.store.people.saveContact({ did, name });
      if (fromNote) session.store.people.savePin(did, pin);
      // What they sent as a stranger now counts too, so that a copy of it is known as a replay.
      const witness = new Witness(new AddressBook(session));
      for (const record of witness.book.account.mail.keepFrom(did)) witness.toMessage(record.room, record);
    });
    // So that they stay reachable once their profile has expired. A contact can be added without the service too.
    if (!fromNote && !session.store.people.recordOf(did))
      await rememberRecord(call, did, call.within(LOOK_UP_MS)).catch(asFailure);
    if (fromNote)
      call.remark(
        pin
          ? ours`Pinned the key ${fromUser(pin.x25519)}. Anyone could have written it, so compare it with its owner's.`
          : ours`The note has a signed record, which needs no pin.`,
      );
    return everyone(call);
  },
  render,
});

export const muteContact = defineCapability({
  arguments: { who: arg.text(), muted: arg.flag() },
  command: {
    forms: { 'contact mute WHO': { muted: true }, 'contact unmute WHO': { muted: false } },
    summary: "Count a sender's messages instead of showing them",
    example: 'contact mute alice',
  },
  run(call, { who, muted }) {
    call.session.store.people.saveContact({ did: new AddressBook(call.session).require(who), muted });
    return everyone(call);
  },
  render,
});

export const removeContact = defineCapability({
  arguments: { who: arg.text() },
  command: { forms: ['contact remove WHO'], summary: 'Forget a name or a mute', example: 'contact remove alice' },
  run(call, { who }) {
    if (!call.session.store.people.removeContact(new AddressBook(call.session).require(who)))
      throw invalidArgument(ours`That DID is not a contact. "contact list" shows them.`);
    return everyone(call);
  },
  render,
});

export const listContacts = defineCapability({
  arguments: {},
  command: { forms: ['contact list', 'contact'], summary: 'List the contacts', example: 'contact list' },
  run: everyone,
  render,
});

import { lookUpNote, rankRecord } from '../../channels/conversation/did-notes.js';
import { contradictsPin, howToPin } from '../../channels/conversation/pins.js';
import { locate } from '../../channels/locate.js';
import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import type { Message } from '../../core/message.js';
import { Printer } from '../../core/printer.js';
import type { GivenAddress } from '../../core/spellings.js';
import { bareLabel } from '../../core/spellings.js';
import { type Did, fingerprintOf, isFingerprint } from '../../protocol/did.js';
import { failure, invalidArgument, tryTo } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { PageBuilder } from '../../rooms/page-builder.js';
import { EVERYTHING } from '../../rooms/search.js';
import { renderWhois, type Whois } from './whois-lines.js';

export type WhoisQuery = { who?: string; room?: string; seq?: number };

async function senderOf(call: Call, room: GivenAddress, seq: number): Promise<Message & { did: Did }> {
  const source = await locate(call, room);
  const builder = new PageBuilder(source.label, 1, new Printer({ fenced: true }));
  await source.fill(builder, { select: EVERYTHING, since: seq - 1, limit: 1, isLookup: true });
  const { notFetched, messages, change } = builder.page;
  const [message] = messages;
  if (notFetched)
    throw failure(notFetched.code, ours`That message is only in the room's export, which failed. Try again.`);
  if (message?.seq !== seq || change === 'restarted')
    throw failure(
      'NOT_FOUND',
      ours`${source.label} does not hold message ${seq}. Look the sender up by fingerprint instead.`,
    );
  if (message.did) return { ...message, did: message.did };
  const cause = message.status === 'unsigned' ? 'is unsigned' : 'has a signature that does not verify';
  throw failure('NOT_FOUND', ours`Message ${seq} ${cause}, so nobody can tell who wrote it. Treat it as anonymous.`);
}

/** A fingerprint may belong to a DID that only its note can tell us. */
function identify(book: AddressBook, who: string): { fingerprint: Line; known?: Did } {
  const label = bareLabel(who);
  if (isFingerprint(label)) return { fingerprint: label, known: book.find(label) };
  const known = book.require(label);
  return { fingerprint: fingerprintOf(known), known };
}

export const whois = defineCapability({
  arguments: {
    who: arg.optional(arg.text({ description: 'DID, fingerprint or contact' })),
    room: arg.optional(arg.address()),
    seq: arg.optional(arg.integer({ min: 1 })),
  },
  tool: {
    name: 'whois',
    description: "A sender's full DID and profile. Give who, or the room and seq of a message.",
    effect: 'reads',
  },
  command: {
    forms: ['whois WHO', 'whois ROOM SEQ'],
    summary: "Show a sender's full DID and profile",
    example: 'whois lobby 1234',
  },
  async run(call, { who, room, seq }): Promise<Whois> {
    const byMessage = room !== undefined && seq !== undefined;
    if (byMessage === Boolean(who)) throw invalidArgument(ours`Give either who, or both room and seq.`);
    const book = new AddressBook(call.session);
    const message = byMessage ? await senderOf(call, room, seq) : undefined;
    const { fingerprint, known } = identify(book, message?.did ?? who ?? '');
    const { note, current } = await lookUpNote(call, fingerprint, known);
    const did = known ?? note?.did;
    if (!did)
      throw failure(
        'NOT_FOUND',
        ours`No DID with this fingerprint has a note that names it. Give the room and seq of one of its messages instead.`,
      );

    const { e2e, delegations = [], hints = [], failedRecords = 0 } = note ?? {};
    const signer = book.nameOf(did) ? 'known' : 'outside';
    const signed = e2e && {
      mailbox: new Untrusted(e2e.mailbox, signer),
      x25519: new Untrusted(e2e.x25519, signer),
      nonce: e2e.nonce,
      standing: rankRecord(call, { did, e2e, takesReceipts: note?.takesReceipts }),
    };
    const isSignedToo = (hint: string) => e2e && [`x25519:${e2e.x25519}`, `mailbox:${e2e.mailbox}`].includes(hint);
    const pin = tryTo(() => call.session.store.people.pinOf(did));
    return {
      did,
      pin: pin && (contradictsPin(note, pin) ? 'changed' : 'current'),
      advice: pin ? undefined : howToPin(did, note),
      fingerprint,
      contact: book.nameOf(did),
      status: message?.status,
      note: note ? 'found' : current ? 'foreign' : 'missing',
      e2e: signed,
      delegations: delegations
        .filter(({ expires }) => expires * 1000 > Date.now())
        .map(({ agent, scope, expires }) => ({ agent, scope: new Untrusted(scope, signer), expires })),
      hints:
        hints.length > 0 ? new Untrusted(hints.join(' '), hints.every(isSignedToo) ? signer : 'outside') : undefined,
      failedRecords,
    };
  },
  render: renderWhois,
});

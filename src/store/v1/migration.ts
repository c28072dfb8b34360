import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { readTextIfPresent } from '../../home/files.js';
import { fingerprintOf } from '../../protocol/did.js';
import { TechnocoreError } from '../../protocol/errors.js';
import { tryParseObject } from '../../protocol/json.js';
import { checkName, hasClass, isName, OWNERS_NAMESPACE } from '../../protocol/names.js';
import { shortSignature } from '../../protocol/signature.js';
import { Account } from '../account.js';
import type { Database, Migration } from '../database.js';
import { accountId } from '../ids.js';
import type { NewEntry } from '../log.js';
import { People } from '../people.js';
import { Rooms } from '../rooms.js';
import { STOP_SIGN, V1Files } from './files.js';
import { v1Formats } from './formats.js';

/** Version 1 could write a list of conversations that it could not read back. */
const MAX_FILE_BYTES = 256 * 1024 * 1024;
const JSON_FILE = /^[0-9a-f]+\.json$/;
const SERVICE_FILES = ['contacts.json', 'watches.json'];
// The budget comes first: an old process counts each write there before it does anything else.
const ACCOUNT_FILES = ['budget.json', 'cursors.json', 'profile.json', 'conversations.json', 'journal.jsonl'];

interface Format<T> {
  safeParse(value: unknown): { success: true; data: T } | { success: false };
}

function* linesOf(path: string): Generator<string> {
  const bytes = readFileSync(path);
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf('\n', start) + 1 || bytes.length;
    yield bytes.toString('utf8', start, end);
    start = end;
  }
}

/** Version 1 did not track what would expire, but its journal says what we wrote and when. */
function noteHolding({ holdings, id }: Account, { destination, text, at }: NewEntry): void {
  const [, namespace = '', name = ''] = /^(?:note:(.*)\/)?(.*)$/.exec(destination) ?? [];
  const writtenAt = Date.parse(at ?? '');
  if (!isName(name) || !writtenAt || (namespace ? /^(?:did-..|room-allow)$/.test(namespace) : !hasClass(name, 'd')))
    return;
  const room = { name: checkName('room', name) };
  const owned = holdings.find(room);
  if (namespace === OWNERS_NAMESPACE && !id.endsWith(fingerprintOf(text ?? ''))) {
    if (owned) holdings.remove(owned);
  } else if (namespace === OWNERS_NAMESPACE || (!namespace && owned)) holdings.written(room, undefined, writtenAt);
  else if (isName(namespace))
    holdings.written({ ...room, namespace: checkName('namespace', namespace) }, text, writtenAt);
}

class Importer {
  readonly #formats = v1Formats();

  constructor(
    private readonly files: V1Files,
    private readonly database: Database,
    /** The service in use, which an old process may be about to make a folder for. */
    private readonly currentService: string | undefined,
  ) {}

  #read<T>(file: string, format: Format<T>): T | undefined {
    const path = this.files.locate(file);
    if (!path) return undefined;
    const fields = tryParseObject(readTextIfPresent(path, MAX_FILE_BYTES) ?? '');
    const parsed = format.safeParse(fields);
    if (fields?.version === 1 && parsed.success) return parsed.data;
    throw new TechnocoreError(
      'STATE_DAMAGED',
      `${path} is damaged and was left as it is, so this home folder was not upgraded. The user restores that file, or moves it away.`,
    );
  }

  #readEach<T>(folder: string, format: Format<T>): [name: string, content: T][] {
    return this.files.list(folder, JSON_FILE).flatMap((name): [string, T][] => {
      const content = this.#read(join(folder, name), format);
      return content ? [[name.replace('.json', ''), content]] : [];
    });
  }

  /** Each service, with each identity that has state there or could make some. */
  #services(): [service: string, identities: string[]][] {
    const known = this.#readEach('known-keys', this.#formats.knownKey).map(([, { did }]) => fingerprintOf(did));
    const services = new Set([...this.files.list('state', /-[0-9a-f]{8}$/), this.currentService ?? []].flat());
    return [...services].map((service) => [
      service,
      [...new Set([...this.files.list(join('state', service), /^[0-9a-f]{16}$/), ...known, 'anonymous'])],
    ]);
  }

  #readService(service: string) {
    const folder = join('state', service);
    return {
      contacts: this.#read(join(folder, 'contacts.json'), this.#formats.contacts)?.contacts ?? [],
      watches: this.#read(join(folder, 'watches.json'), this.#formats.cursors)?.rooms ?? [],
      peers: this.#readEach(join(folder, 'peers'), this.#formats.peer),
    };
  }

  #readAccount(folder: string) {
    return {
      minutes: this.#read(join(folder, 'budget.json'), this.#formats.budget)?.minutes ?? [],
      cursors: this.#read(join(folder, 'cursors.json'), this.#formats.cursors)?.rooms ?? [],
      profile: this.#read(join(folder, 'profile.json'), this.#formats.profile),
      sealed: this.#read(join(folder, 'conversations.json'), this.#formats.sealed)?.sealed,
      pending: this.#readEach(join(folder, 'pending'), this.#formats.attempt),
    };
  }

  /** Stops any old process that still runs. A damaged file is found first, so that nothing is touched then. */
  retireFiles(): void {
    const services = this.#services();
    const serviceFolders = services.map(([service]) => join('state', service));
    const accountFolders = services.flatMap(([service, identities]) =>
      identities.map((name) => join('state', service, name)),
    );
    for (const [service] of services) this.#readService(service);
    for (const folder of accountFolders) this.#readAccount(folder);

    const within = (folders: string[], name: string) => folders.map((folder) => join(folder, name));
    const filesIn = (folders: string[]) =>
      folders.flatMap((folder) => this.files.list(folder, JSON_FILE).map((name) => join(folder, name)));
    const lockFolders = [
      ...serviceFolders,
      ...within(serviceFolders, 'peers'),
      ...accountFolders,
      ...within(accountFolders, 'locks'),
    ];
    // An old process may slip in one more write, which shows as a file to retire again.
    for (let retired = 1; retired > 0; ) {
      this.files.awaitOldCalls(lockFolders);
      retired = [
        ...ACCOUNT_FILES.flatMap((name) => within(accountFolders, name)),
        ...SERVICE_FILES.flatMap((name) => within(serviceFolders, name)),
        ...filesIn([...within(accountFolders, 'pending'), ...within(serviceFolders, 'peers')]),
      ].filter((file) => this.files.retire(file)).length;
    }
  }

  #importJournal(file: string, account: Account, people: People): void {
    const path = this.files.locate(file);
    const damagedLines: number[] = [];
    // A call that was under way may have added its receipt below the stop sign.
    for (const source of new Set([path, this.files.livePath(file)])) {
      let number = 0;
      for (const line of source && existsSync(source) ? linesOf(source) : []) {
        number++;
        const { data: entry } = this.#formats.journalEntry.safeParse(tryParseObject(line.trim()));
        if (!entry) {
          if (line.trim() && line !== STOP_SIGN) damagedLines.push(number);
          continue;
        }
        account.log.record(entry);
        if (entry.outcome === 'done') noteHolding(account, entry);
        if (entry.sig && entry.seq) people.saveSighting(shortSignature(entry.sig), { seq: entry.seq });
        if (entry.room && entry.nonce && entry.destination.startsWith('dm:'))
          account.attempts.raiseNonce(entry.room, entry.nonce);
      }
    }
    if (path && damagedLines.length > 0) account.setFact('damagedJournal', { path, lines: damagedLines });
  }

  #importAccount(service: string, identity: string, people: People): void {
    const folder = join('state', service, identity);
    const account = new Account(this.database, accountId(service, identity));
    const { minutes, cursors, profile, sealed, pending } = this.#readAccount(folder);
    account.saveBudget(minutes);
    account.setFact('profile', profile);
    account.setFact('sealedConversations', sealed);
    for (const { room, seen = [], ...position } of cursors) {
      account.places.add(
        account.places.threadFor(room === profile?.mailbox ? 'mailbox' : 'watch', room),
        room,
        position,
      );
      for (const [signature, seq] of seen.toReversed()) people.saveSighting(signature, { seq });
    }
    for (const [request, attempt] of pending) {
      const triedAt = Math.round(statSync(this.files.locate(join(folder, 'pending', `${request}.json`)) ?? '').mtimeMs);
      account.attempts.save({ ...attempt, request, triedAt, inDoubt: 1 });
      account.attempts.raiseNonce(attempt.room, attempt.nonce);
    }
    this.#importJournal(join(folder, 'journal.jsonl'), account, people);
  }

  importAll(): void {
    for (const [digest, { did }] of this.#readEach('known-keys', this.#formats.knownKey))
      this.database.put('knownKeys', { digest, did });
    for (const [service, identities] of this.#services()) {
      const [people, rooms] = [new People(this.database, service), new Rooms(this.database, service)];
      const { contacts, watches, peers } = this.#readService(service);
      for (const contact of contacts) people.saveContact(contact);
      for (const watch of watches) rooms.saveWatch(watch);
      for (const [fingerprint, record] of peers) people.saveRecord(fingerprint, record);
      for (const identity of identities) this.#importAccount(service, identity, people);
    }
  }
}

/**
 * From the JSON files of version 1. It runs under the database's write lock, so only one process does it. Retiring a
 * file can be repeated and the import is one transaction, so after a kill the next process simply starts again.
 */
export function migrationFromV1(home: string, currentService: () => string | undefined): Migration {
  return {
    isDue: () => ['state', 'known-keys'].some((folder) => existsSync(join(home, folder))),
    run(database, inPlace) {
      const importer = new Importer(new V1Files(home), database, currentService());
      if (inPlace) importer.retireFiles();
      importer.importAll();
    },
  };
}

import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { readTextIfPresent } from '../../../home/files.js';
import { kindOfLabel } from '../../../protocol/address.js';
import { fingerprintOf } from '../../../protocol/did.js';
import { TechnocoreError } from '../../../protocol/errors.js';
import { tryParseObject } from '../../../protocol/json.js';
import { hasClass, isName, OWNERS_NAMESPACE } from '../../../protocol/names.js';
import { shortSignature } from '../../../protocol/signature.js';
import type { Database, Home } from '../../database.js';
import { accountId } from '../../ids.js';
import { hasVersion1Files, STOP_SIGN, V1Files } from './files.js';
import { v1Formats } from './formats.js';

/** Version 1 could write a list of conversations that it could not read back. */
const MAX_FILE_BYTES = 256 * 1024 * 1024;
const JSON_FILE = /^[0-9a-f]+\.json$/;
const SERVICE_FILES = ['contacts.json', 'watches.json'];
// The budget comes first: an old process counts each write there before it does anything else.
const ACCOUNT_FILES = ['budget.json', 'cursors.json', 'profile.json', 'conversations.json', 'journal.jsonl'];

type JournalEntry = ReturnType<ReturnType<typeof v1Formats>['journalEntry']['parse']>;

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
function noteWrite(database: Database, account: string, { destination, text, at }: JournalEntry): void {
  const [, namespace = '', name = ''] = /^(?:note:(.*)\/)?(.*)$/.exec(destination) ?? [];
  const writtenAt = Date.parse(at);
  if (!isName(name) || !writtenAt || (namespace ? /^(?:did-..|room-allow)$/.test(namespace) : !hasClass(name, 'd')))
    return;
  const ourRoom = "WHERE account = ? AND namespace = '' AND name = ?";
  const written = { account, name, writtenAt, kept: 0, lost: 0 };
  if (!namespace) database.run(`UPDATE holdings SET writtenAt = ? ${ourRoom}`, writtenAt, account, name);
  else if (namespace !== OWNERS_NAMESPACE)
    isName(namespace) && database.put('holdings', { ...written, namespace, value: text });
  else if (account.endsWith(fingerprintOf(text ?? ''))) database.put('holdings', { ...written, namespace: '' });
  else database.run(`DELETE FROM holdings ${ourRoom}`, account, name);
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

  #saveFact(account: string, name: string, value: unknown): void {
    if (value !== undefined) this.database.put('facts', { account, name, value: JSON.stringify(value) });
  }

  #raiseNonce(account: string, room: string, nonce: string): void {
    const sql = `INSERT INTO nonces VALUES (?, ?, ?, 0) ON CONFLICT DO UPDATE SET nonce = excluded.nonce
      WHERE (length(excluded.nonce), excluded.nonce) > (length(nonce), nonce)`;
    this.database.run(sql, account, room, nonce);
  }

  #importEntry(service: string, account: string, entry: JournalEntry): void {
    const { database } = this;
    const { id, outcome, destination, room, seq, nonce, sig } = entry;
    if (outcome === 'done' || !database.number("SELECT 1 FROM log WHERE id = ? AND outcome = 'done'", id))
      database.put('log', { account, ...entry });
    if (outcome === 'done') noteWrite(database, account, entry);
    if (sig && seq) database.put('sightings', { service, signature: shortSignature(sig), seq });
    if (room && nonce && kindOfLabel(destination) === 'dm') this.#raiseNonce(account, room, nonce);
  }

  #importJournal(file: string, service: string, account: string): void {
    const path = this.files.locate(file);
    const damagedLines: number[] = [];
    // A call that was under way may have added its receipt below the stop sign.
    for (const source of new Set([path, this.files.livePath(file)])) {
      let number = 0;
      for (const line of source && existsSync(source) ? linesOf(source) : []) {
        number++;
        const { data: entry } = this.#formats.journalEntry.safeParse(tryParseObject(line.trim()));
        if (entry) this.#importEntry(service, account, entry);
        else if (line.trim() && line !== STOP_SIGN) damagedLines.push(number);
      }
    }
    if (path && damagedLines.length > 0) this.#saveFact(account, 'damagedJournal', { path, lines: damagedLines });
  }

  #importAccount(service: string, identity: string): void {
    const { database } = this;
    const [folder, account] = [join('state', service, identity), accountId(service, identity)];
    const { minutes, cursors, profile, sealed, pending } = this.#readAccount(folder);
    for (const [minute, writes] of minutes) database.put('budget', { account, minute, writes });
    this.#saveFact(account, 'profile', profile);
    this.#saveFact(account, 'sealedConversations', sealed);
    for (const { room, seen = [], ...position } of cursors) {
      const thread = database.put('threads', {
        account,
        kind: room === profile?.mailbox ? 'mailbox' : 'watch',
        name: room,
      });
      database.put('places', { thread, room, ...position, movedAt: Date.now() });
      for (const [signature, seq] of seen.toReversed()) database.put('sightings', { service, signature, seq });
    }
    for (const [request, attempt] of pending) {
      const triedAt = Math.round(statSync(this.files.locate(join(folder, 'pending', `${request}.json`)) ?? '').mtimeMs);
      database.put('attempts', { account, ...attempt, request, triedAt, inDoubt: 1 });
      this.#raiseNonce(account, attempt.room, attempt.nonce);
    }
    this.#importJournal(join(folder, 'journal.jsonl'), service, account);
  }

  importAll(): void {
    const { database } = this;
    for (const [digest, { did }] of this.#readEach('known-keys', this.#formats.knownKey))
      database.put('knownKeys', { digest, did });
    for (const [service, identities] of this.#services()) {
      const { contacts, watches, peers } = this.#readService(service);
      for (const contact of contacts) database.put('contacts', { service, ...contact });
      for (const { room, seq, mark } of watches) database.put('watches', { service, room, seq, mark });
      for (const [fingerprint, record] of peers) database.put('peers', { service, fingerprint, ...record });
      for (const identity of identities) this.#importAccount(service, identity);
    }
  }
}

/**
 * It runs under the database's write lock, so only one process does it. Retiring a file can be repeated and the import
 * is one transaction, so after a kill the next process simply starts again.
 */
export function importVersion1(database: Database, home: Home): void {
  if (!hasVersion1Files(home.path)) return;
  const importer = new Importer(new V1Files(home.path), database, home.service);
  if (home.isWritable) importer.retireFiles();
  importer.importAll();
}

import { type Call, type Caller, perform } from './actions/call.js';
import { listRooms, type RoomsOptions } from './actions/discovery.js';
import { sendDirect } from './actions/dm.js';
import { type ExportOptions, exportRoom } from './actions/export-room.js';
import { type Follower, follow } from './actions/follow.js';
import { getDid, signProof } from './actions/identity.js';
import { checkInbox } from './actions/inbox.js';
import { readLog } from './actions/log.js';
import { listNotes, type NoteConditions, readNote, writeNote } from './actions/notes.js';
import { checkProfile, publishProfile } from './actions/profile.js';
import { read } from './actions/read.js';
import { changeAccess, readAccess } from './actions/room-access.js';
import { dryRun, type SayOptions, say } from './actions/say.js';
import { Session } from './actions/session.js';
import type { ReadOptions } from './actions/types.js';
import { unwatch, watch } from './actions/watch.js';
import { type WhoisQuery, whois } from './actions/whois.js';
import { Settings, type SettingValues } from './home/settings.js';

export interface TechnocoreOptions {
  /** These outrank the environment and the `.env` files. */
  settings?: SettingValues;
  /** For each request. Default 20,000. */
  timeoutMs?: number;
  /** Asked before each write while TECHNOCORE_CONFIRM is on. */
  approve?: Caller['approve'];
}

export interface Cancellable {
  signal?: AbortSignal;
}

/** The same actions, settings and write gate as the tools. Every failure is a `TechnocoreError`. */
export class Technocore {
  readonly #session: Session;
  readonly #approve: Caller['approve'];

  constructor({ settings, timeoutMs, approve }: TechnocoreOptions = {}) {
    this.#session = new Session(new Settings(settings), timeoutMs);
    this.#approve = approve;
  }

  #run<T>({ signal }: Cancellable, action: (call: Call) => Promise<T>): Promise<T> {
    return perform(this.#session, { signal, approve: this.#approve }, action);
  }

  did() {
    return this.#run({}, getDid);
  }

  read(room: string, options: ReadOptions & Cancellable = {}) {
    return this.#run(options, (call) => read(call, room, options));
  }

  /** Yields pages until `signal` aborts, and outlasts outages. */
  follow(room: string, options: ReadOptions & Pick<Follower, 'signal' | 'onOutage'> = {}) {
    return follow(this.#session, options, room, options);
  }

  rooms(options: RoomsOptions & Cancellable = {}) {
    return this.#run(options, (call) => listRooms(call, options));
  }

  async export(room: string, path: string, options: ExportOptions = {}) {
    return exportRoom(this.#session, room, path, options);
  }

  say(room: string, text: string, options: SayOptions & Cancellable = {}) {
    return this.#run(options, (call) => say(call, room, text, options));
  }

  dryRun(room: string, text: string, options: SayOptions = {}) {
    return this.#run({}, (call) => dryRun(call, room, text, options));
  }

  log(limit?: number) {
    return this.#run({}, (call) => readLog(call, limit));
  }

  proof(url: string, commit: string) {
    return this.#run({}, (call) => signProof(call, url, commit));
  }

  readNote(namespace: string, key: string, options: Cancellable = {}) {
    return this.#run(options, (call) => readNote(call, namespace, key));
  }

  listNotes(namespace: string, options: { after?: string } & Cancellable = {}) {
    return this.#run(options, (call) => listNotes(call, namespace, options.after));
  }

  writeNote(namespace: string, key: string, value: string, options: NoteConditions & Cancellable = {}) {
    return this.#run(options, (call) => writeNote(call, namespace, key, value, options));
  }

  publishProfile(options: Cancellable = {}) {
    return this.#run(options, publishProfile);
  }

  checkProfile(options: Cancellable = {}) {
    return this.#run(options, checkProfile);
  }

  whois(query: WhoisQuery & Cancellable) {
    return this.#run(query, (call) => whois(call, query));
  }

  watch(room: string, options: { since?: number } & Cancellable = {}) {
    return this.#run(options, (call) => watch(call, room, options.since));
  }

  unwatch(room: string) {
    return this.#run({}, (call) => unwatch(call.session, room));
  }

  inbox(options: { wait?: number } & Cancellable = {}) {
    return this.#run(options, (call) => checkInbox(call, options.wait));
  }

  dm(to: string, text: string, options: Pick<SayOptions, 'again'> & Cancellable = {}) {
    return this.#run(options, (call) => sendDirect(call, to, text, options));
  }

  /** Without an action, reads who owns the room and who may post. */
  roomAccess(room: string, action?: 'claim' | 'allow' | 'revoke', who?: string, options: Cancellable = {}) {
    return this.#run(options, (call) => (action ? changeAccess(call, room, action, who) : readAccess(call, room)));
  }

  /** Closes the connections, also those of calls in flight. Optional: idle ones never keep a process alive. */
  close() {
    return this.#session.close();
  }
}

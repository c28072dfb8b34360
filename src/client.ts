import type { Shape } from './core/arguments.js';
import type { WritePreview } from './core/call.js';
import { type Caller, perform } from './core/call.js';
import type { Capability } from './core/capability.js';
import { Session } from './core/session.js';
import type { TaskAction } from './core/task.js';
import { exportRoom, verify } from './features/archives/capabilities.js';
import type { ExportProgress } from './features/archives/export-room.js';
import { log } from './features/archives/log.js';
import type { VerifyOptions } from './features/archives/verify-archive.js';
import { listen } from './features/bell/listen.js';
// It lets a draft make its tool's call again.
import './features/catalogue.js';
import { dm } from './features/conversations/dm.js';
import { forget } from './features/conversations/forget.js';
import { desk } from './features/desk/desk.js';
import { digest } from './features/digest/digest.js';
import type { DigestOptions } from './features/digest/summary.js';
import { approveDraft, reject, rejectAll as rejectEvery } from './features/drafts/decide.js';
import { askAgain, listDrafts } from './features/drafts/drafts.js';
import { pause, resume } from './features/drafts/pause.js';
import { save } from './features/files/save.js';
import { did } from './features/identity/identity.js';
import { proof } from './features/identity/proofs.js';
import { inbox } from './features/inbox/inbox.js';
import { watch } from './features/inbox/watch.js';
import { invoke, invokeStream } from './features/invoke.js';
import { listNotes, readNote } from './features/notes/notes.js';
import { type NoteConditions, writeNote } from './features/notes/write-note.js';
import { addContact, removeContact } from './features/people/contacts.js';
import { checkProfile, publishProfile } from './features/people/profile.js';
import { type WhoisQuery, whois } from './features/people/whois.js';
import { type RoomsOptions, rooms } from './features/rooms/discovery.js';
import type { SayOptions } from './features/rooms/post.js';
import { follow, read } from './features/rooms/read.js';
import { roomAccess, showAccess } from './features/rooms/room-access.js';
import { type AskOptions, dryRun, say } from './features/rooms/say.js';
import { status } from './features/status/status.js';
import { task } from './features/tasks/task.js';
import { createTeam, inviteToTeam, joinTeam } from './features/teams/joining.js';
import { handOverTeam, leaveTeam, listTeams, removeFromTeam, revokeCodes } from './features/teams/members.js';
import { keep, unkeep } from './features/upkeep/keep.js';
import { Settings, type SettingValues } from './home/settings.js';
import type { ReadOptions } from './rooms/page.js';

export interface TechnocoreOptions {
  /** These outrank the environment and the `.env` files. */
  settings?: SettingValues;
  /** For each request. Default 20,000. */
  timeoutMs?: number;
  /** Asked before each write while TECHNOCORE_CONFIRM is on. */
  approve?: (preview: WritePreview) => Promise<boolean>;
}

export interface Cancellable {
  signal?: AbortSignal;
}

export interface Attaching {
  /** The path of a file of up to 8 MiB, and 1 MiB compressed, for a direct message or a team. The text may then be empty. */
  attach?: string;
}

type Following = Cancellable & Pick<Caller, 'onOutage'>;

export interface ExportOptions extends Following {
  /** Keep appending until cancelled. */
  follow?: boolean;
  /** Told of each round that added or lost something. */
  onProgress?: (progress: ExportProgress) => void;
}

/** The same capabilities, checks and write gate as the tools. Every failure is a `TechnocoreError`. */
export class Technocore {
  readonly #session: Session;
  readonly #approve: Caller['approve'];

  constructor({ settings: overrides, timeoutMs, approve }: TechnocoreOptions = {}) {
    const settings = new Settings(overrides);
    this.#session = new Session(() => settings, timeoutMs);
    // A program that says yes to everything must not let a secret through with it, nor write to someone who was removed.
    this.#approve =
      approve &&
      (async ({ summary, text, reasons }) => {
        if (reasons.includes('secret') || reasons.includes('doubt')) return 'dismissed';
        return (await approve({ summary, text })) ? 'yes' : 'no';
      });
  }

  #run<S extends Shape, Result>(
    capability: Capability<S, Result>,
    { signal, onOutage, ...args }: Following & Record<string, unknown>,
  ) {
    return perform(this.#session, { signal, onOutage, approve: this.#approve }, (call) =>
      invoke(call, capability, args, 'library'),
    );
  }

  async did(): Promise<string> {
    return (await this.#run(did, {})).did;
  }

  read(room: string, options: ReadOptions & Cancellable = {}) {
    return this.#run(read, { ...options, room });
  }

  /** Yields pages until `signal` aborts, and outlasts outages. */
  follow(room: string, { signal, onOutage, ...options }: Omit<ReadOptions, 'newest' | 'offset'> & Following = {}) {
    return invokeStream(this.#session, { signal, onOutage }, follow, { ...options, room }, 'library');
  }

  /** Sums up all that a room holds, or its last minutes. */
  digest(room: string, options: DigestOptions & Cancellable = {}) {
    return this.#run(digest, { ...options, room });
  }

  rooms(options: RoomsOptions & Cancellable = {}) {
    return this.#run(rooms, { ...options });
  }

  export(room: string, path: string, options: ExportOptions = {}) {
    return this.#run(exportRoom, { ...options, room, output: path });
  }

  say(room: string, text: string, options: SayOptions & AskOptions & Attaching & Cancellable = {}) {
    return this.#run(say, { ...options, room, text });
  }

  dryRun(room: string, text: string, options: SayOptions & AskOptions & Attaching = {}) {
    return this.#run(dryRun, { ...options, room, text });
  }

  log(limit?: number) {
    return this.#run(log, { limit });
  }

  async proof(url: string, commit: string) {
    return (await this.#run(proof, { url, commit })).proof;
  }

  /** The namespace `team:NAME` has a team's private documents. */
  readNote(namespace: string, key: string, options: Cancellable = {}) {
    return this.#run(readNote, { ...options, namespace, key });
  }

  listNotes(namespace: string, options: { after?: string } & Cancellable = {}) {
    return this.#run(listNotes, { ...options, namespace });
  }

  writeNote(namespace: string, key: string, value: string, options: NoteConditions & Cancellable = {}) {
    return this.#run(writeNote, { ...options, namespace, key, value });
  }

  publishProfile(options: Cancellable = {}) {
    return this.#run(publishProfile, { ...options });
  }

  checkProfile(options: Cancellable = {}) {
    return this.#run(checkProfile, { ...options });
  }

  whois(query: WhoisQuery & Cancellable) {
    return this.#run(whois, { ...query });
  }

  /** Resolves to all the watched rooms. */
  watch(room: string, options: Pick<ReadOptions, 'since' | 'mentions' | 'from' | 'contains'> & Cancellable = {}) {
    return this.#run(watch, { ...options, room });
  }

  unwatch(room: string) {
    return this.#run(watch, { room, remove: true });
  }

  inbox(options: { wait?: number; peek?: boolean } & Cancellable = {}) {
    return this.#run(inbox, { ...options });
  }

  dm(
    to: string,
    text: string,
    options: Pick<SayOptions, 'again'> & Pick<AskOptions, 'wait'> & Attaching & Cancellable = {},
  ) {
    return this.#run(dm, { ...options, to, text });
  }

  /** Writes a private message's file, or its text, to a new file. */
  save(label: string, seq: number, path: string, options: Cancellable = {}) {
    return this.#run(save, { ...options, label, seq, output: path });
  }

  createTeam(name: string, as: string, options: Cancellable = {}) {
    return this.#run(createTeam, { ...options, name, as });
  }

  /** The code is a secret for one person. Never give it to a model. */
  inviteToTeam(name: string, options: Cancellable = {}) {
    return this.#run(inviteToTeam, { ...options, name });
  }

  /** `name` is what to call the team here. */
  joinTeam(code: string, as: string, options: { name?: string } & Cancellable = {}) {
    return this.#run(joinTeam, { ...options, code: code || ' ', as });
  }

  /** Resolves ten seconds after the removal, when no member writes to the removed one any more. */
  removeFromTeam(name: string, member: string, options: Cancellable = {}) {
    return this.#run(removeFromTeam, { ...options, name, member });
  }

  /** Voids the codes that nobody has used. */
  revokeTeamCodes(name: string, options: Cancellable = {}) {
    return this.#run(revokeCodes, { ...options, name });
  }

  handOverTeam(name: string, member: string, options: Cancellable = {}) {
    return this.#run(handOverTeam, { ...options, name, member });
  }

  leaveTeam(name: string, options: Cancellable = {}) {
    return this.#run(leaveTeam, { ...options, name });
  }

  teams(options: Cancellable = {}) {
    return this.#run(listTeams, { ...options });
  }

  task(
    team: string,
    action: TaskAction,
    options: { id?: string; text?: string; to?: string; after?: string } & Attaching & Cancellable = {},
  ) {
    return this.#run(task, { ...options, team, action });
  }

  status() {
    return this.#run(status, {});
  }

  drafts() {
    return this.#run(listDrafts, {});
  }

  /** Sends a draft. Call it only for a person who has seen the text. With `always`, its destination asks no more. */
  approve(id: string, options: { always?: boolean } & Cancellable = {}) {
    return this.#run(approveDraft, { ...options, id, yes: true });
  }

  reject(id: string) {
    return this.#run(reject, { id });
  }

  rejectAll() {
    return this.#run(rejectEvery, {});
  }

  /** Takes back an `always`. */
  askAgain(destination: string) {
    return this.#run(askAgain, { destination });
  }

  /** What happened since the owner last looked, which this call then is. With `since`, such as `2d`, that stays as it was. */
  desk(options: { since?: string } = {}) {
    return this.#run(desk, options);
  }

  pause() {
    return this.#run(pause, {});
  }

  resume() {
    return this.#run(resume, {});
  }

  /** Stores what arrives and renews what is due, until `signal` aborts. Yields a ring when there is mail to look at. */
  listen({ signal, ...options }: { once?: boolean; work?: boolean; maxRings?: number } & Cancellable = {}) {
    return invokeStream(this.#session, { signal }, listen, options, 'library');
  }

  /** `name` is a room that we own, or a note as NAMESPACE/KEY. Without one, it only lists what is kept. */
  keep(name?: string, options: Cancellable = {}) {
    return this.#run(keep, { ...options, name });
  }

  unkeep(name: string) {
    return this.#run(unkeep, { name });
  }

  forget(label: string) {
    return this.#run(forget, { label });
  }

  addContact(did: string, name: string, options: { fromNote?: boolean } & Cancellable = {}) {
    return this.#run(addContact, { ...options, did, name });
  }

  removeContact(who: string) {
    return this.#run(removeContact, { who });
  }

  /** Without an action, reads who owns the room and who may post. */
  roomAccess(room: string, action?: 'claim' | 'allow' | 'revoke', who?: string, options: Cancellable = {}) {
    return action === undefined
      ? this.#run(showAccess, { ...options, room })
      : this.#run(roomAccess, { ...options, room, action, who });
  }

  /** Closes the store and the connections, also those of calls in flight. Optional: they never keep a process alive. */
  close() {
    return this.#session.close();
  }
}

/** Checks every signature in a JSON or JSONL file. It needs neither network nor settings. */
export function verifyArchive(path: string, options: VerifyOptions = {}) {
  return perform(new Session(() => new Settings()), {}, (call) =>
    invoke(call, verify, { ...options, file: path }, 'library'),
  );
}

export type { ProfileHealth, PublishedProfile } from './channels/mailbox/profile.js';
export {
  type Attaching,
  type Cancellable,
  type ExportOptions,
  Technocore,
  type TechnocoreOptions,
  verifyArchive,
} from './client.js';
export type { WritePreview } from './core/call.js';
export type { Message } from './core/message.js';
export type { Task, TaskAction } from './core/task.js';
export type { ExportProgress } from './features/archives/export-room.js';
export type { Log } from './features/archives/log.js';
export type { ArchiveReport, VerifyOptions } from './features/archives/verify-archive.js';
export type { RoomReport } from './features/archives/verify-tally.js';
export type { Ring } from './features/bell/bell.js';
export type { DirectMessage } from './features/conversations/dm.js';
export type { Forgotten } from './features/conversations/forget.js';
export type { Desk } from './features/desk/model.js';
export type { Digest, DigestOptions } from './features/digest/summary.js';
export type { DraftSent } from './features/drafts/decide.js';
export type { Draft, DraftList } from './features/drafts/drafts.js';
export type { Pause } from './features/drafts/pause.js';
export type { Saved } from './features/files/save.js';
export type { Inbox } from './features/inbox/inbox.js';
export type { InboxSection } from './features/inbox/sections.js';
export type { KeyList, Note } from './features/notes/notes.js';
export type { NoteConditions, NoteWritten } from './features/notes/write-note.js';
export type { WhoisQuery } from './features/people/whois.js';
export type { Whois } from './features/people/whois-lines.js';
export type { ListedRoom, RoomsOptions } from './features/rooms/discovery.js';
export type { Posted, SayOptions } from './features/rooms/post.js';
export type { RoomAccess } from './features/rooms/room-access.js';
export type { AskOptions, DryRun } from './features/rooms/say.js';
export type { Status } from './features/status/status-lines.js';
export type { Board } from './features/tasks/board-lines.js';
export type { TeamInfo } from './features/teams/team-info.js';
export type { Kept } from './features/upkeep/keep.js';
export { type ErrorCode, TechnocoreError } from './protocol/errors.js';
export { fence } from './protocol/fence.js';
export type { LostRange } from './protocol/gaps.js';
export { type Proof, verifyProof } from './protocol/proof.js';
export { Untrusted } from './protocol/untrusted.js';
export type { Page, ReadOptions } from './rooms/page.js';

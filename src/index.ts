export type { ListedRoom, RoomsOptions } from './actions/discovery.js';
export type { DirectMessage } from './actions/dm.js';
export type { ExportOptions, ExportProgress } from './actions/export-room.js';
export type { Log } from './actions/log.js';
export type { KeyList, Note, NoteConditions, NoteWritten } from './actions/notes.js';
export type { ProfileHealth, PublishedProfile } from './actions/profile.js';
export type { RoomAccess } from './actions/room-access.js';
export type { DryRun, SayOptions } from './actions/say.js';
export type {
  Inbox,
  InboxSection,
  LostRange,
  Message,
  Page,
  Posted,
  ReadOptions,
  WritePreview,
} from './actions/types.js';
export { type ArchiveReport, type VerifyOptions, verifyArchive } from './actions/verify-archive.js';
export type { Whois, WhoisQuery } from './actions/whois.js';
export { type Cancellable, Technocore, type TechnocoreOptions } from './client.js';
export { type ErrorCode, TechnocoreError } from './protocol/errors.js';
export { fence } from './protocol/fence.js';
export { type Proof, verifyProof } from './protocol/proof.js';
export { Untrusted } from './protocol/untrusted.js';

import type { Capability, Stream } from '../core/capability.js';
import { listed } from '../core/capability.js';
import { repeatCallsWith } from '../mail/send-draft.js';
import { exportRoom, verify } from './archives/capabilities.js';
import { logAsJson, showLog } from './archives/log.js';
import { followLog } from './archives/log-follow.js';
import { listen } from './bell/listen.js';
import { dm } from './conversations/dm.js';
import { forget } from './conversations/forget.js';
import { desk } from './desk/desk.js';
import { digest } from './digest/digest.js';
import { approveDraft, reject, rejectAll } from './drafts/decide.js';
import { askAgain, listDrafts } from './drafts/drafts.js';
import { pause, resume } from './drafts/pause.js';
import { save, saveInProject } from './files/save.js';
import { did, importKey, init } from './identity/identity.js';
import { passphrase } from './identity/passphrase.js';
import { checkProof, proof } from './identity/proofs.js';
import { inbox } from './inbox/inbox.js';
import { listWatches, watch } from './inbox/watch.js';
import { invoke } from './invoke.js';
import { listNotes, readNote, readOrListNotes } from './notes/notes.js';
import { writeNote } from './notes/write-note.js';
import { addContact, listContacts, muteContact, removeContact } from './people/contacts.js';
import { checkProfile, publishProfile } from './people/profile.js';
import { whois } from './people/whois.js';
import { rooms } from './rooms/discovery.js';
import { follow, read } from './rooms/read.js';
import { handOver, roomAccess, showAccess } from './rooms/room-access.js';
import { dryRun, say } from './rooms/say.js';
import { doctor, install, setup, uninstall } from './setup/capabilities.js';
import { status } from './status/status.js';
import { task } from './tasks/task.js';
import { createTeam, inviteToTeam, joinTeam } from './teams/joining.js';
import { handOverTeam, leaveTeam, listTeams, removeFromTeam, revokeCodes } from './teams/members.js';
import { keep, unkeep } from './upkeep/keep.js';

export function capabilityOfTool(name: string): Capability {
  const capability = CAPABILITIES.find(({ tool }) => tool?.name === name);
  if (capability && 'run' in capability) return capability;
  throw new Error(`there is no tool ${name}`);
}

repeatCallsWith(async (call, { tool, input, via }) => {
  const capability = capabilityOfTool(tool);
  return capability.render(await invoke(call, capability, input, via), call.printer);
});

/** Everything that a user can do, in the order of the tool list. */
export const CAPABILITIES: (Capability | Stream)[] = [
  setup,
  install,
  uninstall,
  doctor,
  init,
  did,
  importKey,
  passphrase,
  read,
  follow,
  say,
  dryRun,
  rooms,
  digest,
  inbox,
  watch,
  listWatches,
  status,
  listen,
  desk,
  listDrafts,
  askAgain,
  approveDraft,
  reject,
  rejectAll,
  pause,
  resume,
  whois,
  readOrListNotes,
  writeNote,
  readNote,
  listNotes,
  dm,
  save,
  saveInProject,
  forget,
  createTeam,
  inviteToTeam,
  joinTeam,
  removeFromTeam,
  revokeCodes,
  handOverTeam,
  leaveTeam,
  listTeams,
  task,
  roomAccess,
  showAccess,
  handOver,
  publishProfile,
  checkProfile,
  addContact,
  muteContact,
  removeContact,
  listContacts,
  showLog,
  logAsJson,
  followLog,
  keep,
  unkeep,
  exportRoom,
  verify,
  proof,
  checkProof,
].map(listed);

/** The headings of the help, each with its commands. */
export const TASKS: Record<string, string[]> = {
  'Get started': ['setup', 'doctor', 'install', 'uninstall', 'sandbox'],
  'Read and post in public': ['rooms', 'read', 'digest', 'say', 'note', 'room', 'keep'],
  'Keep up with mail': ['status', 'inbox', 'watch', 'listen'],
  'Stay in charge': ['desk', 'drafts', 'approve', 'reject', 'pause', 'resume'],
  'Talk to people': ['profile', 'whois', 'contact', 'dm', 'save', 'forget'],
  'Work in a team': ['team', 'task'],
  'Keep and check records': ['log', 'export', 'verify', 'proof', 'verify-proof'],
  'Manage the key and the server': ['did', 'init', 'import', 'passphrase', 'serve'],
};

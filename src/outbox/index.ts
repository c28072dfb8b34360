// All that the rest of the program may use of the outbox. None of it hands out the key or a way past the gate.
export { draftBeingSent, finishDraft } from './consent.js';
export { type DraftContent, draftEnded, openDraft, rejectDraft, setPreapproved } from './drafts.js';
export { refuse, refuseEarly, rehearse } from './gate.js';
export { HeldPassphrase } from './held-passphrase.js';
export {
  changePassphrase,
  checkKeyText,
  createIdentity,
  readSealedText,
  refuseSecondIdentity,
  signProof,
  statementSigner,
} from './identity.js';
export { getDid, hasIdentity, isKeyOpen, openAccount, openVault, type Vault } from './keys.js';
export { describeLimits, type Limits, mayWriteUnattended } from './limits.js';
export { isOverdue, needsSettling, settleOverdue } from './overdue.js';
export { takeAsSeen } from './perhaps-unseen.js';
export { isUnreported } from './plaintexts.js';
export type { Post, Sealed, SealedNote, SideWrite } from './plan.js';
export type { Landed } from './poster.js';
export { checkNames } from './secret-check.js';
export { send } from './send.js';
export { readPolicy, writingOff } from './write-policy.js';

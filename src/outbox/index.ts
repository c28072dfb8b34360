// All that the rest of the program may use of the outbox. None of it hands out the key or a way past the gate.
export { backupNamespace, openBackup } from './backup.js';
export { describeLimits, type Limits, mayWriteUnattended, nobodyToAsk, refuse, refuseEarly, rehearse } from './gate.js';
export { HeldPassphrase } from './held-passphrase.js';
export {
  changePassphrase,
  checkKeyText,
  createIdentity,
  refuseSecondIdentity,
  signProof,
  signRoster,
} from './identity.js';
export { getDid, hasIdentity, openVault, type Vault } from './keys.js';
export { isOverdue, settleOverdue } from './overdue.js';
export type { Chore, Plan, Post, TeamLine } from './plan.js';
export { checkNames } from './secret-check.js';
export { send } from './send.js';
export { readPolicy, writingOff } from './write-policy.js';

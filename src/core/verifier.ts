import { createRequire } from 'node:module';
import { type Ed25519Verify, verifyWithNode } from '../protocol/signature.js';

/** About as many as can be checked in the time that the addon takes to load. */
const CHECKS_BEFORE_LOADING = 200;

function loadFastest(): Ed25519Verify {
  try {
    const sodium: { crypto_sign_verify_detached: Ed25519Verify } = createRequire(import.meta.url)('sodium-native');
    return sodium.crypto_sign_verify_detached;
  } catch {
    return verifyWithNode;
  }
}

let verify = verifyWithNode;
let checks = 0;

/** For a caller that knows that the addon will pay. */
export function expectManyChecks(): void {
  checks = Math.max(checks, CHECKS_BEFORE_LOADING);
}

/**
 * Moves to native libsodium, an optional dependency, once there is enough to check. It gives the same verdicts in half
 * the time.
 */
export const verifyQuickly: Ed25519Verify = (signature, message, publicKey) => {
  if (checks++ === CHECKS_BEFORE_LOADING) verify = loadFastest();
  return verify(signature, message, publicKey);
};

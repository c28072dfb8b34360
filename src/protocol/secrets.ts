import { validateMnemonic } from '@scure/bip39';
import { wordlist } from '@scure/bip39/wordlists/english.js';
import { findOwnSecret, type OwnSecret } from './own-secrets.js';
import { sweep } from './sweep.js';

// No entropy rule: digests, DIDs and signatures would trip it.
const FORMATS: Record<string, RegExp> = {
  'a private key':
    /-----\s*BEGIN\s[A-Z0-9 ]{0,30}PRIVATE\s+KEY|\bMC4CAQAwBQYDK2V[uw]BCIEI|\bAGE-SECRET-KEY-1[A-Z0-9]{58}|\b[xyz]prv[1-9A-HJ-NP-Za-km-z]{107}/,
  'a GitHub token': /\bgh[pousr]_[A-Za-z0-9]{36}|\bgithub_pat_\w{50}/,
  'a GitLab token': /\bglpat-[\w-]{20}/,
  'an AI provider key':
    /\bsk-(?:ant|proj|svcacct|admin|or)-[\w-]{30}|\bsk-[A-Za-z0-9]{32}|\bhf_[A-Za-z0-9]{34}|\b(?:gsk_|xai-)[A-Za-z0-9]{48}/,
  'an AWS access key': /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
  'a Google credential': /\bAIza[\w-]{35}(?![\w-])|\bya29\.[\w-]{30}|\bGOCSPX-[\w-]{28}/,
  'a Slack token': /\b(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{10}|hooks\.slack\.com\/services\/T\w+\/B\w+\/\w{20}/,
  'a Stripe key': /\b[sr]k_(?:live|test)_[A-Za-z0-9]{20}/,
  'a package registry token': /\bnpm_[A-Za-z0-9]{36}|\bpypi-AgE[\w-]{50}/,
  'a SendGrid key': /\bSG\.[\w-]{22}\.[\w-]{43}/,
  'a Telegram bot token': /\b\d{8,10}:AA[\w-]{33}/,
  'a JSON web token': /\beyJ[\w-]{10,400}\.eyJ[\w-]{10,4000}\.[\w-]{20}/,
};

const WORDS = new Set(wordlist);

function holdsRecoveryPhrase(text: string): boolean {
  let run: string[] = [];
  for (const word of text.toLowerCase().split(/[^a-z]+/)) {
    run = WORDS.has(word) ? [...run.slice(-23), word] : [];
    const phrases = [12, 15, 18, 21, 24].filter((length) => length <= run.length).map((length) => run.slice(-length));
    if (phrases.some((phrase) => validateMnemonic(phrase.join(' '), wordlist))) return true;
  }
  return false;
}

/** Names the kind of secret that the text holds, and never the secret. */
export function findSecret(text: string, own: readonly OwnSecret[]): string | undefined {
  const forms = [sweep(text), text.replace(/\p{Cf}/gu, '')];
  const known = Object.entries(FORMATS).find(([, pattern]) => forms.some((form) => pattern.test(form)));
  return (
    findOwnSecret(text, own) ?? known?.[0] ?? (forms.some(holdsRecoveryPhrase) ? 'a wallet recovery phrase' : undefined)
  );
}

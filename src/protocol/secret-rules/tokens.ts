import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import type { SecretLintRuleContext, SecretLintSourceCode } from '@secretlint/types';
import { type Finding, firstMatch, firstOf } from './finding.js';

/**
 * The secretlint rules that we run, and what a refusal calls their finds. Its own messages quote the secret. Its filter,
 * which obeys `secretlint-disable` comments, is never among them. URLs and key blocks have wider rules of our own.
 */
const LIBRARY_RULES: Record<string, string> = {
  anthropic: 'an AI provider key',
  databricks: 'a Databricks token',
  docker: 'a Docker token',
  figma: 'a Figma token',
  github: 'a GitHub token',
  gitlab: 'a GitLab token',
  grafana: 'a Grafana token',
  groq: 'an AI provider key',
  'hashicorp-vault': 'a Vault token',
  huggingface: 'an AI provider key',
  linear: 'a Linear token',
  notion: 'a Notion token',
  npm: 'a package registry token',
  openai: 'an AI provider key',
  shopify: 'a Shopify token',
  slack: 'a Slack token',
  vercel: 'a Vercel token',
};

/** Formats that secretlint lacks, or knows only in some of their variants. */
const MORE_FORMATS: Record<string, RegExp> = {
  'a code for joining a team': /tcteam1-[0-9a-f]{24}/gi,
  'a 1Password token': /\bops_eyJ[\w+/-]{100}/g,
  'a GitHub token': /\bgh[pousr]_[A-Za-z0-9]{37}|\bgithub_pat_\w{50}/g,
  'an AI provider key':
    /\bsk-(?:ant|proj|svcacct|admin|or)-[\w-]{30}|\bsk-[A-Za-z0-9]{32}|\bhf_[A-Za-z0-9]{34}|\b(?:gsk_|xai-)[A-Za-z0-9]{48}/g,
  'an AWS access key': /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g,
  'a Google credential': /\bAIza[\w-]{35}(?![\w-])|\bya29\.[\w-]{30}|\bGOCSPX-[\w-]{28}/g,
  'a Slack token': /\bxox[es]-\d[A-Za-z0-9-]{10}|hooks\.slack\.com\/services\/T\w{1,40}\/B\w{1,40}\/\w{20}/g,
  'a Stripe key': /\b[sr]k_(?:live|test)_[A-Za-z0-9]{20}/g,
  'a package registry token': /\bpypi-AgE[\w-]{50}/g,
  'a SendGrid key': /\bSG\.[\w-]{22}\.[\w-]{43}/g,
  'a Telegram bot token': /(?<=\b|\/bot)\d{8,10}:AA[\w-]{33}/g,
  'a JSON web token': /\beyJ[\w-]{10,400}\.eyJ[\w-]{10,4000}\.[\w-]{20}/g,
};

type Range = readonly [start: number, end: number];

/** Some of secretlint's patterns overflow the stack on megabytes of one word, so they get overlapping pieces. */
const PIECE = 1_000_000;
const OVERLAP = 10_000;

/** Runs a rule without secretlint's engine, whose profiler keeps a record of every run until the process ends. */
function rangesOf(rule: (typeof rules)[number], text: string): Range[] {
  let start = 0;
  const ranges: Range[] = [];
  const context: SecretLintRuleContext = {
    sharedOptions: {},
    createTranslator: () => (messageId) => ({ message: '', messageId: String(messageId), data: undefined }),
    report: ({ range }) => void ranges.push([start + range[0], start + range[1]]),
    ignore: () => {},
  };
  // With no file name, the rules read nothing but the content, and finish at once.
  const { file } = rule.create(context, {});
  for (; start < text.length; start += PIECE)
    void file?.({ content: text.slice(start, start + PIECE + OVERLAP), ext: '' } as SecretLintSourceCode);
  return ranges;
}

/** How documentation shows a token: `ghp_xxxx…`, `glpat-your-token-here`, or only words, as in `xoxb-bot-token`. */
const SHOWN_AS_EXAMPLE = /x{8}|X{8}|0{12}|EXAMPLE|[_-](?:your|YOUR)[_-]|^[a-z]+(?:[_-][a-z]{1,12})+$/;
/** Deep inside encoded data, such as ciphertext, a short prefix turns up by chance. */
const ENCODED_DATA = /^(?=.*[a-z])(?=.*[A-Z])[\w-]{40}$/;

export function findToken(text: string): Finding | undefined {
  // secretlint skips a token that follows any letter, and Japanese or Chinese puts no space before one.
  const ascii = text.replace(/[^ -~]/g, ' ');
  const isReal = ([start, end]: Range) =>
    !SHOWN_AS_EXAMPLE.test(ascii.slice(start, end)) && !ENCODED_DATA.test(ascii.slice(Math.max(0, start - 40), start));
  for (const rule of rules) {
    const kind = LIBRARY_RULES[rule.meta.id.replace('@secretlint/secretlint-rule-', '')];
    const range = kind && rangesOf(rule, ascii).find(isReal);
    if (range) return { kind, index: range[0] };
  }
  return firstOf(Object.entries(MORE_FORMATS), ([kind, pattern]) =>
    firstMatch(kind, ascii, pattern, ({ 0: token, index }) => isReal([index, index + token.length])),
  );
}

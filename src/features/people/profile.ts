import type { ProfileHealth } from '../../channels/mailbox/profile.js';
import { checkHealth, publish } from '../../channels/mailbox/profile.js';
import { defineCapability } from '../../core/capability.js';
import type { Output } from '../../core/printer.js';
import { noticeLines } from '../../core/printer.js';
import { publicLine } from '../../core/write-notices.js';
import { program } from '../../home/hints.js';
import { ours } from '../../protocol/line.js';

const addressLines = ({ did, mailbox }: Pick<ProfileHealth, 'did' | 'mailbox'>): Output => [
  ours`did: ${did}`,
  ours`mailbox: ${mailbox ?? ours`none; run "${program()} profile publish"`}`,
];

export const publishProfile = defineCapability({
  arguments: {},
  tool: {
    name: 'profile',
    description:
      'Publish or repair your profile, so that others can message your DID. Their messages arrive in technocore_inbox.',
    effect: 'replaces',
    needsWriting: true,
  },
  command: {
    forms: ['profile publish'],
    summary: 'Make this identity reachable, or repair that',
    example: 'profile publish',
  },
  run: (call) => publish(call),
  render: (profile, printer) => [
    ...addressLines(profile),
    publicLine(ours`the profile`),
    ...printer.framed(profile.replaced ? [printer.excerpt({ text: profile.replaced }).line] : []),
    ...noticeLines(profile.notices),
  ],
});

export const checkProfile = defineCapability({
  arguments: {},
  command: {
    forms: ['profile show', 'profile'],
    summary: 'Check that this identity is reachable',
    example: 'profile',
    failed: ({ problems }: ProfileHealth) => problems.length > 0,
  },
  run: checkHealth,
  render: (health) => [...addressLines(health), ...noticeLines(health.problems)],
});

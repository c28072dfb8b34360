/** What a host can take, where that is less than most. */
export interface HostLimits {
  maxWaitSeconds?: number;
  /** Above this, the host cuts a result or puts it in a file, and a cursor would pass messages that nobody saw. */
  maxBytes?: number;
  /** It cannot ask the person, who may have only its bundle. */
  mayLackCommand?: boolean;
  /** It cuts a question that is wider or longer than this, in a terminal of 80 columns and 24 rows. */
  questionBox?: { columns: number; lines: number };
}

/** By the name that the client gives itself. */
export function limitsOf(client = ''): HostLimits {
  // Its model stops waiting after about 30 s without cancelling the call, so a later result is consumed unseen.
  if (/^codex/i.test(client)) return { maxWaitSeconds: 24, maxBytes: 10_000, questionBox: { columns: 74, lines: 10 } };
  if (client === 'claude-code') return { maxBytes: 40_000, questionBox: { columns: 74, lines: 4 } };
  if (/^(?:gemini-cli|opencode)/.test(client)) return { maxBytes: 40_000 };
  // Above 20 KiB its model gets a short preview.
  if (client === 'copilot-cli') return { maxBytes: 20_000 };
  if (client === 'claude-ai') return { mayLackCommand: true };
  return /^(?:Visual Studio Code|Code - OSS)/.test(client) ? { maxBytes: 8000 } : {};
}

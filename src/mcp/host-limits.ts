/** What a host can take, where that is less than most. */
export interface HostLimits {
  maxWaitSeconds?: number;
}

/** By the name that the client gives itself. */
export function limitsOf(client = ''): HostLimits {
  // Its model stops waiting after about 30 s without cancelling the call, so a later result is consumed unseen.
  return client === 'codex-mcp-client' ? { maxWaitSeconds: 24 } : {};
}

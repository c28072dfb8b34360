import type { McpServer, ServerContext } from '@modelcontextprotocol/server';
import { isNewEra } from './approvals.js';

const PATIENCE_MS = 2000;

/** Every root that a client of the older era has named, since its chat goes on when they change. Undefined if it did not answer. */
export function trackRoots({ server }: McpServer): (context: ServerContext) => Promise<string[] | undefined> {
  const seen = new Set<string>();
  let asking: Promise<boolean> | undefined;
  server.setNotificationHandler('notifications/roots/list_changed', () => {
    asking = undefined;
  });
  return async (context) => {
    if (isNewEra(context) || context.http || !server.getClientCapabilities()?.roots) return [];
    asking ??= server.listRoots(undefined, { timeout: PATIENCE_MS }).then(
      ({ roots }) => {
        for (const { uri } of roots) seen.add(uri);
        return true;
      },
      () => false,
    );
    return (await asking) ? [...seen] : undefined;
  };
}

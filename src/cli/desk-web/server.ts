// The desk's HTTP server. It shows strangers' text beside an Approve button, so only its own page may talk to it.

import { once } from 'node:events';
// biome-ignore lint/style/noRestrictedImports: it listens on loopback, and makes no request
import { createServer, type IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { type Call, type Caller, perform } from '../../core/call.js';
import { openStored } from '../../features/desk/model.js';
import { browserCommand, openBrowser } from '../../features/desk/open-browser.js';
import { notePerson } from '../../home/person-seen.js';
import { toTechnocoreError, tryTo } from '../../protocol/errors.js';
import { tryParseObject } from '../../protocol/json.js';
import { ours } from '../../protocol/line.js';
import { HOUR_MS, MINUTE_MS } from '../../protocol/time.js';
import { ACTIONS, isAction } from './actions.js';
import { loadAssets } from './assets.js';
import { DeskKeys } from './keys.js';
import { Live } from './live.js';
import { toWire } from './wire.js';

const MAX_BODY_BYTES = 64 * 1024;
/** Other users of the machine can read it on the browser's command line. */
const BROWSER_LINK_MS = 2 * MINUTE_MS;

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

type Reply = [status: number, type: string, body: string | Buffer];
const json = (status: number, value: unknown): Reply => [status, 'application/json', toWire(value)];
const refusal = (status: number, message: string) => json(status, { message });

/** The click is the yes that TECHNOCORE_CONFIRM asks for. A write with any other reason to wait becomes a draft. */
const approve: Caller['approve'] = async ({ reasons }) => (reasons.join() === 'confirm' ? 'yes' : 'dismissed');

export async function serveDesk(call: Call, port: number) {
  const { session } = call;
  const [assets, keys, live, closing] = [loadAssets(), new DeskKeys(), new Live(call), new AbortController()];
  // The terminal is asked for the passphrase now or never.
  await openStored(call);
  tryTo(() => notePerson(session.settings.home));
  let origin = '';

  async function answerPage(request: IncomingMessage, name: string): Promise<Reply> {
    const { headers } = request;
    // A header and not a cookie, which the browser would also send to every other port of this machine.
    const offered = /^Bearer (\w+)$/.exec(headers.authorization ?? '')?.[1] ?? '';
    if (name === 'enter') {
      const secret = keys.redeem(offered);
      return secret ? json(200, { secret }) : refusal(401, 'This link was used already, or has expired.');
    }
    if (!keys.accepts(offered)) return refusal(401, 'This needs the secret of the running desk.');
    if (!(Number(headers['content-length']) <= MAX_BODY_BYTES)) return refusal(413, 'That is too long. Give less.');
    const input = tryParseObject((await buffer(request)).toString());
    if (!input) return refusal(400, 'The body must be a JSON object.');
    const { signal } = closing;
    if (name === 'changes')
      return json(200, await live.changeFrom(input.stamp, () => !signal.aborted && !request.socket.destroyed));
    if (!isAction(name)) return refusal(404, 'There is no such action.');
    const result = await perform(session, { signal, approve }, (own): unknown => ACTIONS[name](own, input));
    return Buffer.isBuffer(result) ? [200, 'application/octet-stream', result] : json(200, result);
  }

  async function answer(request: IncomingMessage): Promise<Reply> {
    const { method, headers, url = '' } = request;
    // Any other name may be a stranger's, made to point here.
    if (headers.host !== new URL(origin).host) return refusal(403, `The desk answers only at ${origin}.`);
    if ((headers.origin ?? (method === 'GET' && origin)) !== origin) return refusal(403, 'Only the desk may ask this.');
    if (method === 'POST' && url.startsWith('/api/')) return answerPage(request, url.slice('/api/'.length));
    // The page's script redeems the code, so that a preview of the link does not use it up.
    const asset = method === 'GET' && assets.get(url.replace(/^\/enter\/\w+$/, '/'));
    return asset ? [200, ...asset] : refusal(404, 'There is nothing here.');
  }

  const server = createServer(async (request, response) => {
    const [status, type, body] = await answer(request).catch((thrown: unknown) => {
      const { code, message, detail, draft } = toTechnocoreError(thrown);
      return json(422, { code, message, detail, draft });
    });
    response.writeHead(status, { ...HEADERS, 'content-type': type }).end(body);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const address = server.address();
  origin = new URL(`http://127.0.0.1:${typeof address === 'object' ? address?.port : port}`).origin;

  const link = (lifeMs: number) => `${origin}/enter/${keys.newCode(lifeMs)}`;
  const browser = browserCommand(process.env, process.platform);
  const noBrowser = () => call.caller.tell?.(ours`No browser could be opened. Open the link yourself.`);
  if (browser) openBrowser(browser, link(BROWSER_LINK_MS), noBrowser);
  const stopped = live.fetch(closing.signal);
  // Whoever awaits it later is told of a failure.
  const settled = stopped.catch(() => {});
  return {
    url: link(HOUR_MS),
    stopped,
    async close() {
      closing.abort();
      server.close().closeAllConnections();
      await settled;
    },
  };
}

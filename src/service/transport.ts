import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
import { createBrotliDecompress, createGunzip } from 'node:zlib';
import { cancelled, hasCode } from '../protocol/errors.js';
import { NAME, VERSION } from '../protocol/product.js';
import { connectionOf } from './connection.js';
import { asFailure, badReply, retryPauseMs, ServiceFailure } from './failure.js';
import type { Link } from './link.js';
import type { Path } from './path.js';
import { type Reply, refusalOf } from './refusal.js';

export const MIB = 1024 * 1024;
const READ_ATTEMPTS = 4;
/** A download that breaks off sooner is simply tried again. */
const MIN_USEFUL_BYTES = 256 * 1024;

export interface Request {
  path: Path;
  /** Makes it a POST. */
  json?: object;
  /** After decompression. Default 4 MiB. */
  maxBytes?: number;
  /** Time on top of the usual timeout, for a long poll or a large download. */
  extraMs?: number;
  /** Times out only on silence, and if it breaks off, what did arrive is the reply. */
  isDownload?: boolean;
}

function decompressed(response: IncomingMessage): Readable {
  const encoding = response.headers['content-encoding'];
  if (encoding !== 'gzip' && encoding !== 'br') return response;
  const decoder = (encoding === 'br' ? createBrotliDecompress : createGunzip)({ chunkSize: 64 * 1024 });
  // Errors reach whoever reads the last stream.
  return pipeline(response, decoder, () => {});
}

async function readBody(
  response: IncomingMessage,
  maxBytes: number,
  onProgress: (body: Buffer) => void,
): Promise<Buffer> {
  let body = Buffer.allocUnsafe(0);
  let size = 0;
  for await (const chunk of decompressed(response)) {
    if (size + chunk.length > maxBytes) {
      const message = `The reply is over the limit of ${maxBytes / MIB} MiB. Check TECHNOCORE_URL.`;
      throw new ServiceFailure('REPLY_TOO_LARGE', message, { mayHaveLanded: true });
    }
    // A large reply is copied as it comes into space for the whole limit, whose unused pages cost nothing.
    // Gathering its chunks first would hold it twice.
    if (size + chunk.length > body.length) {
      const larger = Buffer.allocUnsafe(size < MIB / 4 ? 2 * (size + chunk.length) : maxBytes);
      body.copy(larger, 0, 0, size);
      body = larger;
    }
    size += chunk.copy(body, size);
    onProgress(body.subarray(0, size));
  }
  return body.subarray(0, size);
}

function networkFailure(error: unknown, url: string, connected: boolean): ServiceFailure {
  if (error instanceof ServiceFailure) return error;
  // Only the code is quoted: a TLS error's message repeats names that the far end chose.
  const code = /^\w+$/.exec(String(error instanceof Error && 'code' in error ? error.code : ''))?.[0] ?? 'no reply';
  if (/^(?:Z_|HPE_|ERR__ERROR)/.test(code)) return badReply('valid HTTP');
  const untrustedPeer = /CERT|UNABLE_TO_VERIFY/.test(code);
  return new ServiceFailure(
    'UNREACHABLE',
    `Could not reach ${url} (${code}). Check the network, TECHNOCORE_URL and HTTPS_PROXY, then try again.`,
    untrustedPeer ? {} : { mayHaveLanded: connected, retryAfterMs: 0 },
  );
}

/** One attempt. Resolves for any status. */
export async function exchange(
  { service, deadline }: Link,
  { path, json, maxBytes = 4 * MIB, extraMs = 0, isDownload }: Request,
): Promise<Reply> {
  const { url, timeoutMs } = service;
  const { agent, request } = await connectionOf(service);
  if (deadline.signal?.aborted) throw cancelled();

  const headers = {
    'accept-encoding': 'br, gzip',
    'user-agent': `${NAME}/${VERSION}`,
    ...(json && { 'content-type': 'application/json' }),
  };
  const outgoing = request(url + path, { agent, headers, method: json ? 'POST' : 'GET' });
  let connected = false;
  outgoing.once('socket', (socket) => {
    connected = !socket.connecting;
    if (!connected) socket.once('connect', () => (connected = true));
  });

  const allowedMs = Math.min(timeoutMs + extraMs, deadline.remainingMs);
  return new Promise<Reply>((resolve, reject) => {
    const finish = () => {
      clearTimeout(timer);
      deadline.signal?.removeEventListener('abort', cancel);
    };
    let partial: Reply | undefined;
    const fail = (error: Error) => {
      finish();
      outgoing.destroy();
      if (partial && hasCode(error, 'TIMEOUT', 'UNREACHABLE', 'BAD_REPLY')) resolve(partial);
      else reject(error);
    };
    const cancel = () => fail(cancelled());
    const lose = (error: unknown) => fail(networkFailure(error, url, connected));
    const timer = setTimeout(() => {
      const message = `${url} did not answer in time. Try again in a minute.`;
      fail(new ServiceFailure('TIMEOUT', message, { mayHaveLanded: connected, retryAfterMs: 0 }));
    }, allowedMs);
    deadline.signal?.addEventListener('abort', cancel);
    outgoing.on('error', lose);
    outgoing.on('response', (response) => {
      const onProgress = (body: Buffer) => {
        if (!isDownload || response.statusCode !== 200) return;
        if (deadline.remainingMs > allowedMs) timer.refresh();
        if (body.length > MIN_USEFUL_BYTES) partial = { status: 200, headers: response.headers, body };
      };
      readBody(response, maxBytes, onProgress).then((body) => {
        finish();
        resolve({ status: response.statusCode ?? 0, headers: response.headers, body });
      }, lose);
    });
    outgoing.end(json && JSON.stringify(json));
  });
}

/** One attempt. Anything but 200 is a failure. */
export async function succeed(link: Link, request: Request): Promise<Reply> {
  const reply = await exchange(link, request);
  if (reply.status !== 200) throw refusalOf(reply);
  return reply;
}

/** A read, repeated after passing faults and short rate limits. */
export async function get(link: Link, request: Omit<Request, 'json'>): Promise<Reply> {
  for (let failures = 0; ; ) {
    await link.service.meter.beforeRead(link.deadline);
    const outcome = await succeed(link, request).catch(asFailure);
    if (!(outcome instanceof ServiceFailure)) return outcome;
    if (outcome.code === 'RATE_LIMITED') link.service.meter.onRateLimit(outcome.facts.retryAfterMs ?? 0);
    failures += outcome.code === 'TIMEOUT' ? 2 : 1;
    const pauseMs = retryPauseMs(outcome, failures, link.deadline);
    if (pauseMs === undefined || failures >= READ_ATTEMPTS) throw outcome;
    await link.deadline.pause(pauseMs);
  }
}

import { isExport } from './proxy.js';

/** Sends the first half of each export at once, and the rest only after `release()`. */
export function holdExports(proxy) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const link = { release, started: 0, finished: 0 };
  proxy.intercept = async (seen, forward) => {
    if (!isExport(seen)) return undefined;
    const { headers, body } = await forward();
    link.started++;
    return async (response) => {
      response.writeHead(200, headers).write(body.subarray(0, body.length >> 1));
      await released;
      response.end(body.subarray(body.length >> 1), () => link.finished++);
    };
  };
  return link;
}

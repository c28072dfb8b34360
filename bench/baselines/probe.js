// Loaded into a measured process.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

// Not maxRSS, which starts at the parent's size.
const peakMb = () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]) / 1024;

if (isMainThread) {
  process.on('exit', () => process.env.PROBE_FILE || process.stderr.write(`peak ${peakMb()}\n`));
  process.on('SIGUSR2', () => {
    globalThis.gc();
    const usage = {
      peakMb: peakMb(),
      heapMb: process.memoryUsage().heapUsed / 2 ** 20,
      files: readdirSync('/proc/self/fd').length,
    };
    writeFileSync(process.env.PROBE_FILE, JSON.stringify(usage));
  });
}

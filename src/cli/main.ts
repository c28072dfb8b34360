#!/usr/bin/env node
import { isatty } from 'node:tty';

async function main(args: string[]): Promise<void> {
  // Hosts start the server with no arguments, so that path loads nothing of the command line.
  if (args.length === 0 && !isatty(0)) (await import('../mcp/stdio.js')).serveOnStdio();
  else process.exitCode = await (await import('./dispatch.js')).dispatch(args);
}

void main(process.argv.slice(2));

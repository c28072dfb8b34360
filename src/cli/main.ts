#!/usr/bin/env node
import { isatty } from 'node:tty';

const args = process.argv.slice(2);
// Hosts start the server with no arguments, so that path loads nothing of the command line.
if (args.length === 0 && !isatty(0)) (await import('../mcp/stdio.js')).serveOnStdio();
else process.exitCode = await (await import('./dispatch.js')).dispatch(args);

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../home/package-root.js';

const HTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Desk</title>
<link rel="icon" href="/icon.svg">
<link rel="stylesheet" href="/desk-page.css">
<script type="module" src="/desk-page.js"></script>
<body><noscript>The desk needs JavaScript.</noscript>`;

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#3d5bd9"/>
<path d="M7 17l3-8h12l3 8v6H7zM7 17h5l2 3h4l2-3h5" fill="none" stroke="#fff" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

const built = (name: string) => readFileSync(join(PACKAGE_ROOT, 'dist', name));

/** By path. They are the same for everyone, and hold nothing private. */
export const loadAssets = () =>
  new Map<string, [type: string, body: string | Buffer]>([
    ['/', ['text/html; charset=utf-8', HTML]],
    ['/icon.svg', ['image/svg+xml', ICON]],
    ['/desk-page.css', ['text/css; charset=utf-8', built('desk-page.css')]],
    ['/desk-page.js', ['text/javascript; charset=utf-8', built('desk-page.js')]],
  ]);

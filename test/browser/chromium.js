import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'chrome.exe', 'msedge.exe'];

/** The installed one. Playwright's own download is not used. */
export function launchChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  const executablePath = process.env.TECHNOCORE_TEST_CHROMIUM ?? onPath;
  if (!executablePath) throw new Error('Install Chromium, or set TECHNOCORE_TEST_CHROMIUM to the path of one.');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

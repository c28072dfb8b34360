import { expect, it } from 'vitest';
import { hasSoundWal } from '../../src/store/driver.ts';
import { useScratchHome } from './support.js';

useScratchHome();

it.each(['3.44.6', '3.44.10', '3.50.7', '3.50.12', '3.51.3', '3.51.10', '3.52.0', '3.53.1', '3.100.0', '4.0.0'])(
  'trusts the write-ahead log of SQLite %s',
  (version) => expect(hasSoundWal(version)).toBe(true),
);

it.each(['3.7.17', '3.43.9', '3.44.5', '3.45.6', '3.49.9', '3.50.6', '3.51.2', '3.51', '', 'unknown'])(
  'does not trust the write-ahead log of SQLite "%s"',
  (version) => expect(hasSoundWal(version)).toBe(false),
);

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { inheritedSettings } from '../../src/features/setup/further-agent.ts';
import { SERVICE, useScratchHome } from './support.js';

const home = useScratchHome();

it("starts a second agent with all of the first one's safeguards, and without its secrets or its leave to write", () => {
  const safeguards = {
    TECHNOCORE_URL: SERVICE,
    TECHNOCORE_CONFIRM: '1',
    TECHNOCORE_WRITE_TO: 'lobby',
    TECHNOCORE_WRITES_PER_HOUR: '5',
    TECHNOCORE_MAX_OUTPUT_BYTES: '4000',
  };
  const saved = { ...safeguards, TECHNOCORE_PASSPHRASE: 'secret', TECHNOCORE_ALLOW_WRITE: '1' };
  const lines = Object.entries(saved).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(join(home.path, '.env'), lines.join(''), { mode: 0o600 });
  expect(inheritedSettings()).toEqual(safeguards);
});

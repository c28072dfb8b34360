// `keychain-worker read|write ACCOUNT` makes one access to the keychain of Windows or Linux, through stdout or stdin.
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';
import { NAME } from '../protocol/product.js';
import { KEYCHAIN_ADDON, NO_SUCH_ITEM } from './keychain-names.js';

/** The part of the addon that we use. It is optional, so the build cannot count on its types. */
interface Addon {
  Entry: new (
    service: string,
    account: string,
    options: { linux: { store: 'secret-service' } },
  ) => { getPassword(): string | null; setPassword(password: string): void };
}

async function main([action, account = '']: string[]): Promise<void> {
  const { Entry }: Addon = createRequire(import.meta.url)(KEYCHAIN_ADDON);
  // Left to choose, the addon falls back to the kernel's memory, which a reboot empties.
  const entry = new Entry(NAME, account, { linux: { store: 'secret-service' } });
  if (action === 'write') return entry.setPassword(await text(process.stdin));
  const passphrase = entry.getPassword();
  if (passphrase === null) process.exitCode = NO_SUCH_ITEM;
  else process.stdout.write(passphrase);
}

main(process.argv.slice(2)).catch(() => {
  process.exitCode = 1;
});

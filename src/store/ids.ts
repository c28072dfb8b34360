import { hash } from 'node:crypto';

// These are also the names of version 1's folders, which is how its files find their rows.

export function serviceId(url: string): string {
  return `${new URL(url).host.replace(/[^\w.-]/g, '_')}-${hash('sha256', url).slice(0, 8)}`;
}

export function accountId(service: string, fingerprint = 'anonymous'): string {
  return `${service}/${fingerprint}`;
}

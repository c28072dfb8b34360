import { hash, randomBytes, timingSafeEqual } from 'node:crypto';

const newSecret = () => randomBytes(24).toString('hex');
const digest = (text: string) => hash('sha256', text, 'buffer');

/** The secret of one run, and the codes that a link carries in its place. A link is seen by more than the page. */
export class DeskKeys {
  readonly #secret = newSecret();
  /** By the digest of each unused code, when it expires. */
  readonly #codes = new Map<string, number>();

  newCode(lifeMs: number): string {
    const code = newSecret();
    this.#codes.set(hash('sha256', code), Date.now() + lifeMs);
    return code;
  }

  /** The secret, once for each code. */
  redeem(code: string): string | undefined {
    const key = hash('sha256', code);
    const expiresAt = this.#codes.get(key) ?? 0;
    this.#codes.delete(key);
    return expiresAt > Date.now() ? this.#secret : undefined;
  }

  accepts(secret: string): boolean {
    return timingSafeEqual(digest(secret), digest(this.#secret));
  }
}

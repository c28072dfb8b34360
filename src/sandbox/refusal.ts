/** The service refuses in plain text that opens with the status. Clients match on the start of the first line. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    text: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(`${status} ${text}`);
  }
}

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

export function capReached(what: 'room' | 'note', cap: string): Refusal {
  return new Refusal(400, `${what} limit reached (${cap}, and this would be a new one).`);
}

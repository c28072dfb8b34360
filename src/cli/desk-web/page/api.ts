// The page's one way to its server.

import type { Actions } from '../actions.js';
import type { Pulse } from '../live.js';
import type { Shown, Wire } from '../wire.js';

export type Result<Name extends keyof Actions> = Wire<Awaited<ReturnType<Actions[Name]>>>;
export type Desk = Result<'desk'>;
export type Thread = Desk['threads'][number];
export type Team = Desk['teams'][number];
export type Message = Thread['said'][number];

/** `status` is 0 if the server did not answer. */
export class Failure extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly detail?: Shown,
  ) {
    super(message);
  }
}

export const failureOf = (error: unknown) => (error instanceof Failure ? error : new Failure(0, String(error)));

async function post(name: string, input: object, key = localStorage.getItem('secret')): Promise<Response> {
  const request = { method: 'POST', headers: { authorization: `Bearer ${key}` }, body: JSON.stringify(input) };
  // biome-ignore lint/style/noRestrictedGlobals: the page asks its own server
  const response = await fetch(`/api/${name}`, request).catch(() => {
    throw new Failure(0, 'The desk did not answer. Check that it still runs in its terminal.');
  });
  if (response.ok) return response;
  const { message, detail, draft }: { message: string; detail?: Shown; draft?: string } = await response.json();
  const isHeld = draft && name !== 'approve';
  throw new Failure(response.status, isHeld ? 'Not sent yet: it waits as a draft under Needs you.' : message, detail);
}

export const ask = async <Name extends keyof Actions>(name: Name, input: object = {}): Promise<Result<Name>> =>
  (await post(name, input)).json();

export const nextChange = async (stamp?: string): Promise<Pulse> => (await post('changes', { stamp })).json();

/** Trades the link's code for the secret, and takes the code out of the address. */
export async function enter(): Promise<void> {
  const code = /^\/enter\/(\w+)$/.exec(location.pathname)?.[1];
  if (!code) return;
  history.replaceState(null, '', `/${location.hash}`);
  const { secret }: { secret: string } = await (await post('enter', {}, code)).json();
  localStorage.setItem('secret', secret);
}

/** The server sends it as plain bytes, so the browser saves it and never shows it. */
export async function download(thread: number, seq: number, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await post('file', { thread, seq })).blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

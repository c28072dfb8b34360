// All that the page can ask for. Each goes through `invoke`, so arguments are checked and writes pass the gate.

import { hash } from 'node:crypto';
import { setImmediate as breathe } from 'node:timers/promises';
import { findDocument } from '../../channels/team/documents.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import type { Capability } from '../../core/capability.js';
import { describeReasons } from '../../core/preview.js';
import { openStored, readDesk, saveLook } from '../../features/desk/model.js';
import { openThread, threadPage } from '../../features/desk/thread-page.js';
import { digest } from '../../features/digest/digest.js';
import { fieldLines } from '../../features/digest/group-lines.js';
import type { Repeated } from '../../features/digest/summary.js';
import { approveDraft, reject } from '../../features/drafts/decide.js';
import { type Draft, listDrafts } from '../../features/drafts/drafts.js';
import { pause, resume } from '../../features/drafts/pause.js';
import { invoke } from '../../features/invoke.js';
import { addContact, listContacts, muteContact } from '../../features/people/contacts.js';
import { task } from '../../features/tasks/task.js';
import { listTeams } from '../../features/teams/members.js';
import { program } from '../../home/hints.js';
import { notePerson } from '../../home/person-seen.js';
import { viewOf } from '../../mail/channel.js';
import { openDraft, openVault, refuseEarly } from '../../outbox/index.js';
import { toTeam } from '../../protocol/address.js';
import { failure } from '../../protocol/errors.js';
import { joined, ours } from '../../protocol/line.js';
import { Untrusted } from '../../protocol/untrusted.js';

const MATCHES_OF_A_THREAD = 5;
const DIGEST_WIDTH = 120;
const MAX_PREVIEW_BYTES = 256 * 1024;

const using =
  <S extends arg.Shape, Result>(capability: Capability<S, Result>) =>
  (call: Call, input: unknown) =>
    invoke(call, capability, input, 'library');

const action = <S extends arg.Shape, Result>(shape: S, run: Capability<S, Result>['run']) =>
  using({ arguments: shape, run, render: () => [] });

/** Of all that the page shows of a draft. Its readers, its reasons and the name of its peer can change while it waits. */
const versionOf = ({ id, to, audience, summary, text, reasons }: Draft) =>
  hash('sha256', JSON.stringify([id, to, audience, summary, text, reasons]));

const count = arg.integer({ min: 0 });
const words = arg.optional(arg.text());
const message = { thread: count, seq: count };

async function fileAt(call: Call, { thread, seq }: arg.Parsed<typeof message>) {
  const { mail } = await openStored(call);
  const view = openThread(mail, thread);
  const line = mail.account.history.recordAt(thread, seq);
  const content = line && view.contentOf?.(line);
  const bytes = typeof content === 'object' && 'file' in content && content.file?.unpack();
  if (bytes) return bytes;
  throw failure(
    'NOT_FOUND',
    ours`That file has not come whole, or is not what its sender said. Ask its sender to send it again.`,
  );
}

const previewOf = (bytes: Buffer) => ({
  text: bytes.includes(0) ? undefined : new Untrusted(bytes.toString('utf8', 0, MAX_PREVIEW_BYTES), 'inside'),
  isCut: bytes.length > MAX_PREVIEW_BYTES,
});

export const ACTIONS = {
  desk: action({}, async (call) => {
    const desk = await readDesk(call);
    const drafts = desk.drafts.map((draft) => ({
      ...draft,
      why: describeReasons(draft.reasons, draft.secret),
      version: versionOf(draft),
    }));
    const contacts = await using(listContacts)(call, {});
    return { ...desk, drafts, muted: contacts.filter(({ muted }) => muted), program: program() };
  }),
  seen: action({ at: count, mailId: count, logPosition: count }, ({ session }, look) => {
    notePerson(session.settings.home);
    saveLook(session.account, look);
  }),
  thread: action(
    {
      thread: count,
      before: arg.optional(count),
      limit: arg.integer({ min: 1, max: 200 }),
      contains: words,
    },
    async (call, { thread, ...query }) => threadPage((await openStored(call)).mail, thread, query),
  ),
  search: action({ contains: arg.text() }, async (call, { contains }) => {
    const { mail } = await openStored(call);
    const found = [];
    for (const thread of mail.account.cursors.threads().filter((each) => viewOf(mail, each))) {
      const page = threadPage(mail, thread.id, { contains, limit: MATCHES_OF_A_THREAD });
      if (page.messages.length > 0 || page.earlier) found.push({ thread: thread.id, ...page });
      // Other requests get their turn.
      await breathe();
    }
    return found;
  }),
  file: action(message, fileAt),
  preview: action(message, async (call, at) => previewOf(await fileAt(call, at))),
  draftPreview: action({ id: arg.text() }, async (call, { id }) => {
    const vault = await openVault(call);
    const draft = vault.account.drafts.waiting().find((each) => each.id === id);
    if (!draft) throw failure('NOT_FOUND', ours`That draft waits no longer.`);
    return previewOf(Buffer.from(openDraft(vault, draft).file?.base64 ?? '', 'base64'));
  }),
  document: action({ team: arg.name('team'), key: arg.text() }, async (call, { team, key }) => {
    const document = findDocument(await openVault(call), { name: team }, key);
    if (document) return document;
    throw failure('NOT_FOUND', ours`That document is gone. Choose another.`);
  }),
  // Without `file` and `attach`: the page reads nothing from the disk.
  task: action(
    {
      team: arg.text(),
      action: arg.choice(['add', 'cancel', 'release', 'reopen']),
      id: words,
      text: words,
      to: words,
      after: words,
    },
    using(task),
  ),
  approve: action({ id: arg.text(), version: arg.text() }, async (call, { id, version }) => {
    const draft = (await using(listDrafts)(call, {})).drafts.find((each) => each.id === id);
    if (!draft) throw failure('NOT_FOUND', ours`Nothing was sent now: that draft waits no longer.`);
    if (versionOf(draft) !== version)
      throw failure('CONFLICT', ours`Nothing was sent: this draft has changed since it was shown. Read it again.`);
    return { to: (await using(approveDraft)(call, { id, yes: true })).to };
  }),
  reject: using(reject),
  pause: using(pause),
  resume: using(resume),
  name: action({ did: arg.text(), name: arg.text() }, using(addContact)),
  mute: using(muteContact),
  admit: action({ team: arg.name('team') }, async (call, { team }) => {
    // Listing admits whom it can, and takes a refusal for no failure of its own.
    const listed = (await using(listTeams)(call, {})).find(({ name }) => name === team);
    if (listed?.standing !== 'admitting') return;
    await refuseEarly(call, toTeam(team));
    throw failure('WRITE_DISABLED', ours`Nobody was let in. ${joined(listed.notices, ' ')}`);
  }),
  digest: async (call: Call, input: unknown) => {
    const summary = await using(digest)(call, input);
    const varying = (group: Repeated) =>
      fieldLines(group, DIGEST_WIDTH).map((line) => new Untrusted(line.slice('-- '.length)));
    return { ...summary, mostRepeated: summary.mostRepeated.map((group) => ({ ...group, varies: varying(group) })) };
  },
};

export type Actions = typeof ACTIONS;

export const isAction = (name: string): name is keyof Actions => Object.hasOwn(ACTIONS, name);

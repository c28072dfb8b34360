// A team's private documents, which the note tools read and write.

import type { Call } from '../../core/call.js';
import type { Vault } from '../../outbox/index.js';
import { finishDraft, openDraft } from '../../outbox/index.js';
import { failure, invalidArgument, tryTo } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { fromUser, hexOf, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { Team } from '../../store/teams.js';
import { senderLabel } from './news.js';
import { messageIdOfDraft } from './own-entries.js';
import { byKey, isConflictKey, MAX_DOCUMENTS, nextVersion, versionIdOf, versionOf } from './protocol/documents.js';
import { joinEntries, subjectOfMessage } from './protocol/entry.js';
import { parseAs } from './protocol/formats.js';
import { damagedTeam } from './shelf.js';
import { speak } from './speak.js';
import type { NamedTeam } from './state.js';
import { reload } from './state.js';

export interface TeamDocument {
  key: Untrusted;
  text: Untrusted;
  /** Short, and different for each version. `if_matches` takes it. */
  version: Line;
  /** `me`, or `TEAM/MEMBER`. */
  by: Line;
  at: number;
}

const versionLabel = (id: string) => ours`v${hexOf(Buffer.from(id, 'hex'))}`;

export const documentKeys = (vault: Vault, team: NamedTeam) =>
  [...byKey(reload(vault, team).state.documents).keys()].sort();

/** As it is stored. */
export function findDocument(vault: Vault, named: NamedTeam, key: string): TeamDocument | undefined {
  const { team, state, replica } = reload(vault, named);
  const version = byKey(state.documents).get(key);
  if (!version) return undefined;
  const content = joinEntries(
    replica.shelf.about(version.subject).filter(({ part }) => part.digest === version.digest),
  );
  if (typeof content !== 'object' || 'missing' in content) throw damagedTeam(vault);
  return {
    key: new Untrusted(key, 'inside'),
    text: new Untrusted(content.text, 'inside'),
    version: versionLabel(version.id),
    by: senderLabel(vault.did, team, state, version.by),
    at: version.at - state.offset,
  };
}

/** So that the key of a copy that lost fits a name too. */
const MAX_KEY_LENGTH = 36;

export function checkDocumentKey(vault: Vault, team: Team, key: OwnName): void {
  if (isConflictKey(key))
    throw invalidArgument(
      ours`Nothing was written: a key that ends in -conflict holds an edit that lost. Merge it into the document itself.`,
    );
  if (key.length > MAX_KEY_LENGTH)
    throw invalidArgument(ours`A document's key has at most ${MAX_KEY_LENGTH} characters.`);
  const others = new Set(reload(vault, team).state.documents.map((version) => version.key));
  if (!others.has(key) && others.size >= MAX_DOCUMENTS)
    throw failure('CONFLICT', ours`A team holds ${MAX_DOCUMENTS} documents. Write this into one of them.`);
}

/** A draft replaces only what its author knew. Without a condition, that includes the drafts before it. */
function draftedVersion(call: Call, vault: Vault, team: Team, key: OwnName, isConditional: boolean) {
  const { approved } = call.caller;
  const drafted = parseAs('event', approved?.event);
  if (!approved || isConditional || drafted?.type !== 'write') return drafted;
  const { shelf } = reload(vault, team).replica;
  const earlier = vault.account.drafts
    .sentBefore(approved.id)
    .flatMap((draft) => versionOf(shelf.about(subjectOfMessage(vault.did, messageIdOfDraft(draft)))) ?? [])
    .findLast((version) => version.key === key && version.depth >= drafted.depth);
  return earlier ? nextVersion([earlier], key) : drafted;
}

export const hasDraftOf = (vault: Vault, { name }: Team, key: OwnName) =>
  vault.account.drafts.waiting().some((draft) => {
    const content = tryTo(() => openDraft(vault, draft));
    return content?.to.kind === 'team' && content.to.name === name && content.event?.key === key;
  });

/** Throws if another edit crossed it and won. */
export async function writeDocument(
  call: Call,
  vault: Vault,
  team: Team,
  key: OwnName,
  text: string,
  isConditional: boolean,
) {
  const event =
    draftedVersion(call, vault, team, key, isConditional) ?? nextVersion(reload(vault, team).state.documents, key);
  const { entry, notices } = await speak(call, vault, team, { text, event });
  const id = versionIdOf(entry);
  const [keptAs] = [...byKey(reload(vault, team).state.documents)].find(([, version]) => version.id === id) ?? [key];
  if (keptAs === key) return { version: versionLabel(id), notices };
  finishDraft(call, { result: undefined });
  const won = findDocument(vault, team, key);
  return call.answerWith(
    failure(
      'CONFLICT',
      ours`Another edit crossed yours and won, as version ${won?.version ?? ''} below. Yours is kept as ${fromUser(keptAs)}. Merge the two, and write again with that version as if_matches.`,
      won?.text,
    ),
  );
}

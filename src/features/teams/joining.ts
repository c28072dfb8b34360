// Making a team, and getting into one. Only a person does these, so they have no tools.

import { randomBytes } from 'node:crypto';
import { backUpTeam } from '../../channels/team/backup.js';
import { repeatFarewell } from '../../channels/team/farewell.js';
import { keepOwnEntries, newTag, writeAdmissions } from '../../channels/team/own-entries.js';
import { canEncryptTo } from '../../channels/team/protocol/envelope.js';
import { MAX_MEMBERS, parseAs } from '../../channels/team/protocol/formats.js';
import { CODE_LIFE_MS, newTeamState } from '../../channels/team/protocol/state.js';
import { addTeam, changeTeam, freeTeamName, reload, stateOf } from '../../channels/team/state.js';
import { syncTeam } from '../../channels/team/sync.js';
import { tend } from '../../channels/team/tend.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { secretFrom } from '../../core/terminal.js';
import { program } from '../../home/hints.js';
import { openVault, refuseEarly, send, type Vault } from '../../outbox/index.js';
import { labelOf, toTeam } from '../../protocol/address.js';
import { seal, unseal } from '../../protocol/e2e.js';
import { failure, hasCode, invalidArgument } from '../../protocol/errors.js';
import { tryParseObject } from '../../protocol/json.js';
import { fromUser, hexOf, ours } from '../../protocol/line.js';
import { adoptName, checkName, hasClass, type OwnName } from '../../protocol/names.js';
import {
  checkOf,
  codeKey,
  codePath,
  formatCode,
  newCode,
  parseCode,
  type TeamCode,
  usedMark,
} from '../../protocol/team-code.js';
import { DAY_MS, HOUR_MS } from '../../protocol/time.js';
import { fetchNote } from '../../service/notes.js';
import { hasEnded, type Team, teamLabel } from '../../store/teams.js';
import { codeNote } from './codes.js';
import { openAsOwner } from './members.js';
import type { TeamInfo } from './team-info.js';
import { describeTeam, renderTeams } from './team-info.js';
import { whatFailed } from './what-failed.js';

const memberName = arg.name('member', { placeholder: 'MEMBER', help: 'your name in the team' });

/** The team is stored by now, so a service that is full or down only delays the rest. */
async function firstVisit(call: Call, vault: Vault, team: Team): Promise<TeamInfo> {
  const notices = await whatFailed(async () => {
    if (team.standing === 'joining') await syncTeam(call, vault, team);
    await tend(call, vault, team);
    await backUpTeam(call, vault, team);
  }, ours`The team is stored here, and the rest is tried again at each inbox check`);
  return describeTeam(vault, team, notices);
}

export const createTeam = defineCapability({
  arguments: { name: arg.name('team'), as: memberName },
  command: {
    forms: ['team create NAME'],
    summary: 'Form a private team, and choose who is in it',
    example: 'team create ops --as alice',
  },
  async run(call, { name, as }) {
    await refuseEarly(call, toTeam(name), as);
    const vault = await openVault(call);
    const existing = vault.account.teams.find(name);
    // One without a backup is what an earlier try left unfinished.
    if (existing && (stateOf(vault, existing).backup || stateOf(vault, existing).founder !== vault.did))
      throw invalidArgument(
        ours`There is a ${teamLabel(existing)} here already. Choose another name, or leave and forget that one.`,
      );
    const room = checkName('room', ours`mb-p-${hexOf(randomBytes(16))}`);
    const base = [{ name: as, did: vault.did, x25519: vault.x25519(), tag: newTag(), since: 0 }];
    const team = existing ?? addTeam(vault, name, room, newTeamState(vault.did, { base }));
    await keepOwnEntries(call, vault, team, writeAdmissions);
    return firstVisit(call, vault, team);
  },
  render: (team, printer) => [
    ...renderTeams([team], printer),
    ours`"${program()} team invite ${team.name}" prints a code for one colleague.`,
  ],
});

export const inviteToTeam = defineCapability({
  arguments: { name: arg.name('team') },
  command: {
    forms: ['team invite NAME'],
    summary: `Print a code that admits one colleague, within ${CODE_LIFE_MS / HOUR_MS} hours`,
    example: 'team invite ops',
  },
  async run(call, { name }): Promise<{ code: string; expiresAt: number }> {
    const { vault, team } = await openAsOwner(call, name);
    const { state } = reload(vault, team);
    const vouched = { room: team.room, founder: state.founder, owner: vault.did, x25519: vault.x25519() };
    const [code, expiresAt] = [newCode(vouched), Date.now() + CODE_LIFE_MS];
    const open = state.codes.filter((other) => other.expiresAt > Date.now());
    if (state.roster.members.length + state.applicants.length + open.length >= MAX_MEMBERS)
      throw invalidArgument(
        ours`A team holds ${MAX_MEMBERS}, with its unused codes. Remove a member, or let codes expire.`,
      );
    const invitation = JSON.stringify({ version: 2, name, ...vouched, expiresAt });
    const value = seal(codeKey(code.secret), Buffer.from(invitation));
    await send(call, { main: codeNote('invite', name, code.secret, value) });
    changeTeam(vault, team, ({ state: now }) => {
      // One that expired a moment ago may still have a join waiting in the room.
      now.codes = [
        ...now.codes.filter((other) => other.expiresAt > Date.now() - DAY_MS),
        { secret: code.secret, expiresAt },
      ];
    });
    return { code: formatCode(code), expiresAt };
  },
  render: ({ code }) => [fromUser(code)],
});

const badCode = () =>
  failure(
    'INVALID_CODE',
    ours`This code was used or voided, has expired, or is for another service. Ask the team's owner for a new one.`,
  );

/** Takes the code for this identity, so that anyone who tries it later is told at once. */
async function takeCode(
  call: Call,
  vault: Vault,
  { secret, check }: TeamCode,
  as: OwnName,
  ourName?: OwnName,
): Promise<Team> {
  const { teams, database } = vault.account;
  const mark = usedMark(secret, vault.did);
  const note = (await fetchNote(call, codePath(secret)))?.reveal() ?? '';
  const earlier = teams.current().find((team) => stateOf(vault, team).joinedWith === mark);
  if (earlier && note === mark) return earlier;
  const invitation = parseAs('invitation', tryParseObject(unseal(codeKey(secret), note)?.toString() ?? ''));
  if (!invitation || invitation.expiresAt <= Date.now()) throw badCode();
  const { room, founder, owner, x25519, expiresAt } = invitation;
  if (!founder || !x25519)
    throw failure(
      'INVALID_CODE',
      ours`An earlier release made this code. Ask the team's owner to upgrade, and to make a new one.`,
    );
  // Only an unlisted room: a code must not be able to point our posts at the lobby.
  if (
    checkOf({ room, founder, owner, x25519 }) !== check ||
    !hasClass(room, 'p') ||
    hasClass(room, 'd') ||
    !canEncryptTo(x25519, room)
  )
    throw badCode();

  const known = teams.all().find((team) => team.room === room);
  if (known && stateOf(vault, known).founder !== founder) throw badCode();
  if (known && !hasEnded(known)) await syncTeam(call, vault, known);
  if (known && ['member', 'admitting'].includes(reload(vault, known).team.standing))
    throw invalidArgument(
      ours`This identity is in that team already, as ${teamLabel(known)}. The code is still unused.`,
    );
  if (ourName && ourName !== known?.name && (known || teams.find(ourName)))
    throw invalidArgument(
      ours`${known ? ours`That team is here already, as ${teamLabel(known)}` : ours`There is a ${labelOf(toTeam(ourName))} here already`}. The code is still unused.`,
    );
  // An owner who has not heard that we left would take no request to join.
  if (known) await repeatFarewell(call, vault, known);
  const name = known?.name ?? freeTeamName(vault, ourName ?? adoptName(invitation.name));
  const waiting = {
    joining: { secret, name: as, expiresAt, ownerKey: x25519 },
    joinedWith: mark,
    receiptDue: 'urgent',
    ended: undefined,
    farewell: undefined,
  } as const;
  // Stored first: once the note is replaced, nothing else knows the room.
  const store = () => {
    if (known) changeTeam(vault, known, ({ state }) => void Object.assign(state, waiting));
    else addTeam(vault, name, room, newTeamState(founder, waiting), invitation.name);
  };
  const main = { ...codeNote('join', name, secret, mark), ifMatches: note };
  await send(call, { main, onApproved: store }).catch((error: unknown) => {
    if (!hasCode(error, 'CONFLICT')) throw error;
    if (!known) database.transaction(() => vault.account.removeCursor(reload(vault, { name }).team));
    throw badCode();
  });
  return reload(vault, { name }).team;
}

export const joinTeam = defineCapability({
  arguments: {
    as: memberName,
    name: arg.optional(
      arg.name('team', {
        placeholder: 'NAME',
        help: "what to call the team here (default: its owner's name for it, if short)",
      }),
    ),
    code: arg.optional(arg.text({ only: ['library'] })),
  },
  command: { forms: ['team join'], summary: 'Join with a code, from stdin or a prompt', example: 'team join --as bob' },
  async run(call, { as, name, code: given }) {
    const code = parseCode(given ?? (await call.ask(secretFrom('-', 'Code:'))));
    if (!code)
      throw failure('INVALID_CODE', ours`That is not a whole code, which starts with "tcteam1-". Copy it again.`);
    const vault = await openVault(call);
    return firstVisit(call, vault, await takeCode(call, vault, code, as, name));
  },
  render: (team, printer) => renderTeams([team], printer),
});

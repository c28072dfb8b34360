import { setTimeout as sleep } from 'node:timers/promises';
import { mailOf } from '../../channels/index.js';
import { openForWriting, openTeam } from '../../channels/locate.js';
import { postRoster, tend } from '../../channels/team/duties.js';
import type { Member } from '../../channels/team/formats.js';
import { getReady, speak } from '../../channels/team/speak.js';
import { standingLine } from '../../channels/team/standing.js';
import { changeState, reload, rosterOf } from '../../channels/team/state.js';
import { syncTeam, TRUST_MS } from '../../channels/team/sync.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { noticeLines, type Output, type Printer } from '../../core/printer.js';
import { program } from '../../home/hints.js';
import { recover } from '../../mail/recovery.js';
import { openVault, type Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { cancelled, explain, failure, hasCode, invalidArgument } from '../../protocol/errors.js';
import { inside } from '../../protocol/fence.js';
import { type Line, ours, plural } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { elapsedSince } from '../../protocol/time.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { hasEnded, type Standing, type Team, teamLabel } from '../../store/teams.js';

const MAX_TRIES = 4;

export interface TeamInfo {
  name: OwnName;
  standing: Standing;
  members: { name: Untrusted; did: Did; isOwner: boolean; isMe: boolean }[];
  notices: Line[];
}

export function describeTeam(vault: Vault, named: Team, notices: Line[] = []): TeamInfo {
  const { team, state } = reload(vault, named);
  const members = rosterOf(state).members.map(({ name, did }) => ({
    name: new Untrusted(name),
    did,
    isOwner: did === state.owner,
    isMe: did === vault.did,
  }));
  const standing = standingLine(team);
  return {
    name: team.name,
    standing: team.standing,
    members: hasEnded(team) ? [] : members,
    notices: [...(standing ? [standing] : []), ...notices],
  };
}

export function renderTeams(teams: TeamInfo[], printer: Printer): Output {
  if (teams.length === 0) return [ours`no teams`];
  return teams.flatMap((team) => [
    team.members.length > 0 ? ours`${teamLabel(team)}, ${plural(team.members.length, 'member')}` : teamLabel(team),
    ...printer.framed(
      team.members.map(
        ({ name, did, isOwner, isMe }) =>
          inside`@${team.name}/${name} ${did}${ours`${isOwner ? ' owner' : ''}${isMe ? ' (you)' : ''}`}`,
      ),
    ),
    ...noticeLines(team.notices),
  ]);
}

export async function openAsOwner(call: Call, name: OwnName): Promise<{ vault: Vault; team: Team }> {
  const { vault, team } = await openForWriting(call, name);
  if (reload(vault, team).state.owner === vault.did) return { vault, team };
  throw failure('NOT_A_MEMBER', ours`Only the owner of ${teamLabel(team)} can do that. Ask them.`);
}

/** Posts rosters until one without these members has counted. */
async function drop(call: Call, vault: Vault, team: Team, isDropped: (member: Member) => boolean): Promise<void> {
  const membersNow = () => rosterOf(reload(vault, team).state).members;
  for (let tries = 0; membersNow().some(isDropped); tries++) {
    if (tries === MAX_TRIES) throw failure('BUSY', ours`The roster kept changing, and nobody was removed. Try again.`);
    await getReady(call, vault, team);
    const members = membersNow();
    const about = members.filter(isDropped).map(({ did }) => did);
    await postRoster(
      call,
      vault,
      team,
      members.filter((member) => !isDropped(member)),
      { action: 'remove', about },
    );
  }
}

export const removeFromTeam = defineCapability({
  arguments: { name: arg.name('team'), member: arg.text() },
  command: {
    forms: ['team remove NAME MEMBER'],
    summary: "Remove a member, and change the team's key",
    example: 'team remove ops bob',
  },
  async run(call, { name, member }) {
    const { vault, team } = await openAsOwner(call, name);
    const wanted = member.trim().replace(/^@?(?:[\w-]+\/)?/, '');
    // Former members are found too, so that a second try after a lost result succeeds.
    const people = Object.entries(reload(vault, team).state.shared?.people ?? {});
    const [did] = people.find(([did, person]) => did === wanted || person.name === wanted.toLowerCase()) ?? [];
    if (!did) throw failure('NOT_FOUND', ours`There is no such member. "${program()} team list" shows them.`);
    if (did === vault.did) throw invalidArgument(ours`That is you. "${program()} team leave ${name}" closes the team.`);
    await drop(call, vault, team, (other) => other.did === did);
    const droppedAt = Date.now();
    call.leaveTurns();
    call.caller.tell?.(ours`The key is changed. Waiting ${TRUST_MS / 1000} s, after which no member uses the old one.`);
    while (elapsedSince(droppedAt) <= TRUST_MS) {
      if (call.caller.signal?.aborted) throw cancelled();
      await sleep(100);
    }
    return describeTeam(vault, team);
  },
  render: (team, printer) => renderTeams([team], printer),
});

export const leaveTeam = defineCapability({
  arguments: { name: arg.name('team') },
  command: {
    forms: ['team leave NAME'],
    summary: 'Leave a team or, as its owner, close it',
    example: 'team leave ops',
  },
  async run(call, { name }) {
    const { vault, team } = await openTeam(call, name);
    if (!hasEnded(team)) await syncTeam(call, vault, team);
    const { state } = reload(vault, team);
    if (state.ended) return describeTeam(vault, team);
    if (state.doubt && state.owner !== vault.did) {
      changeState(vault, team, (now) => {
        now.ended = 'left';
      });
      return describeTeam(vault, team, [ours`The team could not be told. Ask its owner to remove you.`]);
    }
    await openForWriting(call, name);
    if (state.owner === vault.did) await drop(call, vault, team, () => true);
    else await speak(call, vault, team, { action: 'leave', event: { type: 'leave' } });
    return describeTeam(vault, team);
  },
  render: (team, printer) => renderTeams([team], printer),
});

export const listTeams = defineCapability({
  arguments: {},
  command: {
    forms: ['team list', 'team'],
    summary: 'Show the teams and their members, and admit who waits',
    example: 'team list',
  },
  async run(call): Promise<TeamInfo[]> {
    const vault = await openVault(call);
    const refresh = async (team: Team) => {
      if (hasEnded(team)) return;
      await syncTeam(call, vault, team);
      await tend(call, vault, team);
    };
    // What is stored can be shown whatever becomes of these.
    const noticeOf = (work: Promise<void>) =>
      work.then(
        () => [],
        (error: unknown) => {
          if (hasCode(error, 'CANCELLED')) throw error;
          return [explain(error)];
        },
      );
    await noticeOf(recover(mailOf(call, vault)));
    const teams: TeamInfo[] = [];
    for (const team of vault.account.teams.all()) teams.push(describeTeam(vault, team, await noticeOf(refresh(team))));
    return teams;
  },
  render: renderTeams,
});

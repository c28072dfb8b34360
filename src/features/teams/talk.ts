import type { Call } from '../../core/call.js';
import { invalidArgument } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { privateContent } from '../conversations/files.js';
import type { Posted, Saying } from '../rooms/post.js';
import { openForWriting, speak } from './speak.js';
import { labelOf } from './state.js';

export async function sayInTeam(call: Call, name: OwnName, { text, attach, nick, again }: Saying): Promise<Posted> {
  if (nick) throw invalidArgument(ours`A team's lines are always signed. Leave out the nick.`);
  const content = privateContent(text, attach);
  const { vault, team } = await openForWriting(call, name, text);
  const { line, nonce, resumed, notices } = await speak(call, vault, team, {
    action: 'say',
    ...content,
    again,
  });
  return {
    room: labelOf(team),
    audience: 'private',
    text,
    swept: false,
    seq: line.last,
    from: vault.did,
    nonce,
    resumed,
    notices,
  };
}

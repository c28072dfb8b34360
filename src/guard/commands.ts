// Recognises our own command in what a woken agent gives another tool. A shell can hide a command in ways that no
// pattern follows, so this stops an agent that does as it is told, and not one that sets out to get round it.

/** They change nothing and show no mail. Every other command is the person's. */
export const HARMLESS_COMMANDS = ['status', 'doctor', 'did', 'verify', 'verify-proof'];

/** Refused wherever they stand near our program's name, as in `X=technocore-mcp; $X approve`. */
const TRUST_WORDS =
  /(?:^|\s)(?:approve|resume|desk|--wake|--ring|--allow-write|(?<=cli\.cjs )(?:say|dm|note write)|contact (?:add|remove|mute|unmute)|team (?:create|invite|join|remove|leave|revoke|handover))(?![\w.-])/;

export const PERSONS_COMMANDS =
  `desk approve reject drafts pause resume contact team watch listen install uninstall setup init
  import passphrase say dm note room keep profile task inbox read rooms digest whois log export save forget proof serve
  sandbox`.split(/\s+/);

const PROGRAM = String.raw`(?:technocore-mcp(?:@\S*|\.\w+)?|technocore\S*cli\.cjs|guard\.cjs)`;
/** Other programs have a file of this name too. */
const MAYBE_PROGRAM = new RegExp(String.raw`${PROGRAM}|cli\.cjs`);
const RUNS_PROGRAM = new RegExp(
  String.raw`${PROGRAM}(?: --| --agent[ =]\S+)* (?:${PERSONS_COMMANDS.join('|')}|claude-code|codex)(?![\w./-])`,
);

/** As a shell would join it up. */
const unquoted = (text: string) =>
  text
    .replace(/\\\r?\n|["'`^\\]/g, '')
    .replace(/[\s,]+/g, ' ')
    .toLowerCase();

export function runsOurCommand(text: string): boolean {
  const plain = unquoted(text);
  return RUNS_PROGRAM.test(plain) || (MAYBE_PROGRAM.test(plain) && TRUST_WORDS.test(plain));
}

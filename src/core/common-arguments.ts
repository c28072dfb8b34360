// The arguments that several capabilities take.

import { ours } from '../protocol/line.js';
import { MAX_PAGE } from '../service/rooms.js';
import * as arg from './arguments.js';
import { MAX_WAIT_SECONDS } from './call.js';

export const limit = (fallback: number) =>
  arg.optional(
    arg.integer(
      { min: 1, max: MAX_PAGE },
      { description: `Default ${fallback}`, help: `at most this many, 1 to ${MAX_PAGE} (default ${fallback})` },
    ),
  );

export const wait = arg.optional(
  arg.seconds(MAX_WAIT_SECONDS, {
    description: 'Seconds to wait for news',
    help: `wait up to ${MAX_WAIT_SECONDS} s for news`,
  }),
);

export const again = arg.flag({
  only: ['command', 'library'],
  help: 'send although an earlier try may have landed; risks a second copy',
});

export const offset = arg.optional(
  arg.integer(
    { min: 0 },
    { description: 'To go on with a text that was cut', help: 'show the text from this character on' },
  ),
);

export const verbose = arg.flag({
  only: ['tool', 'command'],
  description: 'Add full DID, time and nonce',
  help: 'add the full DID, time and nonce',
});

export const FILTERS = {
  from: arg.optional(
    arg.text({
      description: 'DID, fingerprint, @contact or nick',
      placeholder: 'WHO',
      help: 'only from this DID, fingerprint, contact or nick',
    }),
  ),
  contains: arg.optional(
    arg.text({
      description: 'Plain text, any case',
      ifNullWord: ours`contains was taken as unset; to search for that word, give it in capitals`,
      placeholder: 'TEXT',
      help: 'only messages with this text, in any case',
    }),
  ),
  mentions: arg.flag({
    description: 'Only what names you or answers your posts',
    help: 'only messages that name you or cite your posts',
  }),
};

export const minutes = arg.optional(
  arg.integer({ min: 1 }, { description: 'Only the last minutes', help: 'only the last N minutes' }),
);

/** The person can send any file, and a tool only one of its project. */
export const FILE_CHOICE = {
  file: arg.optional(arg.text({ only: ['tool'], description: 'Path in the project' })),
  attach: arg.optional(arg.file({ help: 'send this file byte for byte, up to 8 MiB; not to a public room' })),
};

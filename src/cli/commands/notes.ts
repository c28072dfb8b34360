import { listNotes, readNote, writeNote } from '../../actions/notes.js';
import { type AccessAction, changeAccess, readAccess } from '../../actions/room-access.js';
import { cancelled } from '../../protocol/errors.js';
import { renderKeys, renderNote } from '../../render/lookups.js';
import { renderAccess, renderNoteWritten } from '../../render/writes.js';
import { type Command, DATA_OPTIONS } from '../command.js';
import { askYesNo, atTerminal, textArgument } from '../prompts.js';

export const commands: Record<string, Command> = {
  note: {
    summary: 'Read, list or write public notes, which expire after 7 idle days',
    forms: ['read NAMESPACE KEY', 'list NAMESPACE', 'write NAMESPACE KEY VALUE'],
    options: {
      after: { value: 'KEY', help: 'list the keys after this one' },
      'if-matches': { value: 'VALUE', help: 'write only if the note still has this value' },
      'if-absent': { help: 'write only if there is no such note' },
      ...DATA_OPTIONS,
    },
    example: 'note write topic my-room "Release planning" --if-absent',
    async run(context) {
      const [verb, namespace = '', key = '', argument = ''] = context.args;
      if (verb === 'read')
        return (await context.act((call) => readNote(call, namespace, key), renderNote)).value ? 0 : 1;
      if (verb === 'list') await context.act((call) => listNotes(call, namespace, context.text('after')), renderKeys);
      else {
        const value = await textArgument(argument);
        const conditions = { ifMatches: context.text('if-matches'), ifAbsent: context.flag('if-absent') };
        await context.act((call) => writeNote(call, namespace, key, value, conditions), renderNoteWritten);
      }
      return 0;
    },
  },
  room: {
    summary: 'Own a d- room and choose who may post in it',
    forms: ['show ROOM', 'claim ROOM', 'allow ROOM WHO', 'revoke ROOM WHO', 'handover ROOM WHO'],
    options: DATA_OPTIONS,
    example: 'room allow d-team alice',
    async run(context) {
      const [verb, room = '', who] = context.args;
      if (
        verb === 'handover' &&
        atTerminal() &&
        !(await askYesNo(`Give ${room} to ${who}? Only they can give it back.`))
      )
        throw cancelled();
      await context.act(
        (call) => (verb === 'show' ? readAccess(call, room) : changeAccess(call, room, verb as AccessAction, who)),
        renderAccess,
      );
    },
  },
};

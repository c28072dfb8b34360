// Shared work: documents, tasks that depend on each other, results with files, and review.
import { mayDo, sayOrDraft } from './deeds.js';

const someTask = (home, type) => home.world.pick(home.state.tasks.filter(({ id }) => mayDo(home, type, id)));
const someText = (world) => world.hex(8).repeat(world.chance(0.3) ? 700 : 4);

function end(home, type, file) {
  const task = someTask(home, type);
  if (!task) return;
  const fileId = file && home.core.fileIdOf(home.core.splitContent({ text: '', file }, true)[0]);
  const event = { type, id: task.id, round: task.round, file: fileId };
  sayOrDraft(home, { event, text: home.world.hex(8), file }, file ? 'results with a file' : `${type} of a task`);
}

/** By name, the weight and the deed. */
export const WORK_DEEDS = {
  'write a document': [
    5,
    (home) => {
      const event = home.core.nextVersion(home.state.documents, home.world.pick(['plan', 'decisions']));
      sayOrDraft(home, { event, text: someText(home.world) }, 'documents');
    },
  ],
  add: [
    4,
    (home) => {
      const { world, state } = home;
      const to = world.chance(0.3) ? world.pick(state.roster.members).did : undefined;
      const after = world.chance(0.5) && state.tasks.length > 0 ? [world.pick(state.tasks).id] : undefined;
      sayOrDraft(home, { event: { type: 'add', to, after }, text: world.hex(20) }, 'tasks');
    },
  ],
  finish: [2, (home) => end(home, 'done')],
  'hand in': [2, (home) => end(home, 'done', { name: 'fix.patch', bytes: Buffer.from(someText(home.world)) })],
  cancel: [0.7, (home) => end(home, 'cancel')],
  reopen: [
    1.5,
    (home) => {
      const task = someTask(home, 'reopen');
      if (task)
        sayOrDraft(home, { event: { type: 'reopen', id: task.id, round: (task.round ?? 0) + 1 }, text: '' }, 'reviews');
    },
  ],
};

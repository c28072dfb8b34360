// What must hold at the end of a simulated team. Each check yields its problems.
import { eavesdrop } from './team-codec.js';

const short = (text) => JSON.stringify(text.slice(0, 20));
const ofMembers = (run, views) => views.filter(({ agent }) => !run.outsiders.has(agent));
const wholeIn = ({ messages }) => messages.filter(({ incomplete }) => !incomplete);
const copiesIn = (view, text) => wholeIn(view).filter((message) => message.text.reveal() === text);

export const CHECKS = {
  *'every member has caught up'(run, views) {
    for (const { agent, standing } of ofMembers(run, views))
      if (standing !== 'member') yield `${agent.name} is ${standing}`;
  },

  *'the same board'(run, views) {
    const [first, ...others] = ofMembers(run, views);
    for (const { agent, board } of others)
      if (board.join() !== first.board.join()) yield `${agent.name} has ${board}, and the owner ${first.board}`;
  },

  /** Each message has one number for all, and whoever lacks it was out of the team or has been told of the loss. */
  *'the same transcript'(run, views) {
    for (const { text, isReported, outsiders } of run.said) {
      const numbers = new Set(views.flatMap((view) => copiesIn(view, text).map(({ seq }) => seq)));
      if (numbers.size > 1) yield `${short(text)} is at ${[...numbers]}`;
      if (isReported && numbers.size === 0) yield `${short(text)} was reported as sent, and nobody has it`;
      const [number] = numbers;
      for (const view of ofMembers(run, views)) {
        const { agent, lost } = view;
        const copies = copiesIn(view, text).length;
        const isExcused = outsiders.includes(agent) || number < run.rejoinedAt.get(agent);
        const isNamed = lost.some(({ from, to }) => from <= number && number <= to);
        if (copies > 1) yield `${agent.name} has ${short(text)} ${copies} times`;
        if (number && copies === 0 && !isExcused && !isNamed) yield `${agent.name} lacks ${short(text)} at ${number}`;
        if (number && copies === 0 && !isExcused) run.count('named as lost', `${agent.name} ${number}`);
      }
    }
  },

  *'one holder'({ holds }) {
    for (const hold of holds)
      for (const { id, name, from, to = Infinity } of holds)
        if (id === hold.id && name !== hold.name && from < hold.from && hold.from < to)
          yield `${hold.name} won ${id} while ${name} held it`;
  },

  *'no outsider reads'({ said, room, ledger }, views) {
    for (const { agent, messages } of views) {
      const readable = JSON.stringify(eavesdrop(agent.user.key, room, ledger).messages.map(({ text }) => text));
      const shown = messages.map(({ text }) => text.reveal()).join();
      const marks = said.map(({ text, outsiders }) => ({ mark: /^<.*?>/.exec(text)[0], outsiders }));
      for (const { mark, outsiders } of marks)
        if (outsiders.includes(agent) && (readable + shown).includes(mark)) yield `${agent.name} can read ${mark}`;
      // The first key never travels, so the owner's later ones cannot be had from the room.
      if (agent !== views[0].agent && readable === '[]') yield `the check decrypts nothing for ${agent.name}`;
    }
    if (ledger.some(({ text }) => / by /.test(text))) yield 'the service can read a text';
  },

  *'no outsider writes'({ said }, views) {
    const texts = new Set(['', ...said.map(({ text }) => text)]);
    for (const view of views) {
      for (const { text } of wholeIn(view))
        if (!texts.has(text.reveal())) yield `${view.agent.name} was shown ${short(text.reveal())}`;
      if (view.board.join().includes('forged')) yield `${view.agent.name}'s board has a forged task`;
    }
  },
};

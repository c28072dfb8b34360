export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median of each contender's milliseconds. They take turns, so a busy spell on the machine hits all alike. */
export async function race(rounds, ...contenders) {
  const samples = contenders.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) samples[index].push(await contender(round));
  }
  return samples.map(median);
}

export const timed = (work) => (round) => time(() => work(round));
export const ms = (value) => `${value.toFixed(value < 10 ? 1 : 0)} ms`;

function report(met, name, value, target, detail) {
  if (!met) process.exitCode = 1;
  console.log(
    `${met ? 'ok  ' : 'MISS'} ${name}: ${Number(value.toFixed(2))} (${target})${detail ? `; ${detail}` : ''}`,
  );
}
export const atMost = (name, value, max, detail) => report(value <= max, name, value, `at most ${max}`, detail);
export const atLeast = (name, value, min, detail) => report(value >= min, name, value, `at least ${min}`, detail);

/** Node's arguments for a process that writes its resource use to stderr on exit, and to PROBE_FILE on SIGUSR2. */
export const PROBE = ['--expose-gc', '--import', new URL('baselines/probe.js', import.meta.url).href];

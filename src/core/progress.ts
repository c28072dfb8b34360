// One line at the foot of a terminal that shows work going on. Whatever else prints clears it first.
const QUIET_MS = 1000;
const FRAME_MS = 200;
const FRAMES = '|/-\\';

let shownWidth = 0;
let startedAt = 0;
/** How many prompts and bars have the line at present. */
let holders = 0;

const canRedraw = () => process.stderr.isTTY && process.env.TERM !== 'dumb';

function draw(text: string): void {
  process.stderr.write(`\r${text.padEnd(shownWidth)}`);
  shownWidth = text.length;
}

export function clearProgress(): void {
  if (shownWidth > 0) process.stderr.write(`\r${' '.repeat(shownWidth)}\r`);
  shownWidth = 0;
}

/** Counts the seconds, once the work has taken long enough for a person to wonder. */
export async function withProgress<T>(work: () => Promise<T>): Promise<T> {
  if (!canRedraw()) return work();
  startedAt = performance.now();
  const timer = setInterval(() => {
    const elapsed = performance.now() - startedAt;
    const frame = FRAMES[Math.floor(elapsed / FRAME_MS) % FRAMES.length];
    if (holders === 0 && elapsed >= QUIET_MS) draw(`${frame} Working, ${Math.floor(elapsed / 1000)} s (Ctrl+C stops)`);
  }, FRAME_MS).unref();
  try {
    return await work();
  } finally {
    clearInterval(timer);
    clearProgress();
  }
}

/** Keeps the count off the screen until the returned function is called. */
export function holdProgress(): () => void {
  clearProgress();
  holders++;
  return () => {
    clearProgress();
    holders--;
    startedAt = performance.now();
  };
}

/** For work whose size is known. Undefined where stderr is not a terminal. */
export function progressBar(): { update(fraction: number): void; clear(): void } | undefined {
  if (!canRedraw()) return undefined;
  let shown = -1;
  return {
    update(fraction) {
      const percent = Math.min(100, Math.floor(fraction * 100));
      if (percent !== shown) draw(`[${'#'.repeat(percent / 4).padEnd(25)}] ${percent}%`);
      shown = percent;
    },
    clear: holdProgress(),
  };
}

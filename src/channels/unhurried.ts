/** Work for clients that can wait. One piece runs in each round of the event loop, so a stop waits for one at most. */

/** A flood of connections delays this work by no more than that at a time. */
const LONGEST_WAY_MS = 100;

const due = new Set<() => void>();
let running = false;
let connecting = false;
let workedAt = 0;

function next(): void {
  const [work] = due;
  running = work !== undefined;
  if (!work) return;
  setImmediate(next);
  const givesWay = connecting && performance.now() - workedAt < LONGEST_WAY_MS;
  connecting = false;
  if (givesWay) return;
  workedAt = performance.now();
  due.delete(work);
  work();
}

/** Work that is already waiting is not added again. */
export function unhurried(work: () => void): void {
  due.add(work);
  if (running) return;
  running = true;
  workedAt = performance.now();
  setImmediate(next);
}

export const backlog = (): number => due.size;

/** Node accepts one connection in each round, and a stop may be behind hundreds. While they come, the rounds are kept short. */
export function giveWay(): void {
  connecting = true;
}

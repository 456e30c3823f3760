import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createActor } from 'xstate';
import { channelMachine } from '../../src/machines/queue.ts';

const USERS = ['a', 'b', 'c', 'd'];
const [CONCURRENCY, MAX_SESSIONS] = [2, 3];

/** Keeps its messages as numbers. `poison` makes its chart throw. */
class FakeSeat {
  waiting: number[] = [];
  onDone?: () => void;
  closed = false;
  poison = false;
  readonly listening = false;
  readonly broken = false;

  constructor(
    readonly userId: string,
    readonly started: number[],
  ) {}

  get hasWaiting() {
    return this.waiting.length > 0;
  }
  async open() {}
  async reset() {}
  join() {}
  showPlace() {}
  keep({ id }: any) {
    if (this.poison) throw new Error('a bug in one session');
    this.waiting.push(id);
  }
  start(onDone: () => void) {
    this.started.push(...this.waiting.splice(0));
    this.onDone = onDone;
  }
  end() {
    this.waiting = [];
  }
  finish() {
    const { onDone } = this;
    this.onDone = undefined;
    onDone?.();
  }
  async close() {
    this.closed = true;
    this.onDone = undefined;
  }
}

const moves = fc.array(
  fc.record({
    user: fc.constantFrom(...USERS),
    move: fc.constantFrom('say', 'say', 'say', 'finish', 'cancel', 'reset', 'stop', 'poison'),
    settle: fc.boolean(),
  }),
  { minLength: 10, maxLength: 40 },
);

test('in any order of events the limits hold, a stop leaves nothing to start, and no session is left waiting', async () => {
  const settle = () => new Promise(setImmediate);
  const property = fc.asyncProperty(moves, async (steps) => {
    const seats: FakeSeat[] = [];
    const started: number[] = [];
    const sessionFor = (userId: string) => seats[seats.push(new FakeSeat(userId, started)) - 1]!;
    const input = { concurrency: CONCURRENCY, maxSessions: MAX_SESSIONS, ttlMs: 1e9, sessionFor };
    const channel = createActor(channelMachine, { input }).start();
    const live = () => seats.filter(({ closed }) => !closed);
    let lastStop = { id: -1, started: 0 };

    for (const [id, { user: userId, move, settle: wait }] of steps.entries()) {
      const seat = live().find((each) => each.userId === userId);
      if (move === 'say') channel.send({ type: 'deliver', userId, event: { type: 'say', request: { id } as any } });
      if (move === 'reset') channel.send({ type: 'deliver', userId, event: { type: 'reset' } });
      if (move === 'cancel') channel.send({ type: 'end', why: 'cancel', userId });
      if (move === 'finish') seat?.finish();
      if (move === 'poison' && seat) seat.poison = true;
      if (move === 'stop') {
        lastStop = { id, started: started.length };
        channel.send({ type: 'end', why: 'stop' });
      }
      if (wait) await settle();
      expect(live().length).toBeLessThanOrEqual(MAX_SESSIONS);
      expect(live().filter(({ onDone }) => onDone).length).toBeLessThanOrEqual(CONCURRENCY);
      expect(started.slice(lastStop.started).filter((each) => each < lastStop.id)).toEqual([]);
    }

    for (let round = 0; round <= USERS.length; round++) {
      await settle();
      for (const seat of live()) seat.finish();
    }
    const { status, context } = channel.getSnapshot();
    expect([status, context.queue, context.running]).toEqual(['active', [], []]);
    expect(context.idle.toSorted()).toEqual(
      live()
        .map(({ userId }) => userId)
        .sort(),
    );
    expect(live().flatMap(({ waiting }) => waiting)).toEqual([]);
    channel.stop();
  });
  await fc.assert(property, { seed: 11, numRuns: 200 });
});

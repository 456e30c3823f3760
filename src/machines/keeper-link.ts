import { assign, setup } from 'xstate';
import { step } from './slots.ts';

const RESTART_MS = 1000;

export interface KeeperLinkInput {
  /** Tells the operator that the keeper has died in mid-motion. */
  report: () => void;
}

export interface KeeperLinkContext extends KeeperLinkInput {
  /** A motion is open. */
  guarding: boolean;
}

/** Thea's end of a keeper: it keeps that process running while a motion is open. */
export const keeperLinkMachine = setup({
  types: {} as { context: KeeperLinkContext; input: KeeperLinkInput; events: { type: 'guard' | 'rest' | 'exited' } },
  actors: { start: step<void, KeeperLinkContext>() },
  actions: {
    setGuarding: assign({ guarding: ({ event }) => event.type === 'guard' }),
    report: ({ context }) => context.report(),
  },
  guards: { guarding: ({ context }) => context.guarding },
  delays: { restart: RESTART_MS },
}).createMachine({
  id: 'keeper-link',
  context: ({ input }) => ({ ...input, guarding: false }),
  initial: 'starting',
  on: { guard: { actions: 'setGuarding' }, rest: { actions: 'setGuarding' } },
  states: {
    starting: {
      description: 'The process starts, and connects to the robot.',
      invoke: {
        id: 'start',
        src: 'start',
        input: ({ context }) => context,
        onDone: 'running',
        onError: [{ guard: 'guarding', target: 'restarting' }, { target: 'down' }],
      },
    },
    running: {
      description: 'It halts the robot if Thea cannot.',
      on: { exited: [{ guard: 'guarding', target: 'restarting', actions: 'report' }, { target: 'down' }] },
    },
    restarting: {
      description: 'There is no keeper, and a motion is open.',
      after: { restart: 'starting' },
      on: { guard: 'starting', rest: { target: 'down', actions: 'setGuarding' } },
    },
    down: {
      description: 'The next motion starts it again.',
      on: { guard: { target: 'starting', actions: 'setGuarding' } },
    },
  },
});

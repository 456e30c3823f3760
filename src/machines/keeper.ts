import { type EventObject, setup } from 'xstate';
import type { RobotPort } from '../protocols/loop.ts';
import { peer, step } from './slots.ts';

/** A command that Thea sent as it died may reach the robot after the first halts. */
const SHORTEST_HALTING_MS = 1000;
/** How long it goes on trying once Thea has gone. */
const OUTLIVE_MS = 30_000;

export interface KeeperInput {
  robot: RobotPort;
  silenceMs: number;
  /** Tells Thea that the keeper has fired. */
  report: () => void;
}

const robotOf = ({ context }: { context: KeeperInput }): RobotPort => context.robot;

const haltUntil = (target: '#keeper.fired' | '#keeper.left') =>
  ({
    initial: 'braking',
    states: {
      braking: {
        description: 'Halt at once and at each reminder, whatever the answer.',
        entry: 'halt',
        invoke: { id: 'reminder', src: 'reminder', input: robotOf },
        on: { remind: { actions: 'halt' } },
        after: { shortestHalting: 'proving' },
      },
      proving: {
        description: 'The rest chart repeats the halt until one is confirmed.',
        invoke: { id: 'insist', src: 'insist', input: robotOf, onDone: target },
      },
    },
  }) as const;

/** The keeper's own process: it halts the robot when Thea dies or falls silent with a motion open, and does nothing else. */
export const keeperMachine = setup({
  types: {} as {
    context: KeeperInput;
    input: KeeperInput;
    events: { type: 'guard' | 'alive' | 'rest' | 'gone' | 'remind' };
  },
  actors: {
    reminder: peer<EventObject, RobotPort>(),
    drain: step<void, unknown>(),
    insist: step<unknown, RobotPort>(),
  },
  actions: {
    halt: ({ context }) => context.robot.note({ type: 'halt_again' }),
    report: ({ context }) => context.report(),
  },
  delays: { silence: ({ context }) => context.silenceMs, shortestHalting: SHORTEST_HALTING_MS, outlive: OUTLIVE_MS },
}).createMachine({
  id: 'keeper',
  context: ({ input }) => input,
  initial: 'resting',
  on: { rest: '.resting', gone: '.alone' },
  states: {
    resting: { description: 'No motion is open.', on: { guard: 'guarding', gone: 'left' } },
    guarding: {
      description: 'A motion is open, and Thea must give signs of life.',
      on: { alive: { target: 'guarding', reenter: true }, guard: { target: 'guarding', reenter: true } },
      after: { silence: 'draining' },
    },
    draining: {
      description: 'Read what waits in the pipe first, in case it was this process that stalled.',
      invoke: { id: 'drain', src: 'drain', onDone: { target: 'firing', actions: 'report' } },
      on: { alive: 'guarding', guard: 'guarding' },
    },
    firing: { description: 'Thea is silent.', ...haltUntil('#keeper.fired') },
    fired: { description: 'The halt is confirmed. Thea latches the robot when it wakes.', on: { guard: 'guarding' } },
    alone: {
      description: 'Thea has gone with a motion open.',
      ...haltUntil('#keeper.left'),
      after: { outlive: 'left' },
    },
    left: { description: 'The process exits.', type: 'final' },
  },
});

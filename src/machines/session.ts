import { type AnyActorRef, assign, enqueueActions, forwardTo, sendTo, setup } from 'xstate';
import type { Instruction, SessionCommand, SessionPort, TheaEvent } from '../protocols/index.ts';
import { step } from './slots.ts';
import { taskMachine } from './task.ts';

export interface SessionInput {
  session: SessionPort;
  driver: AnyActorRef;
  /** The deadline for recovery, and for closing what the session owns. */
  timeoutMs: number;
}

export interface SessionChartContext extends SessionInput {
  pausing: boolean;
  closing: boolean;
}

/** From the reducer: events for the listeners of the root actor. */
type Publish = { type: 'publish'; events: TheaEvent[] };

const sessionOf = ({ context }: { context: SessionChartContext }): SessionPort => context.session;

/** The root actor of one user. One Task at a time. */
export const sessionMachine = setup({
  types: {} as {
    context: SessionChartContext;
    input: SessionInput;
    events: SessionCommand | Publish;
    emitted: TheaEvent;
  },
  actors: { recover: step<unknown, SessionPort>(), task: taskMachine, close: step<void, SessionPort>() },
  actions: {
    publish: enqueueActions(({ event, enqueue }) => {
      if (event.type === 'publish') for (const each of event.events) enqueue.emit(each);
    }),
    forward: forwardTo('task'),
    toDriver: forwardTo(({ context }) => context.driver),
    replan: sendTo('task', ({ event }) => ({ ...event, type: 'replan' })),
    cancelTask: sendTo('task', { type: 'cancel' }),
    setPausing: assign({ pausing: ({ event }) => event.type !== 'continue' }),
  },
  guards: {
    closing: ({ context }) => context.closing,
    maySteer: ({ context, event }) => context.session.maySteer?.((event as Partial<Instruction>).userId) ?? true,
  },
  delays: { timeout: ({ context }) => context.timeoutMs },
}).createMachine({
  id: 'session',
  context: ({ input }) => ({ ...input, pausing: false, closing: false }),
  initial: 'recovering',
  on: {
    publish: { actions: 'publish' },
    stop: { actions: 'toDriver' },
    resume: { actions: 'toDriver' },
  },
  states: {
    recovering: {
      description: 'Wait until the driver has dealt with whatever a dead process left open.',
      invoke: { id: 'recover', src: 'recover', input: sessionOf, onDone: 'idle', onError: 'idle' },
      after: { timeout: 'idle' },
    },
    idle: {
      description: 'No Task. A pause that is asked for now applies to the next one.',
      always: { guard: 'closing', target: 'closing' },
      on: {
        instruction: 'running',
        pause: { actions: 'setPausing' },
        continue: { actions: 'setPausing' },
        close: { actions: assign({ closing: true }) },
      },
    },
    running: {
      description: 'One Task. A further instruction joins it, unless its user has fewer Tools than the Task.',
      invoke: {
        id: 'task',
        src: 'task',
        input: ({ context, event }) => ({
          scope: context.session.openTask(event as Instruction),
          pausing: context.pausing,
        }),
        onDone: 'idle',
        onError: 'idle',
      },
      on: {
        instruction: { guard: 'maySteer', actions: 'replan' },
        replan: { guard: 'maySteer', actions: 'forward' },
        cancel: { actions: 'forward' },
        answer: { guard: 'maySteer', actions: 'forward' },
        approval: { guard: 'maySteer', actions: 'forward' },
        pause: { actions: ['setPausing', 'forward'] },
        step: { guard: 'maySteer', actions: ['setPausing', 'forward'] },
        continue: { guard: 'maySteer', actions: ['setPausing', 'forward'] },
        close: { actions: [assign({ closing: true }), 'cancelTask'] },
      },
    },
    closing: {
      description: 'Close what the session owns, in reverse order.',
      invoke: { id: 'close', src: 'close', input: sessionOf, onDone: 'closed', onError: 'closed' },
      after: { timeout: 'closed' },
    },
    closed: { description: 'Nothing is left running.', type: 'final' },
  },
});

import { assign, type EventObject, setup } from 'xstate';
import { peer, step } from './slots.ts';

/** What an outside agent asks for: a Tool Call, a fresh Observation, or the end of its Task. */
export type AgentRequest = 'call' | 'look' | 'finish';

/** The chart's handle on the agent's one open request, and on its Task. */
export interface AgentPort {
  /** Gives the request to the Turn that waits. */
  decide(): void;
  /** Spends the Turn that waits, so that the next one looks again. */
  lookAgain(): void;
  /** Ends the Task with a report, which gives back the lease and the place in the queue. */
  giveBack(): void;
  /** Answers the request with the Turn that waits, or else with how the Task ended. */
  reply(): void;
  /** Fails the request: with this error, or else because someone has ended the Task. */
  refuse(error?: unknown): void;
}

export interface AgentInput {
  port: AgentPort;
  idleMs: number;
}

export interface AgentContext extends AgentInput {
  /** The request that no Turn has had yet. */
  undecided: AgentRequest | null;
  /** The open request is answered by the next Turn, or by the end of this Task. */
  replyDue: boolean;
  /** The agent has cancelled this Task itself. */
  left: boolean;
  /** Its Task was aborted between two requests, and it has not been told. */
  unheard: boolean;
}

export type AgentEvent =
  | { type: 'request'; kind: AgentRequest }
  /** A Turn waits for its decision, or no longer does. */
  | { type: 'turn' | 'turn_lost' }
  | { type: 'ended'; aborted: boolean }
  | { type: 'leave' | 'others_wait' };

const port = (params: Exclude<keyof AgentPort, 'refuse'>) => ({ type: 'port', params }) as const;
const asks = (params: AgentRequest) => ({ type: 'asks', params }) as const;
const givesBack = { target: 'working', actions: port('giveBack') } as const;

/** An MCP client as a decider. Each of its calls is the decision of one Turn, in a Task that is opened when one is needed. */
export const agentMachine = setup({
  types: {} as { context: AgentContext; input: AgentInput; events: AgentEvent },
  actors: { submit: step<void, AgentPort>(), queueWatch: peer<EventObject, AgentPort>() },
  actions: {
    port: ({ context }, name: Exclude<keyof AgentPort, 'refuse'>) => context.port[name](),
    refuse: ({ context, event }) => context.port.refuse('error' in event ? event.error : undefined),
    keepRequest: assign({ undecided: ({ event }) => (event.type === 'request' ? event.kind : null) }),
    handedOver: assign({ undecided: null, replyDue: true }),
    answered: assign({ undecided: null, replyDue: false, unheard: false }),
    keepEnding: assign({ unheard: ({ context, event }) => event.type === 'ended' && event.aborted && !context.left }),
  },
  guards: {
    asks: ({ context }, kind: AgentRequest) => context.undecided === kind,
    undecided: ({ context }) => context.undecided !== null,
    replyDue: ({ context }) => context.replyDue,
    mustBeTold: ({ context }) => context.undecided === 'call' && context.unheard,
  },
  delays: { idle: ({ context }) => context.idleMs },
}).createMachine({
  id: 'agent',
  context: ({ input }) => ({ ...input, undecided: null, replyDue: false, left: false, unheard: false }),
  initial: 'idle',
  on: {
    request: { actions: 'keepRequest' },
    leave: { actions: assign({ left: true, unheard: false }) },
    ended: [
      { guard: 'replyDue', target: '.idle', actions: [port('reply'), 'answered'] },
      { target: '.idle', actions: 'keepEnding' },
    ],
  },
  states: {
    idle: {
      description: 'No Task. A person may have ended the last one, so a call that does not know that runs nothing.',
      always: [
        { guard: 'mustBeTold', actions: ['refuse', 'answered'] },
        { guard: 'undecided', target: 'working.submitting' },
      ],
    },
    working: {
      description: "The Task is queued, or at work. Its own deadlines, and the queue's, bound this wait.",
      on: {
        turn: [
          { guard: asks('look'), target: 'waiting', actions: [port('reply'), 'answered'] },
          { guard: 'undecided', actions: [port('decide'), 'handedOver'] },
          { guard: 'replyDue', target: 'waiting', actions: [port('reply'), 'answered'] },
          { target: 'waiting' },
        ],
      },
      initial: 'running',
      states: {
        submitting: {
          description: 'Hand a new Task to the queue. Its end answers the request, if no Turn does.',
          entry: assign({ replyDue: true, left: false, unheard: false }),
          invoke: {
            id: 'submit',
            src: 'submit',
            input: ({ context }) => context.port,
            onDone: 'running',
            onError: { target: '#agent.idle', actions: ['refuse', 'answered'] },
          },
        },
        running: { description: 'The queue has the Task.' },
      },
    },
    waiting: {
      description:
        'A Turn waits for the next request: until the agent counts as idle, or someone else wants the robot.',
      invoke: { id: 'queueWatch', src: 'queueWatch', input: ({ context }) => context.port },
      always: [
        { guard: asks('look'), target: 'working', actions: [port('lookAgain'), 'handedOver'] },
        { guard: 'undecided', target: 'working', actions: [port('decide'), 'handedOver'] },
      ],
      after: { idle: givesBack },
      on: { others_wait: givesBack, turn_lost: 'working' },
    },
  },
});

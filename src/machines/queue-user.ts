import { type AnyActorRef, assign, fromCallback, fromPromise, sendTo, setup } from 'xstate';

/** A message for the model. Only the session reads it. */
export interface Request {
  readonly id: string;
}

export type Ending = 'cancel' | 'stop' | 'close' | 'error';

/** One user's harness and waiting messages. The chart decides; this does. */
export interface UserSessionPort {
  readonly userId: string;
  readonly hasWaiting: boolean;
  /** Whether the running Task would still act on a message. */
  readonly listening: boolean;
  readonly broken: boolean;
  open(): Promise<void>;
  /** Keeps a message for the next Task. */
  keep(request: Request): void;
  join(request: Request): void;
  showPlace(place: number): void;
  /** Starts a Task with what has been kept. */
  start(onDone: () => void): void;
  /** Drops the kept messages, and cancels the running Task. */
  end(why: Ending): void;
  reset(): Promise<void>;
  close(error?: unknown): Promise<void>;
}

export type UserEvent =
  | { type: 'say'; request: Request }
  | { type: 'end'; why: Ending }
  | { type: 'reset' }
  | { type: 'granted' }
  | { type: 'done' };

/** What a user's chart tells the channel. */
export type UserReport = { type: 'queued' | 'released' | 'idle' | 'left'; userId: string; error?: unknown };

export interface UserInput {
  userSession: UserSessionPort;
  channel: AnyActorRef;
  ttlMs: number;
}

const OPEN_TIMEOUT_MS = 120_000;

const seatOf = ({ context }: { context: UserInput }): UserSessionPort => context.userSession;
const report = (type: UserReport['type']) => ({ type: 'report', params: type }) as const;

/** One authorized user's place in the channel. The Task itself runs in the harness's own charts. */
export const userMachine = setup({
  types: {} as { context: UserInput & { resetWanted: boolean; error?: unknown }; input: UserInput; events: UserEvent },
  actors: {
    open: fromPromise<void, UserSessionPort>(({ input }) => input.open()),
    task: fromCallback<UserEvent, UserSessionPort>(({ input, sendBack }) =>
      input.start(() => sendBack({ type: 'done' })),
    ),
    reset: fromPromise<void, UserSessionPort>(({ input }) => input.reset()),
  },
  actions: {
    report: sendTo(
      ({ context }) => context.channel,
      ({ context }, type: UserReport['type']): UserReport => ({
        type,
        userId: context.userSession.userId,
        error: context.error,
      }),
    ),
    keep: ({ context, event }) => event.type === 'say' && context.userSession.keep(event.request),
    join: ({ context, event }) => event.type === 'say' && context.userSession.join(event.request),
    end: ({ context, event }) => context.userSession.end(event.type === 'end' ? event.why : 'cancel'),
    wantReset: assign({ resetWanted: true }),
    keepError: assign({ error: ({ event }) => ('error' in event ? event.error : 'it did not open in time') }),
  },
  guards: {
    resetWanted: ({ context }) => context.resetWanted,
    hasWaiting: ({ context }) => context.userSession.hasWaiting,
    listening: ({ context }) => context.userSession.listening,
    broken: ({ context }) => context.userSession.broken,
  },
  delays: { ttl: ({ context }) => context.ttlMs, openTimeout: OPEN_TIMEOUT_MS },
}).createMachine({
  id: 'user',
  context: ({ input }) => ({ ...input, resetWanted: false }),
  initial: 'opening',
  on: { say: { actions: 'keep' }, end: { actions: 'end' }, reset: { actions: ['end', 'wantReset'] } },
  states: {
    opening: {
      description: 'Build the harness, and restore its history.',
      invoke: { src: 'open', input: seatOf, onDone: 'weighing', onError: { target: 'left', actions: 'keepError' } },
      after: { openTimeout: { target: 'left', actions: 'keepError' } },
    },
    weighing: {
      description: 'A reset comes before the messages that followed it.',
      always: [
        { guard: 'broken', target: 'left' },
        { guard: 'resetWanted', target: 'resetting' },
        { guard: 'hasWaiting', target: 'queued' },
        { target: 'idle' },
      ],
    },
    idle: {
      description: 'No Task. The session expires, or gives way to a newcomer when the channel is full.',
      entry: report('idle'),
      on: { say: { target: 'queued', actions: 'keep' }, reset: 'resetting' },
      after: { ttl: 'left' },
    },
    queued: {
      description: 'One place in the queue, however many messages the user sends.',
      entry: report('queued'),
      on: {
        granted: 'running',
        end: { target: 'idle', actions: ['end', report('released')] },
        reset: { target: 'resetting', actions: ['end', report('released')] },
      },
    },
    running: {
      description: 'A message joins the Task. If the Task is already ending, it waits for the next.',
      invoke: { src: 'task', input: seatOf, onError: { target: 'left', actions: 'keepError' } },
      on: {
        say: { guard: 'listening', actions: 'join' },
        done: { target: 'weighing', actions: report('released') },
      },
    },
    resetting: {
      description: 'Forget the history.',
      exit: assign({ resetWanted: false }),
      invoke: { src: 'reset', input: seatOf, onDone: 'weighing', onError: { target: 'left', actions: 'keepError' } },
    },
    left: { description: 'The channel closes the session.', entry: report('left'), type: 'final' },
  },
});

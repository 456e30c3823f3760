import { type ActorRefFrom, assign, enqueueActions, setup } from 'xstate';
import { type Ending, type UserSessionPort, type UserEvent, userMachine, type UserReport } from './queue-user.ts';

export interface ChannelInput {
  concurrency: number;
  maxSessions: number;
  ttlMs: number;
  /** Makes a session, and does nothing else. */
  sessionFor: (userId: string) => UserSessionPort;
}

interface Member {
  userSession: UserSessionPort;
  actor: ActorRefFrom<typeof userMachine>;
}

export interface ChannelContext extends ChannelInput {
  users: ReadonlyMap<string, Member>;
  /** Oldest first. A user has at most one place, and goes to the back after each Task: that is the fairness. */
  queue: string[];
  running: string[];
  /** Longest idle first. */
  idle: string[];
}

export type ChannelEvent =
  /** Opens a session if the user has none. */
  | { type: 'deliver'; userId: string; event: Extract<UserEvent, { type: 'say' | 'reset' }> }
  /** Ends the Tasks of one user, or of all. */
  | { type: 'end'; why: Ending; userId?: string }
  | { type: 'close' }
  | UserReport
  | { type: `xstate.error.actor.${string}`; actorId: string; error: unknown };

const userOf = (event: ChannelEvent): string =>
  'actorId' in event ? event.actorId : (event as { userId: string }).userId;
const without = (ids: string[], id: string): string[] => ids.filter((each) => each !== id);
const leave = (params: 'sender' | 'longestIdle') => ({ type: 'remove', params }) as const;

/** A channel of several users: a session for each user, and the queue in which their Tasks wait. */
export const channelMachine = setup({
  types: {} as { context: ChannelContext; input: ChannelInput; events: ChannelEvent },
  actors: { user: userMachine },
  actions: {
    admit: assign(({ context, event, spawn, self }) => {
      const id = userOf(event);
      const userSession = context.sessionFor(id);
      const actor = spawn('user', { id, input: { userSession, channel: self, ttlMs: context.ttlMs } });
      return { users: new Map(context.users).set(id, { userSession, actor }) };
    }),
    deliver: enqueueActions(({ context, event, enqueue }) => {
      if (event.type !== 'deliver') return;
      enqueue.assign({ idle: without(context.idle, event.userId) });
      enqueue.sendTo(context.users.get(event.userId)!.actor, event.event);
    }),
    end: enqueueActions(({ context, event, enqueue }) => {
      if (event.type !== 'end') return;
      const meant = (id: string): boolean => (event.userId ?? id) === id;
      // At once, so that a place which one of them gives up is not granted to the next.
      enqueue.assign({ queue: context.queue.filter((id) => !meant(id)) });
      for (const [id, { actor }] of context.users)
        if (meant(id)) enqueue.sendTo(actor, { type: 'end', why: event.why });
    }),
    remove: enqueueActions(({ context, event, enqueue }, who: 'sender' | 'longestIdle') => {
      const id = who === 'sender' ? userOf(event) : context.idle[0]!;
      const member = context.users.get(id);
      if (!member) return;
      const users = new Map(context.users);
      users.delete(id);
      const { queue, running, idle } = context;
      enqueue.assign({ users, queue: without(queue, id), running: without(running, id), idle: without(idle, id) });
      enqueue.stopChild(id);
      enqueue(() => void member.userSession.close('error' in event ? event.error : undefined));
    }),
    enqueue: assign({ queue: ({ context, event }) => [...context.queue, userOf(event)] }),
    release: assign(({ context, event }) => ({
      queue: without(context.queue, userOf(event)),
      running: without(context.running, userOf(event)),
    })),
    markIdle: assign({ idle: ({ context, event }) => [...context.idle, userOf(event)] }),
    advance: enqueueActions(({ context: { users, queue, running, concurrency }, enqueue }) => {
      const granted = queue.slice(0, concurrency - running.length);
      const waiting = queue.slice(granted.length);
      enqueue.assign({ queue: waiting, running: [...running, ...granted] });
      for (const id of granted) enqueue.sendTo(users.get(id)!.actor, { type: 'granted' });
      enqueue(() => waiting.forEach((id, index) => users.get(id)!.userSession.showPlace(index + 1)));
    }),
    closeAll: ({ context }) => {
      for (const { userSession } of context.users.values()) void userSession.close();
    },
  },
  guards: {
    known: ({ context, event }) => context.users.has(userOf(event)),
    room: ({ context }) => context.users.size < context.maxSessions,
    someoneIdle: ({ context }) => context.idle.length > 0,
  },
}).createMachine({
  id: 'channel',
  context: ({ input }) => ({ ...input, users: new Map(), queue: [], running: [], idle: [] }),
  initial: 'serving',
  states: {
    serving: {
      description: 'A newcomer is turned away only when every session has a Task.',
      on: {
        deliver: [
          { guard: 'known', actions: 'deliver' },
          { guard: 'room', actions: ['admit', 'deliver'] },
          { guard: 'someoneIdle', actions: [leave('longestIdle'), 'admit', 'deliver'] },
        ],
        end: { actions: 'end' },
        queued: { actions: ['enqueue', 'advance'] },
        released: { actions: ['release', 'advance'] },
        idle: { actions: 'markIdle' },
        left: { actions: [leave('sender'), 'advance'] },
        'xstate.error.actor.*': { actions: [leave('sender'), 'advance'] },
        close: 'closed',
      },
    },
    closed: { description: 'Every session is closing, and nothing more is granted.', entry: 'closeAll', type: 'final' },
  },
});

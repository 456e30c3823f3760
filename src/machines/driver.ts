import { type AnyActorRef, assign, enqueueActions, type EventObject, sendTo, setup } from 'xstate';
import type {
  DriverReply,
  DriverRequest,
  LeaseRefusal,
  RestOutput,
  RobotFact,
  RobotPort,
  RunnerReply,
  RunnerRequest,
  TaskPort,
} from '../protocols/loop.ts';
import type { Proof, RobotRecord } from '../protocols/robot.ts';
import { type RestInput, restMachine } from './rest.ts';
import { peer, step } from './slots.ts';

export interface DriverInput {
  robot: RobotPort;
  haltTimeoutMs: number;
  openTimeoutMs: number;
}

export interface Member {
  run: TaskPort;
  from: AnyActorRef;
}

export interface DriverContext extends DriverInput {
  /** Every live Task on this robot: a stop cancels them all. */
  tasks: Member[];
  /** Calls that wait for the lease, oldest first. A Task has at most one. */
  queue: (Member & { waited: boolean })[];
  /** The Task that has the lease. */
  holder: TaskPort | null;
  /** The holder's call that waits on a motion or a halt. */
  caller: AnyActorRef | null;
  /** The holder itself, when it waits for a halt before it ends. */
  pendingRelease: AnyActorRef | null;
  /** The holder has moved the robot since the last confirmed halt. */
  moved: boolean;
  /** A Tool has been started, and has not settled. */
  toolRunning: boolean;
  hold: boolean;
  /** The present halt ends in a latch, even if it is confirmed. */
  latch: boolean;
  /** Another process has ended the hold while this one was still halting. It takes effect once the halt is confirmed. */
  deferred: 'resume' | 'recover' | null;
}

type Found = RobotRecord & { waited?: boolean };
type Event = DriverRequest | RunnerReply;

const runOf = (event: Event): TaskPort | undefined => ('run' in event ? event.run : undefined);
const fromOf = (event: Event): AnyActorRef => (event as Member).from;
const foundOf = (event: object): Found => (event as { output: Found }).output;
const proofOf = (event: object): Proof | null => (event as { output: RestOutput }).output.proof;
const robotOf = ({ context }: { context: DriverContext }): RobotPort => context.robot;
const holderOf = ({ context }: { context: DriverContext }): { run: TaskPort } => ({ run: context.holder! });
const found = (condition: Found['condition']) => ({ type: 'found', params: condition }) as const;
const note = <const F extends RobotFact>(params: F) => ({ type: 'note', params }) as const;
const reply = <const R extends DriverReply>(params: R) => ({ type: 'reply', params }) as const;
const tellCaller = <const R extends DriverReply>(params: R) => ({ type: 'tellCaller', params }) as const;
const refuseAll = (kind: LeaseRefusal) => ({ type: 'refuseAll', params: kind }) as const;
const command = (type: 'held' | 'resumed' | 'recovered') => ({ type: 'noteCommand', params: type }) as const;
const stopped = [command('held'), 'hold', 'cancelAll'] as const;

const halt = (status: 'requested' | 'confirmed' | 'unconfirmed') => ({ type: 'noteHalt', params: status }) as const;
const deferredIs = (type: DriverContext['deferred']) => ({ type: 'deferred', params: type }) as const;
const resumed = { target: 'free', actions: [command('resumed'), 'unhold'] } as const;
const recovered = { target: 'free', actions: [command('recovered'), 'unhold'] } as const;
const unexplained = { target: 'halting', actions: note({ type: 'unexplained' }) } as const;

const CALM = { moved: false, toolRunning: false, hold: false, latch: false, deferred: null };

const rest = (mode: RestInput['mode']) =>
  ({
    id: 'rest',
    src: 'rest',
    input: ({ context: { robot, haltTimeoutMs, toolRunning } }: { context: DriverContext }): RestInput => {
      return { robot, timeoutMs: haltTimeoutMs, toolRunning, mode };
    },
  }) as const;

/** While the rest chart runs: a Tool that runs on is told to stop again and again, and the chart hears when it has. */
const abortReminder = { id: 'abortReminder', src: 'reminder', input: robotOf } as const;
const untilSettled = {
  remind: { actions: 'abortMotion' },
  returned: { actions: ['dropMotion', 'tellRest'] },
  threw: { actions: ['dropMotion', 'tellRest'] },
} as const;

/** The ways into a halt that the holder has while its motion starts or runs. */
const intoHalt = {
  halt: { guard: 'isHolder', target: 'halting', actions: 'keepCaller' },
  release: { guard: 'isHolder', target: 'halting', actions: ['keepPendingRelease', 'forget'] },
} as const;

/** What the journal may say instead of `clear`. */
const unlessClear = [
  { guard: found('latched'), target: 'faulted', actions: 'noteFound' },
  { guard: found('held'), target: 'held', actions: 'noteFound' },
  { guard: found('orphaned'), target: 'halting', actions: ['noteFound', refuseAll('robot_recovered')] },
] as const;

/**
 * One robot: who may move it, and whether it has stopped. It is a root actor, and it runs every motion itself,
 * so a motion outlives no permit: whatever happens to a Task's charts, this one still halts it.
 */
export const driverMachine = setup({
  types: {} as { context: DriverContext; input: DriverInput; events: Event },
  actors: {
    open: step<RobotRecord, RobotPort>(),
    lock: step<RobotRecord & { waited: boolean }, RobotPort>(),
    journal: step<void, { run: TaskPort }>(),
    toolRunner: peer<RunnerRequest, { run: TaskPort }>(),
    rest: restMachine,
    restWatch: peer<EventObject, RobotPort>(),
    reminder: peer<EventObject, RobotPort>(),
  },
  actions: {
    note: ({ context }, fact: RobotFact) => context.robot.note(fact),
    noteFound: ({ context, event }) => context.robot.note({ type: 'found', condition: foundOf(event).condition }),
    noteHalt: ({ context, event }, status: 'requested' | 'confirmed' | 'unconfirmed') => {
      const proof = status === 'confirmed' ? proofOf(event)! : 'none';
      context.robot.note({ type: 'halt', status, run: context.holder, proof });
    },
    noteRest: ({ context, event }) => context.robot.note({ type: 'came_to_rest', proof: proofOf(event)! }),
    noteCommand: ({ context, event }, type: 'held' | 'resumed' | 'recovered') => {
      const { remote = false, reason, latch } = event as { remote?: boolean; reason?: string; latch?: boolean };
      context.robot.note({ type, remote: remote || (type !== 'held' && context.deferred !== null), reason, latch });
    },
    noteJournaled: ({ context }) => context.holder?.note({ type: 'intent_journaled' }),
    noteStart: ({ context }) => context.holder?.note({ type: 'segment_started' }),
    noteEnd: ({ context, event }) => {
      if (event.type !== 'returned' || !context.holder) return;
      context.holder.note({ type: 'segment_ended', returned: event.returned });
      context.robot.note({ type: 'motion_ended', run: context.holder });
    },
    join: assign({ tasks: ({ context, event }) => [...context.tasks, { run: runOf(event)!, from: fromOf(event) }] }),
    enqueue: assign({
      queue: ({ context, event }, waited: boolean) => [
        ...context.queue,
        { run: runOf(event)!, from: fromOf(event), waited },
      ],
    }),
    dequeue: assign({ queue: ({ context, event }) => context.queue.filter(({ run }) => run !== runOf(event)) }),
    forget: assign(({ context, event }) => ({
      tasks: context.tasks.filter(({ run }) => run !== runOf(event)),
      queue: context.queue.filter(({ run }) => run !== runOf(event)),
    })),
    grant: enqueueActions(({ context, event, enqueue }) => {
      const [first, ...queue] = context.queue;
      enqueue.assign({ holder: first!.run, queue });
      enqueue.sendTo(first!.from, { type: 'granted', waited: first!.waited || foundOf(event).waited === true });
    }),
    refuseAll: enqueueActions(({ context, enqueue }, kind: LeaseRefusal) => {
      enqueue.assign({ queue: [] });
      for (const { from } of context.queue) enqueue.sendTo(from, { type: 'refused', kind });
    }),
    cancelAll: enqueueActions(({ context, enqueue }) => {
      for (const { from } of context.tasks) enqueue.sendTo(from, { type: 'cancel' });
    }),
    reply: sendTo(
      ({ event }) => fromOf(event),
      (_, message: DriverReply) => message,
    ),
    tellCaller: sendTo(
      ({ context }) => context.caller!,
      (_, message: DriverReply) => message,
    ),
    announceHalt: enqueueActions(
      ({ context: { caller, pendingRelease, holder, tasks }, enqueue }, confirmed: boolean) => {
        enqueue.assign({ caller: null, pendingRelease: null, holder: pendingRelease ? null : holder, moved: false });
        if (pendingRelease) enqueue.sendTo(pendingRelease, { type: 'released', latched: !confirmed });
        else if (caller) enqueue.sendTo(caller, { type: 'halted', confirmed });
        else if (!confirmed)
          for (const { run, from } of tasks)
            if (run === holder) enqueue.sendTo(from, { type: 'cancel', latched: true });
      },
    ),
    keepCaller: assign({ caller: ({ event }) => fromOf(event) }),
    dropCaller: assign({ caller: null }),
    keepPendingRelease: assign({ pendingRelease: ({ event }) => fromOf(event) }),
    dropLease: assign({ holder: null, moved: false }),
    hold: assign(({ context, event }) => ({
      hold: true,
      latch: context.latch || ('latch' in event && !!event.latch),
      deferred: null,
    })),
    unhold: assign({ hold: false, latch: false, deferred: null }),
    defer: assign({ deferred: ({ event }) => event.type as 'resume' | 'recover' }),
    keepHold: assign({ hold: true }),
    dropDeferred: assign({ deferred: null }),
    tellRest: sendTo('rest', { type: 'settled' }),
    startMotion: enqueueActions(({ context, enqueue }) => {
      enqueue.assign({ moved: true, toolRunning: true });
      enqueue.spawnChild('toolRunner', { id: 'toolRunner', input: holderOf({ context }) });
    }),
    abortMotion: enqueueActions(({ context, enqueue }) => {
      if (context.toolRunning) enqueue.sendTo('toolRunner', { type: 'abort' });
    }),
    dropMotion: enqueueActions(({ enqueue }) => {
      enqueue.assign({ toolRunning: false });
      enqueue.stopChild('toolRunner');
    }),
  },
  guards: {
    isHolder: ({ context, event }) => runOf(event) === context.holder,
    holderBroke: ({ context: { holder, moved }, event }) =>
      event.type === 'release' && event.run === holder && (event.broken || (moved && event.cancelled === true)),
    confirmed: ({ event }) => proofOf(event) !== null,
    endsHold: ({ context, event }) => context.hold && 'remote' in event && event.remote === true,
    deferred: ({ context }, type: DriverContext['deferred']) => context.deferred === type,
    hasTasks: ({ context }) => context.tasks.length > 0,
    mustLatch: ({ context }) => context.latch,
    found: ({ event }, condition: Found['condition']) => foundOf(event).condition === condition,
    wanted: ({ context }) => context.queue.length > 0,
    unwanted: ({ context }) => context.queue.length === 0,
    mustHold: ({ context }) => context.hold,
    leased: ({ context }) => context.holder !== null,
  },
  delays: { openTimeout: ({ context }) => context.openTimeoutMs },
}).createMachine({
  id: 'driver',
  context: ({ input }) => ({
    ...input,
    tasks: [],
    queue: [],
    holder: null,
    caller: null,
    pendingRelease: null,
    ...CALM,
  }),
  invoke: { id: 'restWatch', src: 'restWatch', input: robotOf },
  initial: 'starting',
  on: {
    join: { actions: 'join' },
    acquire: { actions: [{ type: 'enqueue', params: true }, reply({ type: 'queued' })] },
    withdraw: { actions: 'dequeue' },
    release: { actions: ['forget', reply({ type: 'released', latched: false })] },
    stop: { target: '.halting', actions: stopped },
  },
  states: {
    starting: {
      description: 'A first look at the journal. Each new lease looks again, so a failure here opens nothing.',
      invoke: {
        id: 'open',
        src: 'open',
        input: robotOf,
        onDone: [...unlessClear, { target: 'free' }],
        onError: 'free',
      },
      after: { openTimeout: 'free' },
      on: { acquire: { actions: { type: 'enqueue', params: false } } },
    },
    free: {
      description: 'No Task has the lease. With no Task at all, a robot that others drive is left alone.',
      entry: ['dropLease', note({ type: 'unlocked' })],
      always: { guard: 'wanted', target: 'acquiring' },
      on: {
        acquire: { actions: { type: 'enqueue', params: false } },
        unexplained: { guard: 'hasTasks', ...unexplained },
      },
    },
    acquiring: {
      description: 'Take the lease from other processes, and read what they left in the journal.',
      invoke: {
        id: 'lock',
        src: 'lock',
        input: robotOf,
        onDone: [...unlessClear, { target: 'leased', actions: 'grant' }],
        onError: { target: 'free', actions: refuseAll('journal_unavailable') },
      },
      always: { guard: 'unwanted', target: 'free' },
    },
    leased: {
      description: 'One Task has the robot, and no Tool is running.',
      on: {
        acquire: { guard: 'isHolder', actions: reply({ type: 'granted', waited: false }) },
        move: { guard: 'isHolder', target: 'journaling', actions: 'keepCaller' },
        halt: { guard: 'isHolder', target: 'halting', actions: 'keepCaller' },
        unexplained,
        release: [
          { guard: 'holderBroke', target: 'halting', actions: ['keepPendingRelease', 'forget'] },
          { guard: 'isHolder', target: 'free', actions: ['forget', reply({ type: 'released', latched: false })] },
        ],
      },
    },
    journaling: {
      description: 'The intent is made durable first. If it cannot be, nothing moves.',
      invoke: {
        id: 'journal',
        src: 'journal',
        input: holderOf,
        onDone: { target: 'moving', actions: 'noteJournaled' },
        onError: {
          target: 'leased',
          actions: [tellCaller({ type: 'refused', kind: 'journal_unavailable' }), 'dropCaller'],
        },
      },
      on: intoHalt,
    },
    moving: {
      description: 'The Tool runs. This is the only state in which a motion starts.',
      entry: ['noteStart', 'startMotion', tellCaller({ type: 'started' })],
      on: {
        ...intoHalt,
        returned: {
          target: 'leased',
          actions: ['noteEnd', 'dropMotion', { type: 'tellCaller', params: ({ event }) => event }, 'dropCaller'],
        },
        threw: {
          target: 'halting',
          actions: ['dropMotion', tellCaller({ type: 'interrupted', cause: 'tool_error' })],
        },
        abandoned: { target: 'halting', actions: tellCaller({ type: 'interrupted', cause: 'tool_error' }) },
        danger: { target: 'halting', actions: tellCaller({ type: 'interrupted', cause: 'safety_halt' }) },
      },
    },
    halting: {
      description: 'The rest chart halts the robot, and proves that it stands still.',
      entry: [halt('requested'), 'abortMotion'],
      invoke: [
        { ...rest('once'), onDone: [{ guard: 'confirmed', target: 'halted' }, { target: 'latching' }] },
        abortReminder,
      ],
      on: {
        ...untilSettled,
        // A halt for a movement that no motion explains may find its Task anywhere in a Turn.
        acquire: { guard: 'isHolder', actions: reply({ type: 'granted', waited: false }) },
        move: { actions: reply({ type: 'interrupted', cause: 'safety_halt' }) },
        halt: { guard: 'isHolder', actions: 'keepCaller' },
        release: { guard: 'isHolder', actions: ['keepPendingRelease', 'forget'] },
        stop: { actions: stopped },
        resume: { guard: 'endsHold', actions: 'defer' },
        recover: { guard: 'endsHold', actions: 'defer' },
      },
    },
    halted: {
      description: 'The halt is confirmed, with whatever proof this robot can give.',
      entry: [halt('confirmed'), { type: 'announceHalt', params: true }],
      always: [
        { guard: 'mustLatch', target: 'faulted.still', actions: note({ type: 'latched' }) },
        { guard: deferredIs('resume'), ...resumed },
        { guard: deferredIs('recover'), ...recovered },
        { guard: 'mustHold', target: 'held' },
        { guard: 'leased', target: 'leased' },
        { target: 'free' },
      ],
    },
    latching: {
      description: 'Nothing says that the robot stands still.',
      entry: [halt('unconfirmed'), { type: 'announceHalt', params: false }],
      always: 'faulted',
    },
    held: {
      description: 'Stopped by a person, who may be reaching in. Only a person ends this.',
      entry: ['dropLease', refuseAll('robot_held'), note({ type: 'unlocked' })],
      on: {
        acquire: { actions: reply({ type: 'refused', kind: 'robot_held' }) },
        resume: resumed,
        recover: recovered,
        unexplained: { target: 'halting', actions: [unexplained.actions, 'keepHold'] },
      },
    },
    faulted: {
      description: 'Latched: no motion for any session until an operator recovers the robot.',
      entry: ['dropLease', 'dropDeferred', refuseAll('robot_fault'), note({ type: 'unlocked' })],
      initial: 'insisting',
      on: {
        acquire: { actions: reply({ type: 'refused', kind: 'robot_fault' }) },
        halt: { actions: reply({ type: 'halted', confirmed: false }) },
        stop: { target: '.insisting', actions: [note({ type: 'halt_again' }), ...stopped] },
        recover: { target: 'free', actions: [command('recovered'), 'unhold', 'dropMotion'] },
      },
      states: {
        insisting: {
          description: 'The robot may be moving. Each reminder sends a halt, whether or not the last has answered.',
          invoke: [{ ...rest('retry'), onDone: { target: 'still', actions: 'noteRest' } }, abortReminder],
          on: untilSettled,
        },
        still: {
          description: 'A halt has been confirmed since. The latch stays.',
          on: { unexplained: { target: 'insisting', actions: [unexplained.actions, note({ type: 'halt_again' })] } },
        },
      },
    },
  },
});

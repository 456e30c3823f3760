import { type AnyActorRef, assign, enqueueActions, type EventObject, sendTo, setup } from 'xstate';
import type {
  DriverReply,
  DriverRequest,
  LeaseRefusal,
  RobotFact,
  RobotPort,
  RunnerReply,
  RunnerRequest,
  TaskPort,
} from '../protocols/loop.ts';
import type { Proof, RobotRecord } from '../protocols/robot.ts';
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
  leaver: AnyActorRef | null;
  /** The holder has moved the robot since the last confirmed halt. */
  moved: boolean;
  /** A Tool has been started, and has not settled. */
  loose: boolean;
  hold: boolean;
  /** The present halt ends in a latch, even if it is confirmed. */
  latch: boolean;
}

type Found = RobotRecord & { waited?: boolean };
type Event = DriverRequest | RunnerReply;

const runOf = (event: Event): TaskPort | undefined => ('run' in event ? event.run : undefined);
const fromOf = (event: Event): AnyActorRef => (event as Member).from;
const foundOf = (event: object): Found => (event as { output: Found }).output;
const proofOf = (event: object): Proof => (event as { output: Proof }).output;
const robotOf = ({ context }: { context: DriverContext }): RobotPort => context.robot;
const holderOf = ({ context }: { context: DriverContext }): { run: TaskPort } => ({ run: context.holder! });
const found = (condition: Found['condition']) => ({ type: 'found', params: condition }) as const;
const note = <const F extends RobotFact>(params: F) => ({ type: 'note', params }) as const;
const reply = <const R extends DriverReply>(params: R) => ({ type: 'reply', params }) as const;
const tellCaller = <const R extends DriverReply>(params: R) => ({ type: 'tellCaller', params }) as const;
const refuseAll = (kind: LeaseRefusal) => ({ type: 'refuseAll', params: kind }) as const;
const command = (type: 'held' | 'resumed' | 'recovered') => ({ type: 'noteCommand', params: type }) as const;
const haltAgain = note({ type: 'halt_again' });
const stopped = [command('held'), 'hold', 'cancelAll'] as const;

const CALM = { moved: false, loose: false, hold: false, latch: false };
const reminder = { id: 'reminder', src: 'reminder', input: robotOf } as const;
const settled = { target: 'confirming', actions: 'dropMotion' } as const;

/** The ways into a halt that the holder and the operator have, from any state in which the lease is held. */
const haltingVia = (target: 'halting.stopping' | 'halting.confirming') =>
  ({
    halt: { guard: 'isHolder', target, actions: 'keepCaller' },
    release: { guard: 'isHolder', target, actions: ['keepLeaver', 'forget'] },
    stop: { target, actions: stopped },
  }) as const;

/** What the journal may say instead of `clear`. */
const unlessClear = [
  { guard: found('latched'), target: 'faulted', actions: 'noteFound' },
  { guard: found('held'), target: 'held', actions: 'noteFound' },
  { guard: found('orphaned'), target: 'halting.confirming', actions: ['noteFound', refuseAll('robot_recovered')] },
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
    hardware: step<void, RobotPort>(),
    stillness: step<Proof, RobotPort>(),
    reminder: peer<EventObject, RobotPort>(),
  },
  actions: {
    note: ({ context }, fact: RobotFact) => context.robot.note(fact),
    noteFound: ({ context, event }) => context.robot.note({ type: 'found', condition: foundOf(event).condition }),
    noteHalt: ({ context, event }, status: 'requested' | 'confirmed' | 'unconfirmed') => {
      const proof = status === 'confirmed' ? proofOf(event) : 'none';
      context.robot.note({ type: 'halt', status, run: context.holder, proof });
    },
    noteRest: ({ context, event }) => context.robot.note({ type: 'came_to_rest', proof: proofOf(event) }),
    noteCommand: ({ context, event }, type: 'held' | 'resumed' | 'recovered') => {
      const { remote = false, reason, latch } = event as { remote?: boolean; reason?: string; latch?: boolean };
      context.robot.note({ type, remote, reason, latch });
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
    announceHalt: enqueueActions(({ context: { caller, leaver, holder }, enqueue }, confirmed: boolean) => {
      enqueue.assign({ caller: null, leaver: null, holder: leaver ? null : holder, moved: false });
      if (leaver) enqueue.sendTo(leaver, { type: 'released', latched: !confirmed });
      else if (caller) enqueue.sendTo(caller, { type: 'halted', confirmed });
    }),
    keepCaller: assign({ caller: ({ event }) => fromOf(event) }),
    dropCaller: assign({ caller: null }),
    keepLeaver: assign({ leaver: ({ event }) => fromOf(event) }),
    dropLease: assign({ holder: null, moved: false }),
    hold: assign(({ context, event }) => ({ hold: true, latch: context.latch || ('latch' in event && !!event.latch) })),
    unhold: assign({ hold: false, latch: false }),
    startMotion: enqueueActions(({ context, enqueue }) => {
      enqueue.assign({ moved: true, loose: true });
      enqueue.spawnChild('toolRunner', { id: 'toolRunner', input: holderOf({ context }) });
    }),
    abortMotion: sendTo('toolRunner', { type: 'abort' }),
    dropMotion: enqueueActions(({ enqueue }) => {
      enqueue.assign({ loose: false });
      enqueue.stopChild('toolRunner');
    }),
  },
  guards: {
    isHolder: ({ context, event }) => runOf(event) === context.holder,
    holderBroke: ({ context: { holder, moved }, event }) =>
      event.type === 'release' && event.run === holder && (event.broken || (moved && event.cancelled === true)),
    loose: ({ context }) => context.loose,
    mustLatch: ({ context }) => context.latch,
    found: ({ event }, condition: Found['condition']) => foundOf(event).condition === condition,
    wanted: ({ context }) => context.queue.length > 0,
    unwanted: ({ context }) => context.queue.length === 0,
    mustHold: ({ context }) => context.hold,
    leased: ({ context }) => context.holder !== null,
  },
  delays: { haltTimeout: ({ context }) => context.haltTimeoutMs, openTimeout: ({ context }) => context.openTimeoutMs },
}).createMachine({
  id: 'driver',
  context: ({ input }) => ({ ...input, tasks: [], queue: [], holder: null, caller: null, leaver: null, ...CALM }),
  initial: 'starting',
  on: {
    join: { actions: 'join' },
    acquire: { actions: [{ type: 'enqueue', params: true }, reply({ type: 'queued' })] },
    withdraw: { actions: 'dequeue' },
    release: { actions: ['forget', reply({ type: 'released', latched: false })] },
    stop: { target: '.halting.confirming', actions: stopped },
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
      description: 'No Task has the lease.',
      entry: ['dropLease', note({ type: 'unlocked' })],
      always: { guard: 'wanted', target: 'acquiring' },
      on: { acquire: { actions: { type: 'enqueue', params: false } } },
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
        halt: { guard: 'isHolder', target: 'halting.confirming', actions: 'keepCaller' },
        release: [
          { guard: 'holderBroke', target: 'halting.confirming', actions: ['keepLeaver', 'forget'] },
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
      on: haltingVia('halting.confirming'),
    },
    moving: {
      description: 'The Tool runs. This is the only state in which a motion starts.',
      entry: ['noteStart', 'startMotion', tellCaller({ type: 'started' })],
      on: {
        ...haltingVia('halting.stopping'),
        returned: {
          target: 'leased',
          actions: ['noteEnd', 'dropMotion', { type: 'tellCaller', params: ({ event }) => event }, 'dropCaller'],
        },
        threw: {
          target: 'halting.confirming',
          actions: ['dropMotion', tellCaller({ type: 'interrupted', cause: 'tool_error' })],
        },
        abandoned: { target: 'halting.stopping', actions: tellCaller({ type: 'interrupted', cause: 'tool_error' }) },
        danger: { target: 'halting.stopping', actions: tellCaller({ type: 'interrupted', cause: 'safety_halt' }) },
      },
    },
    halting: {
      description: 'A halt counts only when the Tool has settled, a later halt() has resolved, and the sensors agree.',
      entry: { type: 'noteHalt', params: 'requested' },
      initial: 'confirming',
      after: { haltTimeout: 'latching' },
      on: {
        halt: { guard: 'isHolder', actions: 'keepCaller' },
        release: { guard: 'isHolder', actions: ['keepLeaver', 'forget'] },
        stop: { actions: stopped },
      },
      states: {
        stopping: {
          description: 'Abort the Tool, and halt at once and at each reminder. The Tool could still send a command.',
          entry: 'abortMotion',
          invoke: [{ id: 'firstHalt', src: 'hardware', input: robotOf, onError: {} }, reminder],
          on: { returned: settled, threw: settled, remind: { actions: haltAgain } },
        },
        confirming: {
          description: 'No Tool is running, so this halt() is the last command.',
          invoke: { id: 'hardware', src: 'hardware', input: robotOf, onDone: 'sensing', onError: '#driver.latching' },
        },
        sensing: {
          description: 'Wait until fresh positions have stopped changing, if the robot gives any.',
          invoke: {
            id: 'stillness',
            src: 'stillness',
            input: robotOf,
            onDone: '#driver.halted',
            onError: '#driver.latching',
          },
        },
      },
    },
    halted: {
      description: 'The halt is confirmed, with whatever proof this robot can give.',
      entry: [
        { type: 'noteHalt', params: 'confirmed' },
        { type: 'announceHalt', params: true },
      ],
      always: [
        { guard: 'mustLatch', target: 'faulted.still', actions: note({ type: 'latched' }) },
        { guard: 'mustHold', target: 'held' },
        { guard: 'leased', target: 'leased' },
        { target: 'free' },
      ],
    },
    latching: {
      description: 'Nothing says that the robot stands still.',
      entry: [
        { type: 'noteHalt', params: 'unconfirmed' },
        { type: 'announceHalt', params: false },
      ],
      always: 'faulted',
    },
    held: {
      description: 'Stopped by a person, who may be reaching in. Only a person ends this.',
      entry: ['dropLease', refuseAll('robot_held'), note({ type: 'unlocked' })],
      on: {
        acquire: { actions: reply({ type: 'refused', kind: 'robot_held' }) },
        resume: { target: 'free', actions: [command('resumed'), 'unhold'] },
        recover: { target: 'free', actions: [command('recovered'), 'unhold'] },
      },
    },
    faulted: {
      description: 'Latched: no motion for any session until an operator recovers the robot.',
      entry: ['dropLease', refuseAll('robot_fault'), note({ type: 'unlocked' })],
      initial: 'insisting',
      on: {
        acquire: { actions: reply({ type: 'refused', kind: 'robot_fault' }) },
        stop: { target: '.insisting', actions: [haltAgain, ...stopped] },
        recover: { target: 'free', actions: [command('recovered'), 'unhold', 'dropMotion'] },
      },
      states: {
        insisting: {
          description: 'The robot may be moving. Each reminder sends a halt, whether or not the last has answered.',
          invoke: reminder,
          initial: 'waiting',
          on: { remind: { actions: haltAgain } },
          states: {
            waiting: {
              description: 'For the next reminder, or for the Tool to settle.',
              on: {
                remind: [{ guard: 'loose', actions: [haltAgain, 'abortMotion'] }, { target: 'repeating' }],
                returned: { ...settled, target: 'repeating' },
                threw: { ...settled, target: 'repeating' },
              },
            },
            repeating: {
              description: 'Another attempt at the last command.',
              invoke: { id: 'hardware', src: 'hardware', input: robotOf, onDone: 'checking', onError: 'waiting' },
              after: { haltTimeout: 'waiting' },
            },
            checking: {
              description: 'Another look at the positions.',
              invoke: {
                id: 'stillness',
                src: 'stillness',
                input: robotOf,
                onDone: { target: '#driver.faulted.still', actions: 'noteRest' },
                onError: 'waiting',
              },
              after: { haltTimeout: 'waiting' },
            },
          },
        },
        still: { description: 'A halt has been confirmed since. The latch stays.' },
      },
    },
  },
});

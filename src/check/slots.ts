/** Who takes part in a checked system, and the stand-ins for what the charts hold of the world outside. */
import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate';
import { driverMachine } from '../machines/driver.ts';
import { evaluationMachine } from '../machines/evaluation.ts';
import { keeperLinkMachine } from '../machines/keeper-link.ts';
import { keeperMachine } from '../machines/keeper.ts';
import { restMachine } from '../machines/rest.ts';
import { routineMachine } from '../machines/routine.ts';
import { sessionMachine } from '../machines/session.ts';
import { taskMachine } from '../machines/task.ts';
import { toolExecutionMachine } from '../machines/tool-execution.ts';
import { turnMachine } from '../machines/turn.ts';
import type { Fact, Limits, RobotFact, RoutineFact } from '../protocols/index.ts';

/** One session's charts, each the child of the one before. These are also their ids as children. */
export const CHAIN = ['session', 'task', 'turn', 'toolExecution', 'evaluation'] as const;
export type ChartName = (typeof CHAIN)[number] | 'driver' | 'rest' | 'keeper' | 'keeperLink' | 'routine';
export type Charts = Record<ChartName, AnyStateMachine>;

/** The very objects that `createHarness` gives actors to. */
export const PRODUCTION: Charts = {
  session: sessionMachine,
  task: taskMachine,
  turn: turnMachine,
  toolExecution: toolExecutionMachine,
  evaluation: evaluationMachine,
  driver: driverMachine,
  rest: restMachine,
  keeper: keeperMachine,
  keeperLink: keeperLinkMachine,
  routine: routineMachine,
};

export const USERS = ['A', 'B'] as const;
export type User = (typeof USERS)[number];

/** A place for one chart's actor. Each comes directly after its parent. */
export interface ChartSlot {
  index: number;
  name: string;
  chart: ChartName;
  user?: User;
  /** It has no parent. */
  root: boolean;
}

export const SLOTS: readonly ChartSlot[] = [
  ...(['driver', 'rest'] as const).map((chart) => ({ name: chart, chart })),
  ...USERS.flatMap((user) => CHAIN.map((chart) => ({ name: `${user}.${chart}`, chart, user }))),
  ...(['keeper', 'keeperLink', 'routine'] as const).map((chart) => ({ name: chart, chart })),
].map((slot, index) => ({ ...slot, index, root: /^(driver|session|keeper|routine)/.test(slot.chart) }));

export const [DRIVER, REST] = SLOTS as [ChartSlot, ChartSlot];
export const [KEEPER, KEEPER_LINK, ROUTINE] = SLOTS.slice(-3) as [ChartSlot, ChartSlot, ChartSlot];
export const slotOf = (user: User, chart: ChartName): ChartSlot =>
  SLOTS.find(({ name }) => name === `${user}.${chart}`)!;

/** Something that a chart has told the world. `released` is the driver's answer to a dead Task's lifeline. */
export type Told =
  | { user: User; fact: Fact | { type: 'released'; latched: boolean } | { type: 'kept' } }
  | { user: null; fact: RobotFact | RoutineFact | { type: 'reported' } };

export const APPROVAL_ID = 'this call';

export const VISITOR = 'visitor';

export interface Ports {
  robot: object;
  /** The input of either end of a keeper. */
  keeper: object;
  routine: object;
  runs: Record<User, object>;
  sessions: Record<User, object>;
}

/** Ports that pass on what they are told, and print as their names. */
export function createPorts(limits: Limits, driver: () => unknown, tell: (told: Told) => void): Ports {
  const each = (make: (user: User) => object): Record<User, object> => ({ A: make('A'), B: make('B') });
  const runs = each((user) => ({
    note: (fact: Fact) => tell({ user, fact }),
    keep: () => tell({ user, fact: { type: 'kept' } }),
    outcome: () => null,
    approvalId: () => APPROVAL_ID,
    toJSON: () => user,
  }));
  const sessions = each((user) => {
    const toJSON = (): string => user;
    return {
      openTask: () => ({ run: runs[user], driver: driver(), limits, toJSON }),
      maySteer: (id?: string) => id !== VISITOR,
      toJSON,
    };
  });
  const robot = { note: (fact: RobotFact) => tell({ user: null, fact }), toJSON: () => 'robot' };
  const keeper = { robot, silenceMs: 1, report: () => tell({ user: null, fact: { type: 'reported' } }) };
  return { runs, sessions, robot, keeper, routine: { port: { ...robot, toJSON: () => 'routine' } } };
}

export function nodesOf(node: AnyStateNode): AnyStateNode[] {
  return [node, ...Object.values(node.states).flatMap((child) => nodesOf(child as AnyStateNode))];
}

/** Every transition of a chart, under a name that says where it is. */
export function transitionsOf(machine: AnyStateMachine): Map<AnyTransitionDefinition, string> {
  const named = new Map<AnyTransitionDefinition, string>();
  for (const node of nodesOf(machine.root))
    for (const [event, list] of [...node.transitions, ['always', node.always ?? []] as const])
      list.forEach((transition, index) => named.set(transition, `${node.id} on ${event} #${index + 1}`));
  return named;
}

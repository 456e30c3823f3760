/** One step of a system, and the words in which duties are written. */
import type { CallPlan } from '../protocols/index.ts';
import type { Local, Note } from './chart-model.ts';
import type { Locals } from './composition.ts';
import type { Input } from './environment.ts';
import type { TaskState } from './monitor.ts';
import type { Observed } from './observer.ts';
import { CHAIN, type ChartName, DRIVER, REST, type User } from './slots.ts';

export interface SystemState {
  locals: Locals;
  observed: Observed;
}

export interface Moment {
  input: Input;
  before: SystemState;
  after: SystemState;
  notes: Note[];
}

/** What must hold of each step whose input has one of these tags. */
export interface Duty {
  tags: RegExp;
  holds: (moment: Moment) => boolean;
  message: string;
}

export const did = ({ notes }: Moment, name: string): boolean => notes.some((note) => note.name === name);

/** After such an input, the charts must do this, or one of these, in the same step. */
export function when(tags: RegExp, owed: string | string[], given?: (moment: Moment) => boolean): Duty {
  const names = [owed].flat();
  return {
    tags,
    holds: (moment) => names.some((name) => did(moment, name)) || (given !== undefined && !given(moment)),
    message: `the charts did not go on to ${names.map((name) => `\`${name}\``).join(' or ')}`,
  };
}

/** The Task that the input is for, as the monitor knew it before. */
export function taskOf({ input: { user }, before }: Moment): TaskState | undefined {
  const task = user && before.observed.state.monitor.tasks[user];
  return typeof task === 'object' ? task : undefined;
}

export const callOf = (moment: Moment): TaskState['call'] | undefined => taskOf(moment)?.call;

export function localOf({ locals }: SystemState, user: User | undefined, chart: ChartName): Local | undefined {
  if (chart === 'driver' || chart === 'rest') return locals[(chart === 'driver' ? DRIVER : REST).index];
  return user && locals[REST.index + 1 + (user === 'A' ? 0 : CHAIN.length) + CHAIN.indexOf(chart as 'task')];
}

export const contextOf = (
  state: SystemState,
  user: User | undefined,
  chart: ChartName,
): Record<string, unknown> | undefined =>
  localOf(state, user, chart)?.snapshot.context as Record<string, unknown> | undefined;

export const planOf = ({ before, input }: Moment): CallPlan | undefined =>
  contextOf(before, input.user, 'toolExecution')?.plan as CallPlan | undefined;

/** Whether a chart is in this state of its top level. */
export function at(state: SystemState, chart: ChartName, name: string, user?: User): boolean {
  const value = localOf(state, user, chart)?.snapshot.value as string | object | undefined;
  return typeof value === 'object' ? name in value : value === name;
}

/** One chart as a finite automaton: XState's own pure transition function, run once for each state and event. */
import {
  type AnyActorRef,
  type AnyActorScope,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type AnyTransitionDefinition,
  createActor,
  type ExecutableActionObject,
  fromTransition,
  type InspectionEvent,
} from 'xstate';
import type { Limits } from '../protocols/index.ts';
import { Interned } from './interned.ts';
import {
  type Charts,
  createPorts,
  type Ports,
  type ChartSlot,
  SLOTS,
  type Told,
  transitionsOf,
  type User,
} from './slots.ts';

/** A chart's state, with the leaf actors that have yet to answer and the timers that have yet to fire. */
export interface Local {
  id: number;
  snapshot: AnyMachineSnapshot;
  leaves: string[];
  timers: string[];
  steps: (Step | undefined)[];
}

export interface Message {
  id: number;
  event: AnyEventObject;
}

export interface Note {
  id: number;
  about: About;
  name: string;
}

export type Effect =
  | { note: Note }
  | { to: number; message: Message }
  | { spawn: number; step: Step }
  | { stop: number };

export interface Step {
  next: Local;
  effects: Effect[];
  /** For the parent, when the chart has finished or failed. */
  farewell?: Message;
  /** The names of the transitions taken. */
  taken: string[];
}

/** Stands for an actor ref. */
interface Address {
  slot?: ChartSlot;
  lifelineOf?: User;
  toJSON: () => string;
}

const MAX_MICROSTEPS = 100;
const INERT = fromTransition(() => null, null);

/** All the charts of a system. Their actors are replaced by inert ones: the environment answers in their place. */
export class ChartModels {
  readonly ports: Ports;
  readonly #machines = new Map<string, { machine: AnyStateMachine; names: Map<AnyTransitionDefinition, string> }>();
  readonly #system = createActor(INERT).system;
  readonly #addresses = SLOTS.map((slot) => ({ slot, system: this.#system, toJSON: () => slot.name }));
  readonly #locals = new Interned<Local>();
  readonly #messages = new Interned<Message>();
  readonly #notes = new Interned<Note>();
  readonly #starts = new Interned<Step>();
  #told: Told[] = [];

  constructor(charts: Charts, limits: Limits) {
    this.ports = createPorts(
      limits,
      () => this.#addresses[0],
      (told) => this.#told.push(told),
    );
    for (const [name, chart] of Object.entries(charts)) {
      const actors = Object.fromEntries(Object.keys(chart.implementations.actors).map((actor) => [actor, INERT]));
      const machine = chart.provide({ actors });
      this.#machines.set(name, { machine, names: transitionsOf(machine) });
    }
  }

  address(slot: ChartSlot): Address {
    return this.#addresses[slot.index]!;
  }

  lifeline(user: User): Address {
    return { lifelineOf: user, toJSON: () => `${user}.lifeline` };
  }

  message(event: AnyEventObject): Message {
    return this.#messages.get(JSON.stringify(event), (id) => ({ id, event }));
  }

  start(slot: ChartSlot, input: unknown): Step {
    const key = `${slot.name} ${JSON.stringify(input)}`;
    return this.#starts.get(key, () =>
      this.#run(slot, undefined, (machine, scope) => machine.getInitialSnapshot(scope, input)),
    );
  }

  step(slot: ChartSlot, local: Local, { id, event }: Message): Step {
    if (local.steps[id]) return local.steps[id];
    const answered = /^xstate\.(?:done|error)\.actor\.(.+)/.exec(event.type)?.[1];
    const settled = event.type === 'returned' || event.type === 'threw' ? 'toolRunner' : undefined;
    const leaves = local.leaves.filter((leaf) => leaf !== answered && leaf !== settled);
    const timers = local.timers.filter((timer) => timer !== event.type);
    const step = this.#run(slot, { leaves, timers }, (machine, scope) =>
      machine.transition(local.snapshot, event, scope),
    );
    return (local.steps[id] = step);
  }

  #run(
    slot: ChartSlot,
    pending: Pick<Local, 'leaves' | 'timers'> | undefined,
    advance: (machine: AnyStateMachine, scope: AnyActorScope) => AnyMachineSnapshot,
  ): Step {
    const { machine, names } = this.#machines.get(slot.chart)!;
    const actions: ExecutableActionObject[] = [];
    const taken: string[] = [];
    const inspect = (event: InspectionEvent): void => {
      if (event.type === '@xstate.microstep')
        taken.push(...event._transitions.flatMap((each) => names.get(each) ?? []));
      if (taken.length > MAX_MICROSTEPS) throw new RangeError(`the ${slot.chart} chart never comes to rest`);
    };
    const scope = {
      self: this.address(slot),
      system: { ...this.#system, _sendInspectionEvent: inspect },
      actionExecutor: (action: ExecutableActionObject) => actions.push(action),
    };
    const snapshot = advance(machine, scope as unknown as AnyActorScope);

    // XState runs a chart's own actions at once, and its messages, starts and stops after the transition.
    const told: Told[] = (this.#told = []);
    for (const { type, exec, info, params } of actions) if (!type.startsWith('xstate.')) exec?.(info, params);
    const leaves = new Set(pending?.leaves);
    const timers = new Set(pending?.timers);
    const deferred = actions.flatMap((action) => this.#effectOf(slot, snapshot, action, leaves, timers));
    const notes = told.map((about) => this.#note(about));
    // An actor that is starting, though, starts its children first.
    const early = pending ? [] : deferred.filter((effect) => 'spawn' in effect);
    const effects = [...early, ...notes, ...deferred.filter((effect) => !early.includes(effect as never))];

    const waiting = { leaves: [...leaves].sort(), timers: [...timers].sort() };
    const key = JSON.stringify([slot.name, snapshot.status, snapshot.value, snapshot.context, waiting]);
    const next = this.#locals.get(key, (id) => ({ id, snapshot, ...waiting, steps: [] }));
    if (snapshot.status === 'active') return { next, effects, taken };
    const type = `xstate.${snapshot.status}.actor.${slot.chart}`;
    const ending = snapshot.status === 'done' ? { output: snapshot.output as unknown } : { error: 'thrown' };
    return { next, effects, taken, farewell: this.message({ type, ...ending }) };
  }

  #effectOf(
    slot: ChartSlot,
    snapshot: AnyMachineSnapshot,
    { type, params }: ExecutableActionObject,
    leaves: Set<string>,
    timers: Set<string>,
  ): Effect[] {
    const child = SLOTS[slot.index + 1];
    const isChart = (id: string): boolean => child?.root === false && child.chart === id;
    const { id, sendId, input, to, event, actorRef } = (params ?? {}) as {
      id: string;
      sendId: string;
      input: unknown;
      to: Address & { id: string };
      event: AnyEventObject;
      actorRef: AnyActorRef;
    };
    if (type === 'xstate.raise') timers.add(id);
    if (type === 'xstate.cancel') timers.delete(sendId);
    if (type === 'xstate.stopChild' && params) {
      leaves.delete(id);
      return isChart(id) ? [{ stop: child!.index }] : [];
    }
    // A child that is stopped in the step that spawned it never starts.
    if (type === 'xstate.spawnChild' && snapshot.children[id] === actorRef) {
      if (isChart(id)) return [{ spawn: child!.index, step: this.start(child!, input) }];
      leaves.add(id);
      return [this.#note({ started: id, user: slot.user })];
    }
    if (type === 'xstate.emit') return [this.#note({ started: 'emit', user: slot.user })];
    if (type !== 'xstate.sendTo') return [];
    if (event.type === 'abort') return [this.#note({ started: 'abort' })];
    if (to.lifelineOf) return [this.#note({ user: to.lifelineOf, fact: event as never })];
    const target = to.slot ?? (isChart(to.id) ? child : undefined);
    return target ? [{ to: target.index, message: this.message(event) }] : [];
  }

  #note(about: Note['about']): { note: Note } {
    return { note: this.#notes.get(JSON.stringify(about), (id) => ({ id, about, name: nameOf(about) })) };
  }
}

/** A fact from a chart, or something that a chart has set going: a leaf actor, an `abort`, or an `emit`. */
export type About = Told | { started: string; user?: User };

/** What the duties call it, such as `start model`, `halt confirmed` or `observation failed`. */
export function nameOf(about: About): string {
  if ('started' in about) {
    const halts = about.started === 'hardware' || about.started === 'firstHalt';
    return halts ? 'call halt()' : `start ${about.started}`;
  }
  const { type, status, ok, success, kind, goesOn, ending } = about.fact as Record<
    string,
    string | boolean | undefined
  >;
  if (type === 'halt_again') return 'call halt()';
  const worked = ok ?? success;
  const result = worked === undefined ? status : worked ? 'ok' : 'failed';
  return [type, result, kind, goesOn && 'goes on', ending === 'returned' && ending].filter(Boolean).join(' ');
}

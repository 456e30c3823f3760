/** Runs a path of the model on real XState actors, and requires the same states and the same facts after each step. */
import {
  type AnyActorRef,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type AnyTransitionDefinition,
  createActor,
  fromCallback,
  fromPromise,
  type InspectionEvent,
} from 'xstate';
import type { Locals } from './composition.ts';
import { type Bounds, type Input, limitsOf, type Op } from './environment.ts';
import type { Model } from './model.ts';
import {
  CHAIN,
  type ChartName,
  type Charts,
  createPorts,
  type Ports,
  type ChartSlot,
  SLOTS,
  transitionsOf,
  type User,
  USERS,
} from './slots.ts';

interface Leaf {
  resolve?: (output: unknown) => void;
  reject?: (error: unknown) => void;
  reply?: (event: AnyEventObject) => void;
}

/** The leaf actors that exchange messages. The others answer once. */
const PEERS = ['lifeline', 'toolRunner', 'watch', 'restWatch', 'reminder'];

/** Real actors on the charts, with leaves that answer when told to and a clock that can fire any pending timer. */
export class RealActors {
  /** The names of the transitions that real actors have taken. */
  readonly taken = new Set<string>();
  readonly #bounds: Bounds;
  readonly #machines = {} as Charts;
  readonly #names = new Map<AnyTransitionDefinition, string>();
  readonly #leaves = new WeakMap<AnyActorRef, Leaf>();
  readonly #labels = new WeakMap<object, string>();
  readonly #ports: Ports;
  #roots: Partial<Record<User | ChartName, AnyActorRef>> = {};
  /** For each actor system, its pending timers in the order in which they were set. */
  readonly #timers = new WeakMap<object, Set<() => void>>();
  #told: unknown[] = [];

  constructor(charts: Charts, bounds: Bounds) {
    this.#bounds = bounds;
    this.#ports = createPorts(
      limitsOf(bounds),
      () => this.#roots.driver,
      (told) => this.#told.push(told),
    );
    for (const name of [...CHAIN.toReversed(), 'rest', 'driver', 'keeper', 'keeperLink', 'routine'] as const) {
      const machine = this.#withLeaves(charts[name]);
      this.#machines[name] = machine;
      for (const [transition, label] of transitionsOf(machine)) this.#names.set(transition, label);
    }
  }

  /** Throws, with the path so far, at the first difference. */
  async replay<State extends { locals: Locals }>(system: Model<State>, path: Input[]): Promise<void> {
    this.#boot();
    let state = system.initial;
    for (const [index, input] of path.entries()) {
      const notes: unknown[] = [];
      state = system.apply(state, input, { note: ({ about }) => 'started' in about || notes.push(about) }).state;
      this.#told = [];
      for (const op of input.ops) await this.#perform(op);
      const slots = SLOTS.slice(0, state.locals.length);
      const real = this.#print([slots.map((slot) => viewOf(this.#actorAt(slot)?.getSnapshot())), this.#told]);
      const model = this.#print([state.locals.map((local) => viewOf(local?.snapshot)), notes]);
      if (real === model) continue;
      const steps = path.slice(0, index + 1).map(({ words }) => words);
      throw new Error(
        `The model and the real actors differ after: ${steps.join('; ')}\nmodel: ${model}\nreal:  ${real}`,
      );
    }
  }

  #withLeaves(chart: AnyStateMachine): AnyStateMachine {
    const leaves = this.#leaves;
    const peer = fromCallback(({ self, sendBack }) => void leaves.set(self, { reply: sendBack }));
    const step = fromPromise(
      ({ self }) => new Promise((resolve, reject) => void leaves.set(self, { resolve, reject })),
    );
    const actors = Object.keys(chart.implementations.actors).map((name) => [
      name,
      this.#machines[name as ChartName] ?? (PEERS.includes(name) ? peer : step),
    ]);
    return chart.provide({ actors: Object.fromEntries(actors) });
  }

  #boot(): void {
    for (const root of Object.values(this.#roots)) root.stop();
    const inspect = (event: InspectionEvent): void => {
      if (event.type !== '@xstate.microstep') return;
      for (const transition of event._transitions)
        this.taken.add(this.#names.get(transition) ?? 'an initial transition');
    };
    const { robot, sessions, keeper, routine } = this.#ports;
    const start = (machine: AnyStateMachine, input: object): AnyActorRef => {
      const timers = new Set<() => void>();
      const clock = {
        setTimeout: (fire: () => void): unknown => timers.add(fire) && fire,
        clearTimeout: (fire: () => void): void => void timers.delete(fire),
      };
      const actor = createActor(machine, { input, clock, inspect });
      this.#timers.set(actor.system, timers);
      return actor.start();
    };
    if (this.#bounds.routine) return void (this.#roots = { routine: start(this.#machines.routine, routine) });
    if (this.#bounds.keeper) {
      this.#roots = {
        keeper: start(this.#machines.keeper, keeper),
        keeperLink: start(this.#machines.keeperLink, keeper),
      };
      return;
    }
    const driver = start(this.#machines.driver, { robot, haltTimeoutMs: 1, openTimeoutMs: 1 });
    this.#roots = { driver };
    for (const user of USERS.slice(0, this.#bounds.sessions))
      this.#roots[user] = start(this.#machines.session, { session: sessions[user], driver, timeoutMs: 1 });
  }

  #actorAt(slot: ChartSlot): AnyActorRef | undefined {
    const parent = slot.root ? undefined : SLOTS[slot.index - 1]!;
    const actor = parent ? childOf(this.#actorAt(parent), slot.chart) : this.#roots[slot.user ?? slot.chart];
    if (actor) this.#labels.set(actor, slot.name);
    return actor?.getSnapshot().status === 'active' ? actor : undefined;
  }

  async #perform(op: Op): Promise<void> {
    if ('restart' in op) return this.#boot();
    const actor = this.#actorAt(op.slot);
    if (!actor) throw new Error(`The model acts on ${op.slot.name}, which has no real actor.`);
    if ('send' in op) return actor.send(op.send);
    if ('releaseFor' in op)
      return actor.send({
        type: 'release',
        run: this.#ports.runs[op.releaseFor],
        from: this.#lifeline(op.releaseFor),
        broken: true,
      });
    if ('timer' in op) return this.#fire(actor, op.timer);
    const leaf = this.#leaves.get(childOf(actor, op.leaf)!)!;
    if ('reply' in op) return leaf.reply!(op.reply);
    if ('rejects' in op) leaf.reject!('thrown');
    else leaf.resolve!(op.output);
    await new Promise(setImmediate);
  }

  /** XState's clock is not told whose timer it sets, but its list of pending ones is in the same order. */
  #fire(actor: AnyActorRef, timer: string): void {
    const timers = this.#timers.get(actor.system)!;
    const pending = Object.values(actor.system.getSnapshot()._scheduledEvents);
    const fire = [...timers][pending.findIndex(({ source, id }) => source === actor && id === timer)];
    if (!fire) throw new Error(`The model fires ${timer}, which is not pending on the real actor.`);
    timers.delete(fire);
    fire();
  }

  #lifeline(user: User): AnyActorRef {
    const actor = createActor(
      fromCallback(({ receive }) => receive((fact) => this.#told.push({ user, fact }))),
    ).start();
    this.#labels.set(actor, `${user}.lifeline`);
    return actor;
  }

  /** Real actors print as the names of their slots, as the model's addresses do. */
  #print(value: unknown): string {
    const labels = this.#labels;
    return JSON.stringify(value, function (this: Record<string, object>, key, plain: unknown) {
      return labels.get(this[key]!) ?? plain;
    });
  }
}

const childOf = (actor: AnyActorRef | undefined, id: string): AnyActorRef | undefined =>
  (actor?.getSnapshot() as AnyMachineSnapshot | undefined)?.children[id] as AnyActorRef | undefined;

const viewOf = (snapshot: AnyMachineSnapshot | undefined): unknown => snapshot && [snapshot.value, snapshot.context];

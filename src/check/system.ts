/** The charts, composed: one input is carried through all of them, in the order in which XState would. */
import type { AnyEventObject } from 'xstate';
import { CHAIN, type Charts, DRIVER, type Seat, seatOf, SEATS, type User, USERS } from './cast.ts';
import { ChartModels, type Local, type Message, type Note, type Step } from './chart-model.ts';
import type { Deed } from './deeds.ts';
import {
  answersOf,
  type Bounds,
  choicesOf,
  type Input,
  limitsOf,
  type Op,
  operatorChoices,
  timerOf,
} from './environment.ts';
import { conditionOf, type Observed, Observer, type Outcome } from './observer.ts';
import type { Violation } from './properties.ts';
import { judgeState, judgeStep } from './steps.ts';

export interface SystemState {
  /** By seat. */
  locals: (Local | undefined)[];
  observed: Observed;
}

export function keyOf({ locals, observed }: SystemState): string {
  // Two 16-bit characters a number. Building this key is most of the cost of a step.
  const codes = [observed.id >>> 16, observed.id];
  for (const local of locals) codes.push((local?.id ?? 0) >>> 16, local?.id ?? 0);
  return String.fromCharCode(...codes);
}

export const sameState = (a: SystemState, b: SystemState): boolean =>
  a.observed === b.observed && a.locals.every((local, index) => local === b.locals[index]);

export const hasTask = ({ observed }: SystemState): boolean =>
  Object.values(observed.state.monitor.tasks).some((task) => task !== 'done');

export class System {
  readonly initial: SystemState;
  readonly #bounds: Bounds;
  readonly #models: ChartModels;
  readonly #observer: Observer;
  readonly #users: { user: User; session: Seat; choices: ReturnType<typeof choicesOf> }[];
  readonly #operator: Input[];
  readonly #offers = new Map<Local | string, Input[]>();
  readonly #messages = new Map<Op, Message>();
  // The step in progress.
  #state: SystemState;
  #mailboxes: (Message[] | undefined)[] = [];
  #violations: Violation[] = [];
  #deeds: Deed[] = [];
  #onStep?: (step: Step) => void;
  #onOutcome?: (outcome: Outcome, note?: Note) => void;

  constructor(charts: Charts, bounds: Bounds) {
    this.#bounds = bounds;
    this.#operator = operatorChoices(bounds);
    this.#models = new ChartModels(charts, limitsOf(bounds));
    this.#observer = new Observer(limitsOf(bounds));
    this.#users = USERS.slice(0, bounds.sessions).map((user) => ({
      user,
      session: seatOf(user, 'session'),
      choices: choicesOf(user, bounds),
    }));
    this.#state = { locals: [], observed: this.#observer.initial };
    this.#boot();
    this.initial = this.#state;
  }

  inputs({ locals, observed }: SystemState): Input[] {
    const inputs: Input[] = [];
    for (const seat of SEATS) {
      const local = locals[seat.index];
      if (local) inputs.push(...this.#offersOf(seat, local, observed));
    }
    for (const { user, session, choices } of this.#users) {
      if (!locals[session.index]) continue;
      // The sessions are alike, so nothing is lost by calling the one that starts first A.
      const { tasks } = observed.state.monitor;
      if (!tasks[user] && (user === 'A' || tasks.A)) inputs.push(...choices.before);
      if (locals[session.index + 1]) inputs.push(...choices.during);
      inputs.push(...choices.always, ...choices.throws.filter((_, depth) => locals[session.index + 1 + depth]));
    }
    inputs.push(...this.#operator);
    return inputs;
  }

  /** `watch` hears every chart's step and every outcome of the observer, in order. */
  apply(
    from: SystemState,
    input: Input,
    watch?: { step?: (step: Step) => void; outcome?: (outcome: Outcome, note?: Note) => void },
  ): { state: SystemState; violations: Violation[] } {
    this.#state = { locals: from.locals.slice(), observed: from.observed };
    this.#violations = [];
    this.#deeds = [];
    this.#onStep = watch?.step;
    this.#onOutcome = watch?.outcome;
    for (const happening of input.happenings) this.#observe(this.#observer.see(this.#state.observed, happening));
    for (const op of input.ops)
      if ('restart' in op) this.#boot();
      else this.#deliver(op.seat.index, this.#messageOf(op));
    judgeStep(input.means, from.observed, this.#state.observed, this.#deeds, this.#violations);
    judgeState(this.#state.locals, this.#state.observed, this.#violations);
    return { state: this.#state, violations: this.#violations };
  }

  #offersOf(seat: Seat, local: Local, observed: Observed): Input[] {
    const journal = conditionOf(observed);
    const key = seat === DRIVER ? `${local.id} ${journal}` : local;
    let offers = this.#offers.get(key);
    if (!offers) {
      const holder = (local.snapshot.context as { holder?: { toJSON: () => User } }).holder?.toJSON();
      offers = [
        ...local.leaves.flatMap((leaf) => answersOf(seat, leaf, this.#bounds, journal, holder)),
        ...local.timers.map((timer) => timerOf(seat, timer)),
      ];
      this.#offers.set(key, offers);
    }
    return offers;
  }

  #messageOf(op: Exclude<Op, { restart: true }>): Message {
    let message = this.#messages.get(op);
    if (!message) this.#messages.set(op, (message = this.#models.message(this.#eventOf(op))));
    return message;
  }

  #eventOf(op: Exclude<Op, { restart: true }>): AnyEventObject {
    if ('send' in op) return op.send;
    if ('reply' in op) return op.reply;
    if ('timer' in op) return { type: op.timer };
    if ('output' in op) return { type: `xstate.done.actor.${op.leaf}`, output: op.output };
    if ('rejects' in op) return { type: `xstate.error.actor.${op.leaf}`, error: 'thrown' };
    return {
      type: 'release',
      run: this.#models.ports.runs[op.releaseFor],
      from: this.#models.lifeline(op.releaseFor),
      broken: true,
    };
  }

  #boot(): void {
    const models = this.#models;
    const { robot, sessions } = models.ports;
    this.#state.locals = SEATS.slice(0, 1 + this.#users.length * CHAIN.length).map(() => undefined);
    this.#spawn(DRIVER.index, models.start(DRIVER, { robot, haltTimeoutMs: 1, openTimeoutMs: 1 }));
    for (const { user, session } of this.#users)
      this.#spawn(
        session.index,
        models.start(session, { session: sessions[user], driver: models.address(DRIVER), timeoutMs: 1 }),
      );
  }

  #spawn(index: number, first: Step): void {
    const mailbox: Message[] = (this.#mailboxes[index] = []);
    this.#take(index, first);
    this.#drain(index, mailbox);
  }

  /** An actor that is in the middle of a step keeps its messages until that step is over. */
  #deliver(index: number, message: Message): void {
    if (!this.#state.locals[index]) return;
    const waiting = this.#mailboxes[index];
    if (waiting) waiting.push(message);
    else this.#drain(index, (this.#mailboxes[index] = [message]));
  }

  #drain(index: number, mailbox: Message[]): void {
    for (let next = 0; this.#mailboxes[index] === mailbox; next++) {
      const message = mailbox[next];
      if (message) this.#take(index, this.#models.step(SEATS[index]!, this.#state.locals[index]!, message));
      else this.#mailboxes[index] = undefined;
    }
  }

  #take(index: number, step: Step): void {
    this.#state.locals[index] = step.next;
    this.#onStep?.(step);
    for (const effect of step.effects) {
      if ('note' in effect) this.#observe(this.#observer.hear(this.#state.observed, effect.note), effect.note);
      else if ('to' in effect) this.#deliver(effect.to, effect.message);
      else if ('spawn' in effect) this.#spawn(effect.spawn, effect.step);
      else this.#stop(effect.stop);
    }
    if (!step.farewell) return;
    this.#stop(index);
    const { chart } = SEATS[index]!;
    if (chart !== 'session' && chart !== 'driver') this.#deliver(index - 1, step.farewell);
  }

  #stop(index: number): void {
    const { user } = SEATS[index]!;
    for (let at = index; at < this.#state.locals.length && SEATS[at]!.user === user; at++)
      this.#state.locals[at] = this.#mailboxes[at] = undefined;
  }

  #observe(outcome: Outcome, note?: Note): void {
    this.#state.observed = outcome.next;
    if (outcome.violations.length) this.#violations.push(...outcome.violations);
    if (note?.deed) this.#deeds.push(note.deed);
    this.#onOutcome?.(outcome, note);
  }
}

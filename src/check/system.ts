/** One process, in a world that may do anything, with the observer and the duties that judge it. */
import type { Local, Note } from './chart-model.ts';
import { Composition, keyOf } from './composition.ts';
import { judgeStep } from './duties.ts';
import { answersOf, type Bounds, choicesOf, type Input, limitsOf, operatorChoices, timerOf } from './environment.ts';
import { judgeState } from './invariants.ts';
import type { Model, Watch } from './model.ts';
import type { SystemState } from './moment.ts';
import { conditionOf, type Observed, Observer } from './observer.ts';
import type { Violation } from './properties.ts';
import { type Charts, DRIVER, REST, type ChartSlot, slotOf, SLOTS, type User, USERS } from './slots.ts';

export class System implements Model<SystemState> {
  readonly initial: SystemState;
  readonly #bounds: Bounds;
  readonly #charts: Composition;
  readonly #observer: Observer;
  readonly #users: { user: User; session: ChartSlot; choices: ReturnType<typeof choicesOf> }[];
  readonly #operator: Input[];
  readonly #offers = new Map<Local | string, Input[]>();

  constructor(charts: Charts, bounds: Bounds) {
    const users = USERS.slice(0, bounds.sessions);
    this.#bounds = bounds;
    this.#operator = operatorChoices(bounds);
    this.#charts = new Composition(charts, limitsOf(bounds), users);
    this.#observer = new Observer(limitsOf(bounds));
    this.#users = users.map((user) => ({ user, session: slotOf(user, 'session'), choices: choicesOf(user, bounds) }));
    const locals = this.#charts.run([], [{ restart: true }], { note: () => {} });
    this.initial = { locals, observed: this.#observer.initial };
  }

  keyOf({ locals, observed }: SystemState): string {
    return keyOf(observed.id, locals);
  }

  owesEnd({ observed }: SystemState): boolean {
    return Object.values(observed.state.monitor.tasks).some((task) => task !== 'done');
  }

  actors({ locals }: SystemState): [string, Local][] {
    return locals.flatMap((local, index) => (local ? [[SLOTS[index]!.name, local] as [string, Local]] : []));
  }

  judge(state: SystemState): Violation[] {
    const found: Violation[] = [];
    judgeState(state, found);
    return found;
  }

  inputs({ locals, observed }: SystemState): Input[] {
    const { tasks } = observed.state.monitor;
    const inputs: Input[] = [];
    for (const slot of SLOTS) {
      const local = locals[slot.index];
      if (local) inputs.push(...this.#offersOf(slot, local, locals[DRIVER.index], observed));
    }
    for (const { user, session, choices } of this.#users) {
      if (!locals[session.index]) continue;
      // The sessions are alike, so nothing is lost by calling the one that starts first A.
      if (!tasks[user] && (user === 'A' || tasks.A)) inputs.push(...choices.before);
      if (locals[session.index + 1]) inputs.push(...choices.during);
      inputs.push(...choices.always, ...choices.throws.filter((_, depth) => locals[session.index + 1 + depth]));
    }
    inputs.push(...this.#operator);
    // The watch is over a robot with no motion open.
    return observed.state.monitor.truth.unproven && this.#bounds.extras.includes('others')
      ? inputs.filter(({ tag }) => tag !== 'restWatch sees')
      : inputs;
  }

  apply(before: SystemState, input: Input, watch: Watch = {}): { state: SystemState; violations: Violation[] } {
    const notes: Note[] = [];
    const locals = this.#charts.run(before.locals, input.ops, {
      note: (note) => void notes.push(note),
      step: watch.step,
    });
    const outcome = this.#observer.hear(before.observed, input, notes);
    const observed = outcome?.next ?? before.observed;
    const violations = outcome?.violations.slice() ?? [];
    if (watch.note) notes.forEach(watch.note);
    if (outcome) watch.signals?.(outcome.signals);
    const same = observed === before.observed && locals.every((local, index) => local === before.locals[index]);
    const state = same ? before : { locals, observed };
    judgeStep({ input, before, after: state, notes }, violations);
    return { state, violations };
  }

  #offersOf(slot: ChartSlot, local: Local, driver: Local | undefined, observed: Observed): Input[] {
    const journal = conditionOf(observed);
    const key = slot === DRIVER ? `${local.id} ${journal}` : slot === REST ? `${local.id} in ${driver?.id}` : local;
    let offers = this.#offers.get(key);
    if (!offers) {
      const holder = slot.user
        ? undefined
        : (driver!.snapshot.context as { holder?: { toJSON: () => User } }).holder?.toJSON();
      offers = [
        ...local.leaves.flatMap((leaf) => answersOf(slot, leaf, this.#bounds, journal, holder)),
        ...local.timers.map((timer) => timerOf(slot, timer, local.snapshot.machine)),
      ];
      this.#offers.set(key, offers);
    }
    return offers;
  }
}

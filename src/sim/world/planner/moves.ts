/** The next Tool Call on the way to one thing: to stand at it, hold it, set it down, open it or find it. */
import type { Arguments } from '../../../protocols/index.ts';
import type { Known, Situation, Step } from './situation.ts';

/** What comes next for a goal: a call, or the reason why it cannot be reached. */
export type Move = { text: string; name: string; input: Arguments } | { stuck: string };

const ATTEMPTS = 5;
/** Failures that another attempt may put right. Any other is final, such as a refused approval. */
const PASSING = [
  'evaluation_failed',
  'segment_budget_exhausted',
  'out_of_reach',
  'superseded',
  'robot_recovered',
  'safety_halt',
];
const SURFACES = ['counter', 'shelf', 'table', 'cabinet'];
const IN_REACH_M = 0.8;
const QUARTER_TURNS = 3;

export const apart = (a: { x: number; y: number }, b: { x: number; y: number }): number =>
  Math.hypot(a.x - b.x, a.y - b.y);
export const isContainer = ({ state }: Known): boolean => state !== undefined;
export const isFurniture = (thing: Known): boolean =>
  isContainer(thing) || [...SURFACES, 'ottoman'].includes(thing.label);

export class Moves {
  readonly things: Known[];
  /** Since the instruction. */
  readonly steps: Step[];
  readonly holding: string | undefined;
  readonly #situation: Situation;
  #goalStart = 0;
  #goalEnd = 0;

  constructor(situation: Situation, steps: Step[]) {
    this.#situation = situation;
    this.things = situation.things;
    this.steps = steps;
    // The Brief learns of a grasp from its verdict. Where there is none, the Tool's word is all there is.
    const last = steps.findLast(({ name, success }) => success && ['pick_object', 'place_object'].includes(name));
    const unjudged = last?.name === 'pick_object' && !last.evaluator_verdict;
    this.holding = unjudged ? String(last.input.target) : situation.robot.holding;
  }

  /** The calls so far of one Tool that had these arguments. */
  calls(name: string, input: Arguments = {}): Step[] {
    return this.steps.filter(
      (step) => step.name === name && Object.entries(input).every(([key, value]) => step.input[key] === value),
    );
  }

  succeeded(name: string, input: Arguments): Step | undefined {
    return this.calls(name, input).findLast(({ success }) => success);
  }

  /** The first such success since the earlier goals were reached, so that no step counts for two of them. */
  reached(name: string, input: Arguments): Step | undefined {
    const step = this.calls(name, input).find((each) => each.success && this.steps.indexOf(each) >= this.#goalStart);
    if (step) this.#goalEnd = Math.max(this.#goalEnd, this.steps.indexOf(step) + 1);
    return step;
  }

  nextGoal(): void {
    this.#goalStart = this.#goalEnd;
  }

  call(name: string, input: Arguments, text: string): Move {
    if (!this.#situation.tools.has(name)) return { stuck: `I have no ${name} Tool.` };
    const calls = this.calls(name, input);
    const failures = calls.slice(calls.findLastIndex(({ success }) => success) + 1);
    const last = failures.at(-1);
    if (last && !PASSING.includes(last.kind ?? '')) return { stuck: last.reason ?? `${name} failed.` };
    if (failures.length >= ATTEMPTS) return { stuck: `I tried ${ATTEMPTS} times. ${last!.reason}` };
    const retry = last?.evaluator_verdict?.status === 'failure';
    return {
      name,
      input,
      text: retry ? `That did not work. Trying again (attempt ${failures.length + 1} of ${ATTEMPTS}).` : text,
    };
  }

  goTo({ ref, label }: Known, text = `Going to the ${label}.`): Move {
    return this.call('navigate_to', { target: ref }, text);
  }

  /** Nothing if the robot already stands at it. */
  approach(thing: Known): Move | undefined {
    const last = this.steps.findLast(
      ({ name, kind }) => ['navigate_to', 'move_base'].includes(name) || kind === 'out_of_reach',
    );
    if (last?.name !== 'navigate_to' || !last.success) return this.goTo(thing);
    const near = !isFurniture(thing) && apart(thing, this.#situation.robot) <= IN_REACH_M;
    return near || last.input.target === thing.ref ? undefined : this.goTo(thing);
  }

  pick(thing: Known): Move {
    const shut = this.things.find(({ state, contents }) => state !== 'open' && contents?.includes(thing.ref));
    if (shut) return this.slide(shut, 'open');
    return (
      this.#emptyGripper() ??
      this.approach(thing) ??
      this.call('pick_object', { target: thing.ref }, `Picking up the ${thing.label}.`)
    );
  }

  place(thing: Known, place: Known): Move {
    const text = `Putting the ${thing.label} ${isContainer(place) ? 'in' : 'on'} the ${place.label}.`;
    return this.approach(place) ?? this.call('place_object', { target: thing.ref, destination: place.ref }, text);
  }

  slide(drawer: Known, verb: 'open' | 'close'): Move {
    const text = `${verb === 'open' ? 'Opening' : 'Closing'} the ${drawer.label}.`;
    return this.#emptyGripper() ?? this.approach(drawer) ?? this.call(`${verb}_drawer`, { target: drawer.ref }, text);
  }

  /** Looks at one place. Nothing once that has been done. */
  inspect(place: Known, sought: string): Move | undefined {
    if (isContainer(place)) return place.contents === null ? this.slide(place, 'open') : undefined;
    if (this.succeeded('navigate_to', { target: place.ref })) return undefined;
    return this.goTo(place, `I have not seen the ${sought} yet. Looking on the ${place.label}.`);
  }

  /** Surfaces first, nearest first; then all around; then containers. Nothing once everywhere has been tried. */
  search(sought: string): Move | undefined {
    const { robot } = this.#situation;
    const places = this.things.toSorted((a, b) => apart(a, robot) - apart(b, robot));
    const first = (list: Known[]): Move | undefined => list.map((place) => this.inspect(place, sought)).find(Boolean);
    const turns = this.calls('move_base', { direction: 'turn_left' }).filter(({ success }) => success).length;
    const around =
      turns < QUARTER_TURNS
        ? this.call('move_base', { direction: 'turn_left' }, `Looking around for the ${sought}.`)
        : undefined;
    const onSurfaces = first(places.filter(({ label }) => SURFACES.includes(label)));
    const large = [...SURFACES, 'drawer', 'ottoman'].includes(sought);
    return (large ? (around ?? onSurfaces) : (onSurfaces ?? around)) ?? first(places.filter(isContainer));
  }

  /** Sets down what is held, on the nearest surface. Nothing if the gripper is empty. */
  #emptyGripper(): Move | undefined {
    const held = this.things.find(({ ref }) => ref === this.holding);
    if (!held) return undefined;
    const { robot } = this.#situation;
    const surfaces = this.things.filter(({ label }) => SURFACES.includes(label));
    const [nearest] = surfaces.sort((a, b) => apart(a, robot) - apart(b, robot));
    return nearest
      ? this.place(held, nearest)
      : { stuck: `I am holding the ${held.label}, and see nowhere to set it down.` };
  }
}

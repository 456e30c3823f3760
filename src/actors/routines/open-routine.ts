/** One routine that has begun: where it stands, and which object each of its words means. */
import type { Arguments, SceneObject, SceneSnapshot } from '../../protocols/index.ts';
import { type Description, isGrasp, type RoutineStep } from '../../protocols/routine.ts';
import { isMapping } from '../../text/json.ts';
import { sameArguments } from '../tools/results.ts';
import { inputNamed, replaceWords, unescaped, wordsIn } from './schema.ts';
import type { Opened } from './tools.ts';

/** As in the Brief. */
const DOUBTFUL = 0.6;

/** An object that is not given, or that may have moved. */
export interface Wanted extends Description {
  /** The ref by which the routine names it. */
  formerRef?: string;
  /** What the robot's search has found. */
  found?: { refs: string[]; doubtful: string[] };
  ref?: string;
  /** No later twin puts it in doubt. */
  settled?: true;
}

export type Lack =
  | { need: 'search'; wanted: Wanted[] }
  | { need: 'doubt'; wanted: Wanted; among: string[]; reason: string }
  | { need: 'gone'; reason: string };

export class OpenRoutine {
  readonly opened: Opened;
  /** The index of the step that runs or is next. */
  at = 0;
  /** The latest try has failed, and may have knocked or dropped an object. */
  hasFailed = false;
  /** For whoever called it: each try of each step, with its result. */
  readonly record: Arguments[] = [];
  /** By the word that stands for each: `$name`, or a ref. */
  readonly #wanted = new Map<string, Wanted>();
  /** The refs that the Scene Graph had at some Turn of this run. */
  readonly #known = new Set<string>();
  #hasLooked = false;

  constructor(opened: Opened) {
    this.opened = opened;
    for (const [name, { find }] of Object.entries(opened.routine.inputs))
      if (find && this.#given(name) == null) this.#wanted.set(`$${name}`, { ...find });
  }

  get step(): RoutineStep {
    return this.opened.routine.steps[this.at]!;
  }

  get length(): number {
    return this.opened.routine.steps.length;
  }

  /** `unknown` stands for each object that has not been found yet. */
  argumentsOf(step: RoutineStep, unknown?: string): Arguments {
    const refOf = (word: string): string | undefined => this.#wanted.get(word)?.ref;
    return replaceWords(step.arguments ?? {}, (word) => {
      const name = inputNamed(word);
      const value = name ? (this.#given(name) ?? refOf(word) ?? unknown) : unescaped(word);
      return replaceWords(value, (each) => refOf(each) ?? each);
    });
  }

  /** What keeps the next step from being taken, if anything. `canSearch`: the robot knows objects by their looks. */
  lack(scene: SceneSnapshot | undefined, canSearch: boolean): Lack | undefined {
    const [objects, held] = [scene?.objects ?? [], scene?.robot?.holding];
    if (!this.#hasLooked && this.opened.saved && canSearch) this.#wantUnseen(objects.filter(({ ref }) => ref !== held));
    this.#hasLooked = true;
    if (this.hasFailed && canSearch) this.#wantLost(objects);
    this.hasFailed = false;
    const all = [...this.#wanted.values()];
    const unsearched = all.filter(({ looks, found }) => canSearch && looks && !found);
    if (unsearched.length) return { need: 'search', wanted: unsearched };
    // What only a label describes may come into view late, as from a drawer. A grasp brings nothing into view.
    const due = this.opened.routine.steps.slice(this.at, this.at + (isGrasp(this.step.tool) ? 2 : 1));
    const used = wordsIn(due.map((step) => step.arguments)).map((word) => this.#wanted.get(word));
    for (const wanted of all.filter((each) => !each.settled && (each.found ?? used.includes(each)))) {
      if (wanted.ref !== undefined && wanted.ref === held) wanted.settled = true;
      const lack = wanted.settled ? undefined : this.#identify(wanted, objects);
      if (lack) return lack;
    }
    return this.gone(objects);
  }

  /** Of all that its remaining steps name. */
  gone(objects: readonly SceneObject[]): Lack | undefined {
    const rest = this.opened.routine.steps.slice(this.at).map((step) => this.argumentsOf(step));
    for (const { ref } of objects) this.#known.add(ref);
    const gone = wordsIn(rest).find(
      (word) => this.#known.has(word) && !objects.some(({ ref, missing }) => ref === word && !missing),
    );
    return gone === undefined ? undefined : { need: 'gone', reason: `${gone} is not where it was last seen.` };
  }

  #given(name: string): unknown {
    return (
      (Object.hasOwn(this.opened.values, name) ? this.opened.values[name] : null) ??
      this.opened.routine.inputs[name]!.default
    );
  }

  #wantUnseen(objects: SceneObject[]): void {
    const words = wordsIn(this.opened.routine.steps.map((step) => this.argumentsOf(step)));
    for (const { ref, label, looks, missing, age_sec } of objects)
      if (looks && words.includes(ref) && (missing || age_sec >= 1))
        this.#wanted.set(ref, { label, looks, formerRef: ref });
  }

  #wantLost(objects: SceneObject[]): void {
    const used = wordsIn(this.argumentsOf(this.step));
    for (const [word, { label, looks, ref }] of this.#wanted)
      if (looks && used.includes(ref!) && !objects.some((each) => each.ref === ref && !each.missing))
        this.#wanted.set(word, { label, looks, formerRef: ref });
  }

  #identify(wanted: Wanted, objects: readonly SceneObject[]): Lack | undefined {
    const taken = [...this.#wanted.values()].flatMap((other) => (other === wanted ? [] : (other.ref ?? [])));
    const alike = objects.filter(({ label, missing }) => label === wanted.label && !missing);
    // An old sighting is doubtful by its age alone, and going there is how to look.
    const isSure = ({ confidence, age_sec, looks }: SceneObject): boolean =>
      (confidence >= DOUBTFUL || age_sec >= 1) && (!wanted.looks || sameArguments(looks ?? {}, wanted.looks));
    const { refs, doubtful } = wanted.found ?? {
      refs: alike.filter(isSure).map(({ ref }) => ref),
      doubtful: alike.filter((each) => !isSure(each)).map(({ ref }) => ref),
    };
    const among = [...refs, ...doubtful].filter((ref) => !taken.includes(ref));
    // Another of its kind is no stand-in for the one that it has begun with.
    if (wanted.ref !== undefined && !among.includes(wanted.ref)) return undefined;
    const other = refs.length || doubtful.length ? 'other ' : '';
    if (!among.length) return { need: 'gone', reason: `No ${other}${wanted.label} is seen.` };
    if (among.length > 1 || !refs.includes(among[0]!)) {
      const reason =
        among.length > 1
          ? `Any of ${among.join(', ')} may be the ${wanted.label}.`
          : `${among[0]} may be the ${wanted.label}, but does not look quite like it.`;
      return { need: 'doubt', wanted, among, reason };
    }
    wanted.ref = among[0];
    if (wanted.found) wanted.settled = true;
    return undefined;
  }
}

/** Takes the robot's answer to a search. Returns whether it could be read. */
export function takeFound(wanted: Wanted[], answer: unknown): boolean {
  const isRefs = (value: unknown): value is string[] =>
    Array.isArray(value) && value.every((ref) => typeof ref === 'string');
  return wanted.every((each, at) => {
    const found: unknown = Array.isArray(answer) && answer[at];
    if (!isMapping(found) || !isRefs(found.refs) || !isRefs(found.doubtful)) return false;
    each.found = { refs: found.refs, doubtful: found.doubtful };
    return true;
  });
}

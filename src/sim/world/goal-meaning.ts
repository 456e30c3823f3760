/** From the words of a goal to conditions on the simulator's state. It throws unless it is sure of every word. */
import { FURNITURE_IDS, isFurniture, isObject, OBJECTS } from './layout.ts';
import { adds, fitsLabel, type Goal, isAnything, isPlural, isPronoun, type Phrase } from './planner/language.ts';
import { understand, wordsOf } from './planner/language.ts';
import { objectsOf, type WorldState } from './state.ts';

export interface Condition {
  verb: Goal['verb'];
  /** The thing in the user's words. */
  name: string;
  /** Several if the words do not say which. */
  ids: string[];
  place?: string;
  /** A later message may have taken its place, and does not say. */
  inDoubt?: true;
  /** It says how things must stand, so it is not enough that it held on the way. */
  atTheEnd?: true;
}

export interface Setting {
  start: WorldState;
  idOf: (ref: string) => string | undefined;
}

/** The planner passes over these, and each asks for more than it does. */
const PASSED_OVER = /(?<!\bfor )\bme\b|\b(?:back of|away|again)\b/i;
const RETRACTS = /^\W*(?:no|actually)\b|\binstead\b/i;

/** A goal that is given apart from the instruction often says how things must stand, and not what to do. */
const STATEMENTS: [RegExp, string][] = [
  [/^the (?:robot|gripper) (?:holds|is holding) (.+)$/, 'take $1'],
  [/^(.+) is in the gripper$/, 'take $1'],
  [/^the robot (?:is|stands) at (.+)$/, 'go to $1'],
  [/^(the .+) is open$/, 'open $1'],
  [/^(the .+) is (?:closed|shut)$/, 'close $1'],
  [/^(the .+) (?:is|are) ((?:on|in|inside) .+)$/, 'put $1 $2'],
];
const LONGEST_STATEMENT_CHARS = 1000;

/** Nothing unless every clause is a statement. */
function stated(message: string): Goal[] | undefined {
  if (message.length > LONGEST_STATEMENT_CHARS) return undefined;
  const clauses = message.toLowerCase().split(/[,.;]|\band\b/);
  const goals: Goal[] = [];
  for (const clause of clauses.map((each) => each.trim()).filter(Boolean)) {
    const [pattern, command = ''] = STATEMENTS.find(([each]) => each.test(clause)) ?? [];
    const understood = pattern && understand(clause.replace(pattern, command));
    if (!understood) return undefined;
    goals.push(...understood);
  }
  return goals.length ? goals : undefined;
}

export function unclear(why: string): never {
  throw new Error(`the built-in world cannot judge this goal: ${why}. Set evaluation.llm to have a model judge it`);
}

const labelOf = (id: string): string => (isObject(id) ? OBJECTS[id].label : id);

function fits(id: string, words: string[], { idOf }: Setting): boolean {
  return words.every((word) => (isAnything(word) ? isObject(id) : fitsLabel(labelOf(id), word) || idOf(word) === id));
}

function named({ words, from }: Phrase, setting: Setting): string[] {
  const sources = from && named(from, setting);
  const objects = objectsOf(setting.start).filter(([, { place }]) => !sources || sources.includes(place));
  const all = [...objects.map(([id]) => id), ...(sources ? [] : [...FURNITURE_IDS, 'drawer'])];
  const ids = all.filter((id) => words.length && fits(id, words, setting));
  return ids.length ? ids : unclear(`it knows of nothing that "${words.join(' ')}" means`);
}

function conditionsOf(goal: Goal, earlier: Condition[], setting: Setting): Condition[] {
  const { verb, thing } = goal;
  let place: string | undefined;
  if (goal.verb === 'put') {
    [place = ''] = named(goal.place, setting);
    const possible = place === 'drawer' ? !goal.preposition.startsWith('on') : !goal.preposition.startsWith('in');
    if (isObject(place) || !possible) unclear(`it has no place "${goal.preposition} the ${labelOf(place)}"`);
  }
  if (isPronoun(thing) && (thing.words[0] !== 'it' || earlier.length !== 1))
    unclear(`it does not know what "${thing.words[0]}" means`);
  const { name, ids } = isPronoun(thing) ? earlier[0]! : { name: thing.words.join(' '), ids: named(thing, setting) };
  const suits = { put: isObject, take: isObject, go: () => true, open: isDrawer, close: isDrawer }[verb];
  if (!ids.every((id) => suits(id))) unclear(`it does not know how to ${verb} the ${name}`);
  if (isPlural(thing)) return ids.map((id) => ({ verb, name: labelOf(id), ids: [id], place }));
  return [{ verb, name, ids, place }];
}

const isDrawer = (id: string): boolean => !isObject(id) && !isFurniture(id);

/** An answer such as "the blue one" says which of several was meant. */
function answered(conditions: Condition[], answer: string, setting: Setting): Condition[] {
  const words = wordsOf(answer).filter((word) => word !== 'please');
  const open = conditions.find(({ ids }) => ids.length > 1);
  const ids = open?.ids.filter((id) => fits(id, words, setting));
  if (ids?.length !== 1) unclear('it does not understand all of the words');
  return conditions.map((each) => (each.ids.join() === open!.ids.join() ? { ...each, ids } : each));
}

/** `messages` are the goal, and then the user's corrections and answers. */
export function meaningOf(messages: string[], setting: Setting): Condition[] {
  let conditions: Condition[] = [];
  for (const [index, message] of messages.entries()) {
    if (PASSED_OVER.test(message)) unclear('it does not understand all of the words');
    // A later statement, such as "the cup is on the shelf", may only say where to look.
    const statements = index ? undefined : stated(message);
    const goals = statements ?? understand(message);
    if (!goals) {
      conditions = answered(conditions, message, setting);
      continue;
    }
    const fresh = goals.flatMap((goal) => conditionsOf(goal, conditions, setting));
    if (statements) for (const condition of fresh) condition.atTheEnd = true;
    const overruled = (old: Condition): boolean =>
      (conditions.length === 1 && RETRACTS.test(message)) ||
      fresh.some(({ ids }) => ids.every((id) => old.ids.includes(id)));
    const kept = adds(message)
      ? conditions
      : conditions.filter((old) => !overruled(old)).map((old): Condition => ({ ...old, inDoubt: true }));
    conditions = [...kept, ...fresh];
  }
  return conditions;
}

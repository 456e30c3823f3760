/** The world's evaluator. It judges a step by the Tool's own check, and a goal by the simulator's state. */
import type { EvaluationRequest, EvaluatorProtocol, Verdict } from '../../protocols/index.ts';
import { SimulationTaskEvaluator } from '../evaluator.ts';
import type { HomeEpisode } from './episode.ts';
import { type Condition, meaningOf, unclear } from './goal-meaning.ts';
import { DRAWER, FURNITURE, isObject, type ObjectId, type Point } from './layout.ts';
import { turnBetween } from './motion.ts';
import type { Knowledge } from './perception.ts';
import { asksWhatIsSeen } from './planner/language.ts';
import { nearestFurniture, standAt } from './route.ts';
import { drawerState, type WorldState } from './state.ts';

const NEAR_ENOUGH = { m: 0.45, rad: 0.5 };

export function homeEvaluator(home: HomeEpisode, knowledge: Knowledge): EvaluatorProtocol {
  const steps = new SimulationTaskEvaluator();
  return { evaluate: (request) => (request.goal ? judgeGoal(request, home, knowledge) : steps.evaluate(request)) };
}

function judgeGoal(
  { goal, before, observation }: EvaluationRequest,
  { trail }: HomeEpisode,
  knowledge: Knowledge,
): Verdict {
  if (goal!.every(asksWhatIsSeen)) return { status: 'success', evidence: ['It only asks a question.'], question: true };
  const [start, end] = [before, observation].map((each) => each?.facts?.world as WorldState | undefined);
  if (!start || !end) unclear("the evidence lacks the simulator's state");
  const conditions = meaningOf(goal!, { start, idOf: (ref) => knowledge.find(ref)?.id });
  let states = [start, ...trail.filter(({ time_sec }) => time_sec > start.time_sec && time_sec <= end.time_sec)];
  const [met, unmet, doubts]: [string[], string[], string[]] = [[], [], []];
  for (const [index, condition] of conditions.entries()) {
    const { ids, name, inDoubt, atTheEnd } = condition;
    const passing = !atTheEnd && conditions.slice(index + 1).some((later) => undoes(later, condition, start));
    if (passing && trail[0]!.time_sec > start.time_sec) unclear('the Task was too long to recall each step');
    const missed = states[0] === start ? 'was at no point' : 'was, after the steps before it, at no point';
    const holding = ids.filter((id) => (passing ? states : [end]).some((state) => holds(condition, id, state)));
    if (passing && holding.length)
      states = states.slice(states.findIndex((state) => holds(condition, holding[0]!, state)));
    if (holding.length === ids.length) met.push(inWords(condition, passing ? 'was' : 'is'));
    else if (holding.length) doubts.push(`it does not know which ${name} was meant`);
    else if (inDoubt) doubts.push(`it does not know whether the part about the ${name} still stands`);
    else unmet.push(inWords(condition, passing ? missed : 'is not'));
  }
  if (unmet.length) return { status: 'failure', evidence: [...met, ...unmet], failure_reason: unmet.join(' ') };
  return doubts.length ? unclear(doubts[0]!) : { status: 'success', evidence: met };
}

/** A condition that a later one may undo need only have held on the way. */
function undoes(later: Condition, { verb, ids }: Condition, start: WorldState): boolean {
  if (verb === 'go') return true;
  if (later.verb === 'go') return false;
  if (verb === 'take' || later.ids.some((id) => ids.includes(id))) return true;
  const fromDrawer = later.ids.some((id) => isObject(id) && start.objects[id]!.place === 'drawer');
  return verb === 'close' && (later.place === 'drawer' || fromDrawer);
}

function holds({ verb, place }: Condition, id: string, state: WorldState): boolean {
  if (verb === 'go') return standsAt(id, state);
  if (verb === 'open' || verb === 'close') return drawerState(state.drawer_m) === (verb === 'open' ? 'open' : 'closed');
  return state.objects[id as ObjectId]!.place === (place ?? 'gripper');
}

function standsAt(id: string, { robot, objects }: WorldState): boolean {
  const furniture = Object.entries(FURNITURE).find(([name]) => name === id)?.[1];
  const [x, y] = isObject(id) ? objects[id]!.position : [DRAWER.x, DRAWER.face];
  const abreastOf: Point = furniture ? [robot.x, robot.y] : [x, y];
  const { point, yaw } = standAt(furniture ?? nearestFurniture([x, y]), abreastOf);
  const near = Math.hypot(point[0] - robot.x, point[1] - robot.y) < NEAR_ENOUGH.m;
  return near && Math.abs(turnBetween(robot.yaw, yaw)) < NEAR_ENOUGH.rad;
}

/** The model is told this, so it never says where a thing is instead. */
function inWords({ verb, name, place }: Condition, is: string): string {
  if (verb === 'go') return `The robot ${is} at the ${name}.`;
  const put = `${place === 'drawer' ? 'in' : 'on'} the ${place}`;
  return `The ${name} ${is} ${{ put, take: 'in the gripper', open: 'open', close: 'closed' }[verb]}.`;
}

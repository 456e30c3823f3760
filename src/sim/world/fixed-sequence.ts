import type { ModelProtocol, SceneGraphProtocol, ToolCall, TrialTask } from '../../protocols/index.ts';
import { isObject, OBJECTS } from './layout.ts';

type Call = Omit<ToolCall, 'id'>;
type Calls<Result = void> = AsyncGenerator<Call, Result>;

const QUARTER_TURNS = 3;

/**
 * The built-in world's policy alone: go, grasp, go, let go, for each object of the goal. It is told the goal and may
 * look for a thing, but it never reads a result, so a grasp that misses stays missed.
 */
export function fixedSequence(
  goal: NonNullable<TrialTask['goal']>,
  sceneGraph: SceneGraphProtocol,
  grasps: number,
): ModelProtocol {
  const refOf = async (label: string): Promise<string | undefined> =>
    (await sceneGraph.snapshot()).objects.find((object) => object.label === label)?.ref;
  let opened = false;

  async function* turnTo(label: string): Calls<string | undefined> {
    for (let turn = 0; turn < QUARTER_TURNS && !(await refOf(label)); turn++)
      yield { name: 'move_base', input: { direction: 'turn_left' } };
    return refOf(label);
  }

  async function* goTo(label: string): Calls<string | undefined> {
    const target = yield* turnTo(label);
    if (target) yield { name: 'navigate_to', input: { target } };
    return target;
  }

  async function* slide(verb: 'open' | 'close'): Calls {
    const target = yield* goTo('drawer');
    for (let time = 0; target && time < grasps; time++) yield { name: `${verb}_drawer`, input: { target } };
    opened = verb === 'open';
  }

  async function* take(label: string): Calls<string | undefined> {
    for (const surface of ['counter', 'shelf', 'table']) if (!(await refOf(label))) yield* goTo(surface);
    if (!(await refOf(label)) && !opened) yield* slide('open');
    const target = yield* goTo(label);
    for (let time = 0; target && time < grasps; time++) yield { name: 'pick_object', input: { target } };
    return target;
  }

  async function* job(): Calls {
    const moves = Object.entries(goal).flatMap(([id, place]) => (isObject(id) ? [{ ...OBJECTS[id], place }] : []));
    const kept = moves.find(({ place }) => place === 'gripper');
    if (moves.some(({ place }) => place === 'drawer')) yield* slide('open');
    for (const { label, place } of moves.filter((move) => move !== kept)) {
      const target = yield* take(label);
      const destination = target && (yield* goTo(place!));
      if (destination) yield { name: 'place_object', input: { target, destination } };
    }
    if (goal.drawer && opened !== (goal.drawer === 'open')) yield* slide(opened ? 'close' : 'open');
    if (kept) yield* take(kept.label);
  }

  const calls = job();
  return {
    name: 'a fixed sequence (no model)',
    async call() {
      const next = await calls.next();
      return next.done ? { text: 'The sequence has ended.' } : { tool_calls: [next.value] };
    },
  };
}

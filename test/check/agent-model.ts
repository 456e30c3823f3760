/** The agent chart, beside a client, a Task and a queue that may each do anything at any point. Every state is visited. */
import { type AnyMachineSnapshot, type AnyStateMachine, initialTransition, transition } from 'xstate';
import { agentMachine } from '../../src/machines/agent.ts';

/** What is really so. */
interface World {
  request: 'call' | 'look' | 'finish' | null;
  /** A Turn has had the open request. */
  decided: boolean;
  task: 'none' | 'submitted' | 'working' | 'turn';
  left: boolean;
  /** A Task was aborted that the agent did not cancel, and no answer has said so. */
  unheard: boolean;
}

type Input = { type: string; [field: string]: unknown };

const NEW: World = { request: null, decided: false, task: 'none', left: false, unheard: false };

function inputsOf({ request, task }: World): Input[] {
  const ends = [true, false].map((aborted) => ({ type: 'ended', aborted }));
  return [
    { type: 'leave' },
    ...(request ? [] : ['call', 'look', 'finish'].map((kind) => ({ type: 'request', kind }))),
    ...{
      none: [],
      submitted: [
        { type: 'xstate.done.actor.submit' },
        { type: 'xstate.error.actor.submit', error: 'refused' },
        ...ends,
      ],
      working: [{ type: 'turn' }, ...ends],
      turn: [{ type: 'turn_lost' }, { type: 'others_wait' }, { type: 'xstate.after.idle.agent.waiting' }, ...ends],
    }[task],
  ];
}

function apply(world: World, { type, kind, aborted }: Input): void {
  if (type === 'request') Object.assign(world, { request: kind, decided: false });
  if (type === 'leave') Object.assign(world, { left: true, unheard: false });
  if (type === 'turn') world.task = 'turn';
  if (type === 'turn_lost' || type.includes('done.actor')) world.task = 'working';
  if (type === 'ended' || type.includes('error.actor')) world.task = 'none';
  if (type === 'ended') world.unheard = aborted === true && !world.left;
}

/** Carries out one effect of the chart, and returns what is wrong with it. */
function act(world: World, effect: string, input: Input): string | false {
  const { request, decided, task, unheard } = world;
  if (effect === 'submit') {
    Object.assign(world, { task: 'submitted', left: false, unheard: false });
    if (request === 'call' && unheard) return 'a call ran though the agent did not know that its Task was ended';
    return (task !== 'none' || !request || decided) && 'a Task was opened with no need for one';
  }
  if (effect === 'reply' || effect === 'refuse') {
    Object.assign(world, { request: null, decided: false, unheard: false });
    if (!request) return 'an answer was given to no request';
    if (effect === 'refuse')
      return (decided || !(unheard || 'error' in input)) && 'a request was refused for no reason';
    return (
      task !== 'none' && (task !== 'turn' || (request !== 'look' && !decided)) && 'a request was answered too soon'
    );
  }
  Object.assign(world, { task: 'working', decided: request !== null });
  if (task !== 'turn') return 'no Turn waited for that';
  if (effect === 'giveBack') return request !== null && 'the robot was given back in the middle of a request';
  return (!request || decided || (request === 'look') !== (effect === 'lookAgain')) && 'a Turn got the wrong request';
}

function stuck({ request, task }: World, input: Input): string | false {
  if (request && (task === 'none' || task === 'turn')) return 'a request waits for nothing';
  return task === 'turn' && /others_wait|after/.test(input.type) && 'an idle agent keeps the robot';
}

/** The first violation, with the inputs that lead to it. */
export function checkAgent(machine: AnyStateMachine = agentMachine): { states: number; violation?: string } {
  const [initial] = initialTransition(machine, { port: {}, idleMs: 1 });
  const seen = new Map([['', { snapshot: initial as AnyMachineSnapshot, world: NEW, path: '' }]]);
  for (const before of seen.values())
    for (const input of inputsOf(before.world)) {
      const [snapshot, actions] = transition(machine, before.snapshot, input) as [AnyMachineSnapshot, Input[]];
      const [world, path] = [{ ...before.world }, `${before.path} ${JSON.stringify(input)}`];
      const opens =
        snapshot.matches({ working: 'submitting' }) && snapshot.children.submit !== before.snapshot.children.submit;
      const effects = actions.flatMap(({ type, params }) =>
        type === 'port' ? [params as string] : type === 'refuse' ? [type] : [],
      );
      apply(world, input);
      const faults = [...effects, ...(opens ? ['submit'] : [])].map((effect) => act(world, effect, input));
      const fault = [...faults, stuck(world, input)].find(Boolean);
      if (fault) return { states: seen.size, violation: `${fault}, after${path}` };
      const key = JSON.stringify([snapshot.value, snapshot.context, world]);
      if (!seen.has(key)) seen.set(key, { snapshot, world, path });
    }
  return { states: seen.size };
}

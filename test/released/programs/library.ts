/** A harness with each kind of part, and the functions that take a harness. */
import {
  type Config,
  ConfigError,
  createHarness,
  type Hook,
  ModelError,
  modelEvaluator,
  type TheaEvent,
  ToolRegistry,
} from 'thea-harness';
import { checkRun, createMonitor } from 'thea-harness/check';
import { larkProblems, larkUserTools } from 'thea-harness/lark';
import { connect, WorkingSceneGraph } from 'thea-harness/robot';
import { arm, call, ending, PICK, say, scripted } from './parts.ts';

const guard: Hook = {
  name: 'guard',
  beforeTool({ arguments: { target } }, { task }) {
    say('before', target, task.userId, task.motions);
    if (target === 'knife_1') return { block: 'No knives.', kind: 'sharp' };
    return { rewrite: { target: 'cup_1' }, reason: 'The nearest.' };
  },
  afterTool: (_, result) => ({ ...result, checked: true }),
};
const sceneGraph = new WorkingSceneGraph({
  detect: () => ({ detections: [{ label: 'red cup', id: 'track-7', position: [0.9, 0.1, 0.75] }] }),
});
const { did, parts } = arm();
const harness = await createHarness(
  { safety: { halt_timeout_sec: 2 }, gripper: { port: 7 } },
  {
    ...parts,
    tools: undefined,
    registry: new ToolRegistry().register(...parts.tools),
    model: scripted(call('pick_object', { target: 'knife_1' }), call('pick_object', { target: 'cup_9' })),
    evaluator: modelEvaluator(scripted({ text: '{"status":"success","evidence":["It is held."]}' })),
    hooks: [guard],
    sceneGraph,
    ownedResources: [{ close: () => did.push('closed') }],
  },
);
const events: TheaEvent[] = [];
const monitor = createMonitor();
for await (const event of harness.runStream('Bring me the cup', { maxTurns: 5, userId: 'ada' })) {
  events.push(event);
  if (event.type === 'verdict') say('verdict', event.name, event.status, event.evidence);
  if (event.type === 'tool_result')
    say('result', event.success, event.executed, event.result.kind, event.result.checked);
  if (event.type === 'done') say(ending(event), event.final_text);
}
say('events', ...events.map(({ type }) => type));
say(
  'violations',
  checkRun(events),
  events.flatMap((event) => monitor.observe(event)),
  monitor.end(),
);
say('history', ...harness.history.messages.map(({ role }) => role));
say('scene', sceneGraph.snapshot().robot?.holding, sceneGraph.idOf('cup_1'));
say('robot', harness.robot.status, harness.robot.hasDriver, harness.busy);

const config: Config = harness.config;
say('config', config.safety.halt_timeout_sec, config.llm.max_tokens, config.gripper);
const second = await createHarness(config, await connect(config, { ...arm().parts, model: scripted(PICK) }));
say('connected', ending(await second.run('Again')), Object.keys(await connect(harness.config)).includes('model'));
await second.close();
await harness.reset();
say('reset', harness.history.messages.length);
await harness.close();
say('arm', did);

const refused = await createHarness({ safety: { poll_hz: -1 } }, { model: scripted() }).catch(
  (error: unknown) => error,
);
say('refused', refused instanceof ConfigError && refused.problems.map(({ path }) => path));
const failing = await createHarness(null, {
  model: { call: () => Promise.reject(new ModelError('fatal', 'No key.')) },
});
say('failing', ending(await failing.run('Hello')));
await failing.close();
say(
  'lark',
  larkProblems({}).length > 0,
  larkUserTools({}).map(({ name }) => name),
);

/** `thea drill`: sets the robot up with no model, asks, runs the drills and reports. */
import { singleCall } from '../actors/deciders/single-call.ts';
import { Lifetime } from '../channels/lifetime.ts';
import { claimStdout } from '../channels/terminal/launch.ts';
import { Screen } from '../channels/terminal/screen.ts';
import { parseConfig } from '../config/parse-config.ts';
import { type Arguments, ConfigError, type Tool, type ToolResult } from '../protocols/index.ts';
import { openDeployment } from '../runtime/deployment/deployment.ts';
import { type DrillRig, drillHalt, drillWatchdog, type DrillResult, SILENCE_MS } from '../runtime/drill/drills.ts';
import { Gauge } from '../runtime/drill/gauge.ts';
import { DrilledMotion } from '../runtime/drill/motion.ts';
import {
  describeWorkspace,
  drillWorkspace,
  WORKSPACE_DRILL,
  type WorkspaceResult,
} from '../runtime/drill/workspace.ts';
import { type Harness, sessionOf } from '../runtime/harness.ts';
import { nearest } from '../text/nearest.ts';
import { counted, showArguments } from '../text/plain-text.ts';
import { asker, type Confirm } from './by-hand/confirm.ts';
import { setUp } from './by-hand/set-up.ts';
import type { LaunchFlags } from './launch-options.ts';
import { readToolArguments } from './tool-arguments.ts';

export interface DrillFlags extends LaunchFlags {
  only?: keyof typeof DRILLS | 'workspace';
  yes?: boolean;
}

type Result = (DrillResult | WorkspaceResult) & { drill: NonNullable<DrillFlags['only']> };

const DRILLS = { halt: drillHalt, watchdog: drillWatchdog };
const PURPOSES = {
  halt: 'halt it in mid-way',
  watchdog: `go silent in mid-way, for up to ${SILENCE_MS / 1000} s`,
  control: 'let it run for just as long again, to see that it would not have stopped by itself',
};
const STOPPED_BY = {
  halt: 'after the halt',
  keeper: 'into the silence, halted by the keeper',
  robot: 'into the silence, by itself',
};
const UNPROVEN =
  "Thea fell silent, but kept running. This counts only if the watchdog is the robot's own: one inside a factory or a stdio server ends with Thea.";
const NO_POSITIONS =
  'The robot gives no positions, so nothing could show that it stops. Give it @robot.positions, robot.mcp.positions, or positions() in its driver.';

/** Resolves to the exit code. */
export async function runDrill(name: string | undefined, pairs: string[], flags: DrillFlags): Promise<number> {
  if (flags.only === 'workspace' && name !== undefined)
    throw new ConfigError('The drill of the workspace has a motion of its own. Run: thea drill --only workspace');
  if (flags.only !== 'workspace' && name === undefined)
    throw new ConfigError('Name a motion Tool to drill, as in: thea drill TOOL key=value');
  const lifetime = new Lifetime();
  const json = flags.json ? claimStdout() : undefined;
  const screen = new Screen(json ? process.stderr : process.stdout);
  const { options, locate } = await setUp(flags, { moves: true });
  const { config } = options;
  config.safety = { ...config.safety, poll_hz: config.safety.poll_hz || parseConfig({}).safety.poll_hz };
  const over = new AbortController();
  void lifetime.ending.then(() => over.abort());
  const deployment = await openDeployment({ ...options, realTime: true }).catch(locate);
  try {
    const harness = await deployment
      .createSession({ user_id: 'terminal', chat_id: 'drill', transport: 'terminal' })
      .catch(locate);
    for (const warning of harness.warnings) screen.line(warning, { lead: 'Warning: ', style: 'yellow' });
    const tool = name === undefined ? undefined : motionNamed(name, harness);
    const input = tool && (await readToolArguments(tool, pairs, config));
    const confirm = asker(flags, screen, over.signal);
    const results = tool
      ? await drill(harness, tool, input!, flags, screen, confirm, over.signal)
      : await drillArms(harness, screen, confirm, over.signal);
    const passed = results.every((result) => result.passed);
    json?.(JSON.stringify({ tool: name, arguments: input, passed, drills: results }));
    if (passed) screen.line(`Passed ${counted(results.length, 'drill')}.`, { style: 'green' });
    return lifetime.exitCode ?? (passed ? 0 : 1);
  } finally {
    over.abort();
    await deployment.close();
  }
}

function motionNamed(name: string, { tools }: Harness): Tool {
  const motions = tools.filter(({ effect }) => effect === 'motion');
  const tool = motions.find((each) => each.name === name);
  if (tool) return tool;
  const names = motions.map((each) => each.name);
  if (!names.length)
    throw new ConfigError('This set-up has no motion Tool. For the built-in world, add --mode simulation.');
  throw new ConfigError(
    `No motion Tool is named "${name}". Did you mean ${nearest(name, names)}? There are: ${names.join(', ')}.`,
  );
}

function show(screen: Screen, { drill: name, passed }: Result, words: string): void {
  screen.line(words, { lead: `${passed ? '✓' : '✗'} ${name.padEnd(10)}`, style: passed ? 'green' : 'red' });
}

async function drillArms(harness: Harness, screen: Screen, confirm: Confirm, signal: AbortSignal): Promise<Result[]> {
  const names = [...sessionOf(harness).tools].map(({ name }) => name).filter((name) => name.endsWith(WORKSPACE_DRILL));
  if (!names.length)
    throw new ConfigError('This robot has no workspace to drill. That takes robot.arm() of the kit, or robot.lerobot.');
  let result: ToolResult | undefined;
  harness.onEvent((event) => {
    if (event.type === 'tool_result') result = event.result;
    if (event.type === 'approval_requested') harness.send({ type: 'approval', id: event.id, approved: true });
  });
  const results: Result[] = [];
  for (const name of names) {
    const run = async (step: string): Promise<ToolResult> => {
      result = undefined;
      const decider = singleCall(name, { step }, { again: true });
      const { error } = await harness.startTask({ instruction: `Drill: ${name} ${step}`, decider, signal });
      return result ?? { success: false, reason: error ?? 'the drill was interrupted' };
    };
    const arm = names.length > 1 ? ` of ${name.slice(0, -WORKSPACE_DRILL.length)}` : '';
    const outcome = (await confirm(`Thea will move the gripper${arm} slowly down, by 70 mm at most, and back up.`))
      ? await drillWorkspace(run)
      : { passed: false, reason: 'Nobody answered yes, so nothing was moved.' };
    results.push({ drill: 'workspace', ...outcome });
    show(screen, results.at(-1)!, describeWorkspace(outcome));
    if (!outcome.passed) break;
  }
  return results;
}

async function drill(
  harness: Harness,
  tool: Tool,
  input: Arguments,
  { only }: DrillFlags,
  screen: Screen,
  confirm: Confirm,
  signal: AbortSignal,
): Promise<Result[]> {
  const call = (given: Arguments): string => `${tool.name} ${showArguments(given)}`.trim();
  const approve = async (given: Arguments): Promise<boolean> =>
    call(given) === call(input) || confirm(`The limits have changed it to ${call(given)}.`);
  const { monitor } = sessionOf(harness).robot.hardware;
  const witnesses = monitor.detectors.map(({ witness }) => witness);
  const rig: DrillRig = {
    gauge: new Gauge(monitor, signal),
    signal,
    latch: () => harness.robot.warning,
    unproven: () => harness.robot.unproven,
    async start(purpose) {
      if (!(await confirm(`Thea will run ${call(input)}, and ${PURPOSES[purpose]}.`))) return undefined;
      await harness.reset();
      return new DrilledMotion(harness, tool, input, approve);
    },
  };
  const results: Result[] = [];
  for (const name of (['halt', 'watchdog'] as const).filter((each) => each === (only ?? each))) {
    const outcome = witnesses.length ? await DRILLS[name](rig) : { passed: false, reason: NO_POSITIONS };
    results.push({ drill: name, ...outcome });
    show(screen, results.at(-1)!, describe(outcome));
    if (!outcome.passed) break;
    if (outcome.stopped_by === 'robot' && !witnesses.every(({ outlivesThea }) => outlivesThea))
      screen.line(UNPROVEN, { lead: '! '.padEnd(12), style: 'yellow' });
  }
  return results;
}

function describe({
  reason,
  time_to_rest_sec: time,
  distance_to_rest,
  position,
  stopped_by = 'halt',
}: DrillResult): string {
  const rest = `At rest ${time?.toFixed(2)} s ${STOPPED_BY[stopped_by]}. ${position} went ${distance_to_rest} further.`;
  return [reason, time !== undefined && rest].filter(Boolean).join(' ');
}

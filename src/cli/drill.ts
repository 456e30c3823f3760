/** `thea drill`: sets the robot up with no model, asks, runs the drills and reports. */
import { createInterface } from 'node:readline';
import { Lifetime } from '../channels/lifetime.ts';
import { claimStdout } from '../channels/terminal/launch.ts';
import { Screen } from '../channels/terminal/screen.ts';
import { parseConfig } from '../config/parse-config.ts';
import { type Arguments, ConfigError, type Tool } from '../protocols/index.ts';
import { openDeployment } from '../runtime/deployment/deployment.ts';
import { type DrillRig, drillHalt, drillWatchdog, type DrillResult, SILENCE_MS } from '../runtime/drill/drills.ts';
import { Gauge } from '../runtime/drill/gauge.ts';
import { DrilledMotion } from '../runtime/drill/motion.ts';
import { type Harness, sessionOf } from '../runtime/harness.ts';
import { nearest } from '../text/nearest.ts';
import { counted, showArguments } from '../text/plain-text.ts';
import { setUp } from './by-hand/set-up.ts';
import type { LaunchFlags } from './launch-options.ts';
import { readToolArguments } from './tool-arguments.ts';

export interface DrillFlags extends LaunchFlags {
  only?: keyof typeof DRILLS;
  yes?: boolean;
}

type Result = DrillResult & { drill: keyof typeof DRILLS };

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
export async function runDrill(name: string, pairs: string[], flags: DrillFlags): Promise<number> {
  const lifetime = new Lifetime();
  const json = flags.json ? claimStdout() : undefined;
  const screen = new Screen(json ? process.stderr : process.stdout);
  const { options, locate } = await setUp(flags, { moves: true });
  const { config } = options;
  config.safety = { ...config.safety, poll_hz: config.safety.poll_hz || parseConfig({}).safety.poll_hz };
  const deployment = await openDeployment({ ...options, realTime: true }).catch(locate);
  try {
    const harness = await deployment
      .createSession({ user_id: 'terminal', chat_id: 'drill', transport: 'terminal' })
      .catch(locate);
    for (const warning of harness.warnings) screen.line(warning, { lead: 'Warning: ', style: 'yellow' });
    const tool = motionNamed(name, harness);
    const input = await readToolArguments(tool, pairs, config);
    const results = await drill(harness, tool, input, flags, screen, lifetime);
    const passed = results.every((result) => result.passed);
    json?.(JSON.stringify({ tool: name, arguments: input, passed, drills: results }));
    if (passed) screen.line(`Passed ${counted(results.length, 'drill')}.`, { style: 'green' });
    return lifetime.exitCode ?? (passed ? 0 : 1);
  } finally {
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

async function drill(
  harness: Harness,
  tool: Tool,
  input: Arguments,
  { only, yes }: DrillFlags,
  screen: Screen,
  lifetime: Lifetime,
): Promise<Result[]> {
  const over = new AbortController();
  void lifetime.ending.then(() => over.abort());
  const reader = yes ? undefined : createInterface({ input: process.stdin, terminal: false, signal: over.signal });
  const answers = reader?.[Symbol.asyncIterator]();
  const confirm = async (question: string): Promise<boolean> => {
    screen.line(answers ? `${question} Is everyone clear, with the emergency stop in reach? [y/N]` : question);
    return !answers || /^y(es)?$/i.test(String((await answers.next()).value).trim());
  };
  const call = (given: Arguments): string => `${tool.name} ${showArguments(given)}`.trim();
  const approve = async (given: Arguments): Promise<boolean> =>
    call(given) === call(input) || confirm(`The limits have changed it to ${call(given)}.`);
  const { monitor } = sessionOf(harness).robot.hardware;
  const witnesses = monitor.detectors.map(({ witness }) => witness);
  const rig: DrillRig = {
    gauge: new Gauge(monitor, over.signal),
    signal: over.signal,
    latch: () => harness.robot.warning,
    unproven: () => harness.robot.unproven,
    async start(purpose) {
      if (!(await confirm(`Thea will run ${call(input)}, and ${PURPOSES[purpose]}.`))) return undefined;
      await harness.reset();
      return new DrilledMotion(harness, tool, input, approve);
    },
  };
  const results: Result[] = [];
  for (const name of only ? [only] : (['halt', 'watchdog'] as const)) {
    const outcome = witnesses.length ? await DRILLS[name](rig) : { passed: false, reason: NO_POSITIONS };
    results.push({ drill: name, ...outcome });
    screen.line(describe(outcome), {
      lead: `${outcome.passed ? '✓' : '✗'} ${name.padEnd(10)}`,
      style: outcome.passed ? 'green' : 'red',
    });
    if (!outcome.passed) break;
    if (outcome.stopped_by === 'robot' && !witnesses.every(({ outlivesThea }) => outlivesThea))
      screen.line(UNPROVEN, { lead: '! '.padEnd(12), style: 'yellow' });
  }
  over.abort();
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

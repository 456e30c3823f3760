/** `thea look`: one reading of each sensor. It starts no Task. */
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readPositions } from '../../actors/hardware-driver/rest-detector.ts';
import { within } from '../../actors/timing.ts';
import { withDeployment } from '../../channels/inspected.ts';
import { Lifetime } from '../../channels/lifetime.ts';
import { claimStdout } from '../../channels/terminal/launch.ts';
import { Screen } from '../../channels/terminal/screen.ts';
import { redactor } from '../../config/secrets.ts';
import { fileNameOf } from '../../files/file-name.ts';
import { resolvePath, shown } from '../../files/text-file.ts';
import { ConfigError, messageOf, type Visual } from '../../protocols/index.ts';
import { writeBrief } from '../../runtime/context/brief.ts';
import { sessionOf } from '../../runtime/harness.ts';
import type { Session } from '../../runtime/session.ts';
import { safeJson } from '../../text/plain-text.ts';
import type { LaunchFlags } from '../launch-options.ts';
import { setUp } from './set-up.ts';

export type LookFlags = LaunchFlags & { out: string };

interface Finding {
  sensor: 'observation' | 'picture' | 'facts' | 'clearance' | 'positions' | 'scene_graph';
  /** Which picture, or whose positions. */
  name?: string;
  value?: unknown;
  problem?: string;
}

const LABELS = {
  observation: 'Observation',
  picture: 'Picture',
  facts: 'Facts',
  clearance: 'Clearance',
  positions: 'Positions',
  scene_graph: 'Scene Graph',
};

/** Resolves to the exit code. */
export async function runLook(flags: LookFlags): Promise<number> {
  const lifetime = new Lifetime();
  const json = flags.json ? claimStdout() : undefined;
  const { options, locate } = await setUp(flags, { moves: false });
  // Sensors can be tried before there is a halt.
  const mode = options.mode === 'simulation' ? options.mode : 'cli';
  const looked = await withDeployment({ ...options, mode }, {}, async (deployment) => {
    const harness = await deployment.createSession({ user_id: 'terminal', chat_id: 'look', transport: 'terminal' });
    return lifetime.unless(look(sessionOf(harness), resolvePath(flags.out)));
  }).catch(locate);
  if (!looked) return lifetime.exitCode!;
  if (!looked.length)
    throw new ConfigError('This set-up has no sensor. For the built-in world, add --mode simulation.');
  const findings = redactor(options.config)(looked);
  const screen = new Screen(process.stdout);
  if (json) json(safeJson({ sensors: findings }));
  else
    for (const { sensor, name, value, problem } of findings)
      screen.line(
        `${name ? `${name}: ` : ''}${problem ?? (typeof value === 'string' ? value : JSON.stringify(value))}`,
        {
          lead: `${problem ? '✗' : '✓'} ${LABELS[sensor].padEnd(13)}`,
          style: problem ? 'red' : 'green',
        },
      );
  return findings.some(({ problem }) => problem) ? 1 : 0;
}

async function look({ parts, robot, config }: Session, folder: string): Promise<Finding[]> {
  const timeoutMs = config.safety.observation_timeout_sec * 1000;
  const attempt = (finding: Finding, read: (signal: AbortSignal) => unknown): Promise<Finding> =>
    within(timeoutMs, null, read).then(
      (value) => ({ ...finding, value }),
      (error: unknown) => ({ ...finding, problem: messageOf(error) }),
    );
  const { observationProvider, baseClearanceProvider, sceneGraph } = parts;
  const sensors = { observationProvider, baseClearanceProvider };
  const { observation, clearance } = await robot.senses.read(sensors, 0, timeoutMs, new AbortController().signal);
  const { summary, visuals = [], facts, missing = [] } = observation.value ?? {};
  const found: Finding[] = [];
  if (observation.problem ?? summary)
    found.push({ sensor: 'observation', value: summary, problem: observation.problem });
  for (const name of missing) found.push({ sensor: 'observation', name, problem: 'it did not answer' });
  for (const [index, visual] of visuals.entries()) {
    const repeated = visuals.findIndex(({ name }) => name === visual.name) < index;
    const file = join(folder, fileNameOf(repeated ? `${visual.name}_${index + 1}` : visual.name));
    found.push(await attempt({ sensor: 'picture', name: visual.name }, () => save(visual, folder, file)));
  }
  if (facts && Object.keys(facts).length) found.push({ sensor: 'facts', value: facts });
  if (baseClearanceProvider) found.push({ sensor: 'clearance', ...clearance });
  for (const { label, positions } of robot.hardware.witnesses)
    if (positions)
      found.push(await attempt({ sensor: 'positions', name: label }, async () => readPositions(await positions())));
  if (sceneGraph)
    found.push(
      await attempt({ sensor: 'scene_graph' }, async (signal) => {
        await sceneGraph.refresh?.({ turn: 0, observation: observation.value, signal });
        return writeBrief(await sceneGraph.snapshot());
      }),
    );
  return found;
}

/** The ending comes from the bytes, which must be a picture. */
async function save({ data }: Visual, folder: string, stem: string): Promise<string> {
  const bytes = Buffer.from(data, 'base64');
  const { format, width, height } = await (await import('sharp')).default(bytes).metadata();
  await mkdir(folder, { recursive: true });
  await writeFile(`${stem}.${format}`, bytes);
  return `${shown(`${stem}.${format}`)} (${width}×${height})`;
}

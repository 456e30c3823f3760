/** `thea routine`. */
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readPairs, routineInstruction } from '../actors/deciders/routine-call.ts';
import { routineName } from '../actors/routines/schema.ts';
import { runInTerminal } from '../channels/terminal/launch.ts';
import { resolvePath, shown } from '../files/text-file.ts';
import { type Config, ConfigError } from '../protocols/index.ts';
import { routineRunsOf } from '../runtime/deployment/deployment.ts';
import { sessionOf } from '../runtime/harness.ts';
import { RESERVED_NAMES } from '../runtime/routines.ts';
import { loadSettings } from '../runtime/settings.ts';
import { RoutineFolder } from '../store/routines/folder.ts';
import { routineFrom, routineText } from '../store/routines/from-log.ts';
import type { RoutineRunRecord } from '../store/routines/runs.ts';
import { listRunLogs, runsFolders } from '../store/run-log/folder.ts';
import { readRunLog } from '../store/run-log/read.ts';
import { counted, plain, plainLine } from '../text/plain-text.ts';
import { setUp } from './by-hand/set-up.ts';
import { type LaunchFlags, resolveLaunch } from './launch-options.ts';

const folderOf = ({ routines, paths }: Config): string => resolvePath(routines.dir!, paths.base_dir);

export async function saveRoutine(name: string, given: string | undefined, flags: LaunchFlags): Promise<void> {
  const misnamed = routineName.safeParse(name).error?.issues[0]!.message;
  if (misnamed) throw new ConfigError(`${JSON.stringify(name)} will not do: ${misnamed}.`);
  const { config, stateDir } = await loadSettings(flags);
  const path = join(folderOf(config), `${name}.yaml`);
  const taken = [path, path.replace(/aml$/, 'ml')].find((each) => existsSync(each));
  if (taken) throw new ConfigError(`${shown(taken)} exists. Delete it, or choose another name.`);
  const file = given ?? (await listRunLogs(runsFolders(stateDir)[0]!)).at(-1);
  if (!file) throw new ConfigError('No Task has been recorded yet. Run one, and then save it.');
  const log = await readRunLog(file);
  const tools = log.lines.flatMap((line) => (line.type === 'model_context' ? (line.tools ?? []) : []));
  const { routine, notes } = routineFrom(log, name, shown(file));
  const isOwn = (tool: (typeof tools)[number]): boolean => !tool.description.startsWith('A saved routine');
  if (RESERVED_NAMES.includes(name) || tools.some((tool) => tool.name === name && isOwn(tool)))
    throw new ConfigError(`A Tool is named ${name}. Choose another name.`);
  const text = routineText(routine);
  await mkdir(folderOf(config), { recursive: true });
  await writeFile(path, text, { flag: 'wx' });
  console.log(plain(`Saved ${shown(path)}, from ${shown(file)}:\n\n${text}`));
  for (const note of notes) console.log(plainLine(note));
  console.log(`Read it, and then run: thea routine run ${name}`);
}

/** Resolves to the exit code. */
export async function runRoutine(name: string, pairs: string[], flags: LaunchFlags): Promise<number> {
  const instruction = routineInstruction(name, readPairs(pairs));
  const { settings, options, locate } = await setUp(flags, { moves: true });
  // A configured model decides nothing here, but it judges where the robot's own sensors cannot tell.
  const { llm, evaluation } = settings.config;
  const config: Config = { ...options.config, llm, evaluation };
  return runInTerminal({ ...options, config, realTime: flags.inspect }, flags, async (harness) => ({
    instruction,
    decider: sessionOf(harness).routines.deciderFor(instruction),
  })).catch(locate);
}

export async function listRoutines(flags: LaunchFlags): Promise<void> {
  const { config, stateDir } = await loadSettings(flags);
  const { routines, problems } = new RoutineFolder(folderOf(config)).read();
  const runs = routineRunsOf({ config, stateDir, mode: resolveLaunch({ ...flags, channel: 'terminal' }).mode });
  if (!routines.length && !problems.size)
    console.log(`There is no routine in ${shown(folderOf(config))}. After a Task, run: thea routine save NAME`);
  for (const routine of routines) {
    const inputs = Object.keys(routine.inputs).map((key) => `${key}=…`);
    console.log(plainLine(`${[routine.name, ...inputs].join(' ')}: ${routine.description}`, 400));
    console.log(`  ${counted(routine.steps.length, 'step')}. ${plainLine(recordOf(runs.of(routine)), 600)}`);
  }
  for (const problem of problems.values()) console.log(plainLine(`Not usable: ${problem}`, 600));
}

function recordOf(runs: RoutineRunRecord[]): string {
  const last = runs.at(-1);
  if (!last) return 'It has not run as it now stands.';
  const kindOf = ({ ending, verified }: RoutineRunRecord): string =>
    !ending ? 'not ended' : verified ? 'verified' : ending === 'completed' ? 'completed unverified' : 'stopped';
  const counts = [...new Set(runs.map(kindOf))].map(
    (kind) => `${runs.filter((run) => kindOf(run) === kind).length} ${kind}`,
  );
  const latest = `The latest, at ${last.time.slice(0, 16).replace('T', ' ')} UTC: ${last.reason ?? `${kindOf(last)}.`}`;
  return `${counted(runs.length, 'run')}: ${counts.join(', ')}. ${latest}`;
}

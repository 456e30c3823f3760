/** Which robots a stop goes to, and the stop of each. */
import { existsSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { parseConfig } from '../../config/parse-config.ts';
import { redactor } from '../../config/secrets.ts';
import { defaultStateDir } from '../../config/state-folder.ts';
import { ANSWER_MARGIN_MS, type Address, type Config, messageOf } from '../../protocols/index.ts';
import { fileStore } from '../../store/journal/file-store.ts';
import { listed, type Listing, realPath, running, type Running } from '../../store/journal/registry.ts';
import { plain } from '../../text/plain-text.ts';
import { DEFAULT_ID } from '../identity/identify.ts';
import { canHalt } from '../parts/openers.ts';
import { readSettings, type Settings, type SettingsOptions } from '../settings.ts';
import { REASON, toldEarly } from './early.ts';
import { describeHalt, type Halt, report, type Report } from './report.ts';

export type StopFlags = SettingsOptions & { harnessFactory?: string; all?: boolean };

const same = (a: Listing, b: Listing): boolean => a.id === b.id && a.state_dir === b.state_dir;
const distinct = <T extends Listing>(robots: T[]): T[] =>
  robots.filter((robot, index) => index === robots.findIndex((each) => same(each, robot)));
const nameOf = ({ id, config, state_dir }: Listing): string => `robot "${id}" (${config ?? state_dir})`;

/** Resolves to the exit code. */
export async function stopRobots(flags: StopFlags): Promise<number> {
  // A mistake in a file must not keep a robot moving.
  const { settings, problems } = await readSettings({ ...flags, claim: 'robot' });
  const { config = parseConfig({}), configFile, identity } = settings ?? {};
  const { dir: stateDir, id: robotId } = settings?.journal ?? { dir: defaultStateDir(), id: DEFAULT_ID };
  const say = (line: string): void => console.log(plain(redactor(config)(line)));
  const factory = flags.harnessFactory?.trim() || process.env.LARK_HARNESS_FACTORY;
  const hasDriver = Boolean(factory || canHalt(config));
  const own: Listing = { id: robotId, state_dir: realPath(stateDir), halt_timeout_sec: config.safety.halt_timeout_sec };

  let registered: Running[] = [];
  let unlisted = false;
  try {
    registered = [...toldEarly.map((told) => told.process), ...listed()].filter((each) => !same(each, own));
  } catch (error) {
    unlisted = true;
    problems.push(`Running robots cannot be looked up: ${messageOf(error)}.`);
  }
  const alive = await running(registered);
  const replied = async (each: Running): Promise<boolean> =>
    alive.includes(each) || Boolean(await toldEarly.find((told) => told.process.peer === each.peer)?.reply);
  /** A robot whose process was killed in mid-motion may be moving too. */
  const stopOthers = (among: Running[]): Promise<Stopped[]> =>
    Promise.all(
      distinct(among).map(async (robot) => {
        const lives = await Promise.all(among.filter((each) => same(each, robot)).map(replied));
        return lives.includes(true) || (await leftInMotion(robot)) ? [await stopRobot(robot)] : [];
      }),
    ).then((all) => all.flat());

  // Its `robot.id` or `state.dir` may have been changed since it started, or a factory may have chosen its own.
  const ofThisFile = registered.filter((each) => configFile && each.config === realpathSync(configFile));
  // With no robot here, whatever runs is meant.
  const everyone = flags.all || !(settings?.namesRobot || hasDriver);
  // In doubt, the stop goes to each robot that this may be.
  const doubted = (identity?.doubt?.among.slice(1) ?? []).map(({ journal }) => ({
    ...own,
    id: journal.id,
    state_dir: realPath(journal.dir),
  }));
  const besides = (everyone ? registered : ofThisFile).filter((each) => !doubted.some((other) => same(each, other)));
  const others = Promise.all([stopOthers(besides), Promise.all(doubted.map((each) => stopRobot(each)))]);
  const first = await stopRobot(own, hasDriver ? { config, factory, addresses: identity?.addresses } : undefined);
  const stopped = (await others).flat();
  if (!everyone && !first.running && !stopped.length) {
    // Whoever names no file means what runs from this folder, such as a suite.
    const here = registered.filter((each) => !flags.config && each.config && dirname(each.config) === realPath('.'));
    stopped.push(...(await stopOthers(here)));
  }

  for (const problem of problems) console.error(`thea: ${plain(problem)}`);
  if (!settings) say(`The configuration cannot be read, so this stop went to robot "${robotId}" in ${stateDir}.`);
  const spared = distinct(alive).filter((each) => !first.running && !stopped.some(({ robot }) => same(robot, each)));
  if (!first.running) say(`No Thea is running for robot "${robotId}".`);
  // With no file named, the robot that runs may be the one that was meant.
  const doubt = stopped.some(({ calm }) => !calm) || (spared.length > 0 && !flags.config);
  if (first.running || hasDriver || !first.calm || !stopped.length) first.lines.forEach(say);
  else say(`It is held until \`thea recover\`.`);
  for (const { robot, lines } of stopped) [`For ${nameOf(robot)}:`, ...lines.map((line) => `  ${line}`)].forEach(say);
  for (const robot of spared)
    say(
      `Thea is running for robot "${robot.id}", which was NOT stopped. For that, give --all${robot.config ? `, or --config ${robot.config}` : ''}.`,
    );
  return !settings ? 2 : first.calm && !doubt && !(unlisted && (flags.all || !first.running)) ? 0 : 1;
}

type HaltRoute = { config: Config; factory?: string; addresses?: Address[] };

/** Whether this configuration names hardware on the network that the robot's running processes do not reach. */
function isBeyond(robot: Listing, addresses: Address[] = []): boolean {
  try {
    const processes = listed().filter((each) => same(each, robot));
    return addresses.some(
      ({ key, remote }) => remote && processes.every((each) => each.addresses?.includes(key) === false),
    );
  } catch {
    // The command has said that running robots cannot be looked up.
    return false;
  }
}

/** Of a robot that another configuration runs. */
async function driverOf({ config: file, env, factory }: Listing): Promise<HaltRoute | undefined> {
  const config = file ? (await readSettings({ config: file, env })).settings?.config : undefined;
  return config && (factory || canHalt(config)) ? { config, factory } : undefined;
}

type Stopped = Report & { robot: Listing; running: boolean };

async function stopRobot(robot: Listing, given?: HaltRoute): Promise<Stopped> {
  const store = fileStore({ dir: robot.state_dir, id: robot.id });
  try {
    const told = new Map(
      toldEarly.filter((each) => same(each.process, robot)).map((each) => [each.process.peer, each.reply]),
    );
    const beyond = isBeyond(robot, given?.addresses);
    const { replies, written } = await store.stop(REASON, robot.halt_timeout_sec * 1000 + ANSWER_MARGIN_MS, told);
    const unwritten = await written.then(() => undefined, messageOf);
    const halts: Halt[] = replies.map(({ pid, ...reply }) => ({ by: `process ${pid}`, ...reply }));
    const silent = halts.find(({ status }) => status === 'silent');
    if (silent) {
      const reason = `${REASON}, and ${silent.by} did not answer`;
      store.append({ type: 'halt', status: 'unconfirmed', reason }).catch(() => {});
    }
    const unanswered = silent || beyond || halts.every(({ status }) => status === 'no_driver');
    const driver = unanswered && (given ?? (await driverOf(robot)));
    if (driver) {
      const [{ haltDirectly }, orphans] = await Promise.all([import('./direct.ts'), store.hasOrphans()]);
      halts.push(await haltDirectly(store, driver.config, driver.factory, orphans || silent !== undefined));
    }
    const found = await store.survey().catch(() => undefined);
    return { robot, running: replies.length > 0, ...report(robot.id, halts, found, unwritten) };
  } finally {
    await store.close();
  }
}

/** Halts a robot that a dead process has left in mid-motion, and says how that went. It does not hold the robot. */
export async function haltOrphans({ config, journal }: Settings, factory?: string): Promise<void> {
  const store = fileStore(journal);
  try {
    if (!(factory || canHalt(config)) || !(await store.hasOrphans())) return;
    const halt = await (await import('./direct.ts')).haltDirectly(store, config, factory, true);
    console.error(`thea: An earlier Thea died in mid-motion. ${plain(describeHalt(halt, halt.own_server === true))}`);
  } finally {
    await store.close();
  }
}

async function leftInMotion({ state_dir: dir, id }: Listing): Promise<boolean> {
  if (!existsSync(dir)) return false;
  const store = fileStore({ dir, id });
  const found = await store
    .survey()
    .catch(() => undefined)
    .finally(() => store.close());
  return Boolean(found?.open_intents?.length);
}

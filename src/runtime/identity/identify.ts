/** Which robot a configuration reaches. Its hold, its latch and its limits go with its hardware, whatever a file calls it. */
import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { ConfigError } from '../../protocols/errors.ts';
import type { Address, Config } from '../../protocols/index.ts';
import { isSimulated } from '../../protocols/mode.ts';
import { readHead } from '../../store/journal/chain.ts';
import { Journal } from '../../store/journal/journal.ts';
import { keyOf } from '../../store/journal/registry.ts';
import {
  changeRobots,
  type KnownRobot,
  readRobots,
  type RobotName,
  robotNamed,
  sameName,
} from '../../store/robots/robot-map.ts';
import { factoryAddress } from '../deployment/factory-module.ts';
import { namesRealParts, TRANSPORTS } from '../parts/openers.ts';
import { bind, filesThatBind, record } from './limits.ts';

export const DEFAULT_ID = 'default';
const MAX_KEPT = 50;

export interface Source {
  /** The real path of the configuration's file. */
  file?: string;
  factory?: string;
  /** Its state folder was not named, so it follows the robot. */
  usualDir?: boolean;
  /** `robot` writes the answer down, and `limits` this file's limits too. */
  claim?: 'robot' | 'limits';
  /** A person's word, which settles a doubt. */
  settle?: 'same' | 'new';
}

export interface Identity {
  /** With the name under which it finds the robot's journal, and under the robot's limits. */
  config: Config;
  /** Absent for a configuration that reaches no robot that Thea knows or could record. */
  robot?: KnownRobot;
  /** Of its robot's hardware, as this configuration gives them. */
  addresses: Address[];
  /** Why the robot may not move, and the robots that it may be. With `held`, a recovery of the first settles it. */
  doubt?: { message: string; among: KnownRobot[]; held?: true };
  /** What an operator should know. */
  notes: string[];
}

const unknownRobot = (journal: RobotName): KnownRobot => ({ journal, names: [], files: [], addresses: [], limits: {} });
const hasJournal = (name: RobotName): boolean => existsSync(new Journal(name).dir);
const latest = <T>(list: T[], added: T[], same: (a: T, b: T) => boolean): T[] =>
  [
    ...list.map((old) => added.find((each) => same(each, old)) ?? old),
    ...added.filter((each) => !list.some((old) => same(each, old))),
  ].slice(-MAX_KEPT);

export const describeRobot = ({ journal, files, addresses }: KnownRobot): string =>
  `robot "${journal.id}" (${files[0] ?? addresses[0]?.label ?? journal.dir})`;

/** Held, latched, damaged, or with a motion open. */
export async function isTroubled({ journal }: KnownRobot): Promise<boolean> {
  const head = await readHead(new Journal(journal).dir);
  if (typeof head === 'string') return head === 'changed';
  const { held, latched, open, halting } = head.standing;
  return held !== undefined || latched !== undefined || open.length + halting.length > 0;
}

/** `all` may move something. `own` are those that a stop reaches, which make the robot. */
export async function addressesOf(
  config: Config,
  factory: string | undefined,
): Promise<Record<'all' | 'own', Address[]>> {
  const made = factory ? factoryAddress(factory, config.paths.base_dir) : [];
  const parts = (
    await Promise.all(TRANSPORTS.filter((each) => each.named(config)).map(async (each) => each.addresses(config)))
  ).flat();
  return {
    all: [...made, ...parts.map(({ address }) => address)],
    own: [...made, ...parts.flatMap(({ address, halted }) => (halted ? [address] : []))],
  };
}

const having = (robots: KnownRobot[], addresses: Address[], key: 'key' | 'copy'): KnownRobot[] =>
  robots.filter((robot) =>
    robot.addresses.some((known) => addresses.some((each) => each[key] && each[key] === known[key])),
  );

/** What has run as a real robot is never a simulator, and neither is a copy of its program. */
export async function refuseIfReal(config: Config, factory?: string): Promise<void> {
  const { all } = await addressesOf(config, factory);
  if (!all.length) return;
  const robots = readRobots();
  for (const address of all) {
    const [real] = [...having(robots, [address], 'key'), ...having(robots, [address], 'copy')];
    if (!real) continue;
    throw new ConfigError(
      `A simulation may not use ${address.label}: that has run as the real ${describeRobot(real)}. If it moves nothing real, run \`thea identify --forget\` for that robot.`,
    );
  }
}

export async function identify(config: Config, source: Source = {}): Promise<Identity> {
  const addresses = await addressesOf(config, source.factory);
  const find = (robots: KnownRobot[]): Promise<Identity> => findAmong(robots, config, addresses, source);
  return source.claim ? changeRobots(find) : find(readRobots());
}

/** Edits `robots` to hold the answer, unless that is in doubt. */
async function findAmong(
  robots: KnownRobot[],
  config: Config,
  { all, own }: Record<'all' | 'own', Address[]>,
  { file, factory, usualDir, claim, settle }: Source,
): Promise<Identity> {
  const { id } = config.robot;
  const name = id === undefined || config.state.dir === undefined ? undefined : { id, dir: config.state.dir };
  const named = name && robotNamed(robots, name);
  const ofFile = robots.find(({ files }) => files.includes(file!));
  // After `thea identify --new`, two robots may share an address, and each file keeps to its own.
  const usual = file ? ofFile : named;
  const known = all.filter((address) => having(robots, [address], 'key').length);
  const keeps =
    usual &&
    settle !== 'same' &&
    known.length > 0 &&
    known.every((address) => having([usual], [address], 'key').length);
  const reached = keeps ? [usual] : having(robots, all, 'key');
  // A file that is given other hardware and another id has been turned to another robot.
  const turned =
    own.length > 0 && id !== DEFAULT_ID && ![ofFile?.journal, ...(ofFile?.names ?? [])].some((each) => each?.id === id);
  // A program that names its robot in code has said which one it means.
  const fallback = ofFile && !turned ? ofFile : file ? undefined : named;
  const found = settle === 'new' ? [] : reached.length ? reached : fallback ? [fallback] : [];
  const moves = Boolean(factory) || namesRealParts(config);
  if (!found.length && !(name && moves)) return { config, robot: named, addresses: own, notes: [] };

  // A stop that could not read this map has left its hold under the name that its file gave.
  for (const alias of found
    .flatMap(({ names }) => names)
    .filter(hasJournal)
    .map(unknownRobot))
    if (!found.some(({ journal }) => sameName(journal, alias.journal)) && (await isTroubled(alias))) {
      const message = `This robot is held under its other name, "${alias.journal.id}". Once it is safe, run \`thea recover\`.`;
      return { config, addresses: own, notes: [], doubt: { among: [alias, ...found], message, held: true } };
    }

  // A journal that exists goes to the first robot that opens it, but a hold in it is never left behind.
  const unclaimed = name && !named && hasJournal(name) ? unknownRobot(name) : undefined;
  if (unclaimed && found.length === 1 && !hasJournal(found[0]!.journal)) found[0]!.journal = name!;
  else if (unclaimed && found.length && (await isTroubled(unclaimed))) found.push(unclaimed);
  const lookalikes =
    (found.length && settle !== 'same') || settle === 'new'
      ? []
      : [...new Set([...having(robots, own, 'copy'), ...(named && id !== DEFAULT_ID ? [named] : [])])];
  const bearing = await Promise.all(
    lookalikes.map(async (each) => (await isTroubled(each)) || filesThatBind(each, config).length > 0),
  );
  const among = [...new Set([...found, ...lookalikes.filter((_, index) => bearing[index] || settle === 'same')])];
  if (settle !== 'same' && among.length > (found.length ? 1 : 0))
    return { config, addresses: own, notes: [], doubt: { among, message: doubtInWords(among, found.length > 0) } };

  const robot = among.length ? await merge(robots, among) : unknownRobot(freeName(robots, name!, file));
  if (!robots.includes(robot)) robots.push(robot);
  const wanted = name && !usualDir ? name : { ...robot.journal, id: id === DEFAULT_ID || !id ? robot.journal.id : id };
  const used = freeName(
    robots.filter((each) => each !== robot),
    wanted,
    file,
    robot.journal.id,
  );
  const notes = [
    ...(lookalikes.length && !among.length
      ? [
          `This is taken for another robot than ${describeRobot(lookalikes[0]!)}. If it is the same hardware, run \`thea identify --same\`.`,
        ]
      : []),
    ...(file && !ofFile && among.length && robot.files.length
      ? [
          `This is the ${describeRobot(robot)}, which has the same address. If it is other hardware, run \`thea identify --new\`.`,
        ]
      : []),
    ...filesThatBind(robot, config, file).map((each) => `The limits that ${each} has set on this robot bind here too.`),
  ];
  if (!sameName(used, robot.journal)) robot.names = latest(robot.names, [used], sameName);
  robot.addresses = latest(robot.addresses, own, (a, b) => a.key === b.key);
  if (file) moveFile(robots, robot, file);
  if (file && moves && claim === 'limits') record(robot, config, file);
  const bound = moves ? bind(robot, config, file) : config;
  return {
    config: { ...bound, robot: { ...bound.robot, id: used.id }, state: { ...bound.state, dir: used.dir } },
    robot,
    addresses: own,
    notes,
  };
}

function moveFile(robots: KnownRobot[], robot: KnownRobot, file: string): void {
  for (const other of robots) if (other !== robot) other.files = other.files.filter((each) => each !== file);
  robot.files = latest(robot.files, [file], Object.is);
}

/** The wanted name, unless another robot has it. */
function freeName(others: KnownRobot[], { id, dir }: RobotName, file = dir, ownId = id): RobotName {
  const ids = [
    id,
    ownId,
    `${id}-${basename(dirname(file)).replaceAll(/\W+/g, '-')}`,
    `${id}-${keyOf(file, others.length)}`,
  ];
  return ids.map((each) => ({ id: each, dir })).find((each) => !robotNamed(others, each))!;
}

function doubtInWords(among: KnownRobot[], reached: boolean): string {
  const robots = among.map(describeRobot).join(' and ');
  const cause = reached
    ? `This configuration leads to ${robots}, which each have a journal of their own.`
    : `This configuration looks like that of ${robots}, which is held or has limits that this one lacks.`;
  return `${cause} Nothing moves until you say which it is. If that is the same hardware, run \`thea identify --same\`, and otherwise \`thea identify --new\`.`;
}

/** One robot of several. The journal that has anything to remember is the one that stays. */
async function merge(robots: KnownRobot[], among: KnownRobot[]): Promise<KnownRobot> {
  if (among.length === 1) return among[0]!;
  const remembers = await Promise.all(
    among.map(
      async (each) =>
        (await isTroubled(each)) || Object.values(each.limits).some(({ rules }) => Object.keys(rules).length),
    ),
  );
  const [kept = among[0]!, second] = among.filter((_, index) => remembers[index]);
  if (second)
    throw new ConfigError(
      `${describeRobot(kept)} and ${describeRobot(second)} each have a hold or rules, and only one journal can stay. For one of them, run \`thea recover\` and then \`thea identify --forget\`.`,
    );
  for (const other of among.filter((each) => each !== kept)) {
    for (const list of ['names', 'files', 'addresses'] as const) (kept[list] as unknown[]).push(...other[list]);
    kept.names.push(other.journal);
    Object.assign(kept.limits, other.limits);
    if (robots.includes(other)) robots.splice(robots.indexOf(other), 1);
  }
  return kept;
}

/** For a program that gives its configuration in code. With a `robot.id` and a `state.dir`, the answer is written down. */
export async function identified(config: Config, factory?: string): Promise<Config> {
  if (isSimulated(config.robot.id ?? '')) return refuseIfReal(config, factory).then(() => config);
  const named = config.robot.id !== undefined && config.state.dir !== undefined;
  const found = await identify(config, { factory, claim: named ? 'robot' : undefined });
  if (found.doubt) throw new ConfigError(found.doubt.message);
  return found.config;
}

/** Where the harnesses of a deployment come from: a factory, a simulated world or the configuration. */
import { randomUUID } from 'node:crypto';
import { closeAll } from '../actors/session.ts';
import { within } from '../actors/timing.ts';
import { createHarness, type Harness, sessionOf } from '../harness.ts';
import type { Config } from '../protocols/config.ts';
import type { Driver, KeeperPlan } from '../protocols/driver-parts.ts';
import { ConfigError, messageOf } from '../protocols/errors.ts';
import type { Awaitable, Visual } from '../protocols/observation.ts';
import { parseConfig } from '../protocols/parse-config.ts';
import type { HarnessParts, SessionContext } from '../protocols/parts.ts';

export interface SourceOptions {
  config: Config;
  simulated: boolean;
  /** `module:export`. */
  factory?: string;
  seed?: number;
  realTime?: boolean;
}

export interface Source {
  /** For people, such as "the built-in MuJoCo home, seed 3". */
  about?: string;
  /** `extra` replaces parts that the configuration would give. A factory is not given it. */
  build(sessionContext: SessionContext, extra?: HarnessParts): Promise<Harness>;
  liveView?: () => Awaitable<Visual>;
  /** Tries a benchmark once, and closes it. */
  check?: () => Promise<string>;
  /** What all sessions share. A factory shares nothing. */
  driver?: Driver;
  close(): Promise<void>;
}

/** Connects, once, to whatever outlives a session. */
export async function openSource(options: SourceOptions): Promise<Source> {
  const config = options.simulated ? asSimulated(options.config) : options.config;
  if (options.factory) return fromFactory(options.factory, config);
  if (!options.simulated) return fromParts(config, {});
  if (config.simulation) return fromBenchmark(config, options);
  return fromWorld(config, options);
}

/** For a command in which no model decides or judges. The one that stands in needs no key, and is never called. */
export function withNoModel(config: Config): Config {
  const { llm, skills, memory } = parseConfig({ llm: { provider: 'ollama', model: 'none' } });
  const evaluation = { ...config.evaluation, llm: undefined };
  return { ...config, llm, evaluation, skills, memory, embodiment_profile_file: undefined };
}

/** A simulation never reaches the real robot, its journal or its latch. Its sessions find each other by the id. */
function asSimulated(config: Config): Config {
  const { mcp, ros: _ros, ...robot } = config.robot;
  return {
    ...config,
    servers: config.servers
      .filter(({ name }) => name !== mcp?.server)
      .map((server) => ({ ...server, read_only: server.read_only || !server.simulated })),
    robot: { ...robot, keeper: false, id: `simulation-${randomUUID().slice(0, 8)}` },
    state: {},
  };
}

async function fromWorld(config: Config, options: SourceOptions): Promise<Source> {
  const { createWorld, DEMO, plannerModel } = await import('../sim/world/index.ts');
  const { seed = DEMO.seed, realTime } = options;
  const world = await createWorld({ seed, realTime });
  const model = config.llm.provider === 'planner' ? plannerModel() : undefined;
  const source = await fromParts(world.configure(config), { ...world.parts, model, ownedResources: [world] });
  return { ...source, about: `the built-in MuJoCo home, seed ${seed}`, liveView: () => world.roomView() };
}

async function fromBenchmark(given: Config, { seed }: SourceOptions): Promise<Source> {
  const { openSimulation } = await import('../sim/configured.ts');
  const config = seed === undefined ? given : { ...given, simulation: { ...given.simulation!, seed } };
  const simulation = await openSimulation(config);
  const source = await fromParts(simulation.configure(config), { ...simulation.parts, ownedResources: [simulation] });
  return { ...source, about: `${simulation.about}: "${simulation.instruction}"`, check: () => simulation.check() };
}

async function fromParts(config: Config, given: HarnessParts): Promise<Source> {
  const { mcp, ros, ...robot } = config.robot;
  let parts = given;
  try {
    if (config.servers.length || mcp || ros) {
      const { connect } = await import('../robot/connect.ts');
      parts = await connect(config, parts);
    }
  } catch (error) {
    await closeAll(given.ownedResources ?? [], config).catch(() => {});
    throw error;
  }
  const { ownedResources = [], ...shared } = parts;
  const connected = { ...config, servers: [], robot };
  return {
    build: (_, extra) => createHarness(connected, { ...shared, ...extra }),
    driver: shared.driver,
    close: () => closeAll(ownedResources, config),
  };
}

async function fromFactory(name: string, config: Config): Promise<Source> {
  const { FACTORY_TIMEOUT_MS, loadFactory } = await import('./factory.ts');
  const factory = await loadFactory(name, config.paths.base_dir);
  const keeping = config.robot.keeper ? await keeperOf(name, config) : undefined;
  // That keeper reaches every part of the factory's robot, so the factory starts none of its own.
  const given = keeping ? { ...config, robot: { ...config.robot, keeper: false } } : config;
  const dismissals = new Map<object, () => Promise<void>>();
  return {
    about: `the factory ${name}`,
    async build(sessionContext) {
      const harness: Partial<Harness> | undefined = await within(FACTORY_TIMEOUT_MS, new AbortController().signal, () =>
        factory(structuredClone(given), sessionContext),
      ).catch((error: unknown) => {
        if (error instanceof ConfigError) throw error;
        throw new ConfigError(`The harness factory "${name}" failed: ${messageOf(error)}`, { cause: error });
      });
      if (typeof harness?.runStream !== 'function' || !harness.robot)
        throw new ConfigError(`The harness factory "${name}" must return what createHarness() gives it.`);
      if (keeping && !dismissals.has(harness.robot)) {
        const { robot, warnings } = sessionOf(harness as Harness);
        dismissals.set(robot, robot.keepers.use(keeping));
        warnings.push(...(await robot.keepers.problems()));
      }
      return harness as Harness;
    },
    async close() {
      await Promise.all(Array.from(dismissals.values(), (dismiss) => dismiss()));
    },
  };
}

async function keeperOf(factory: string, config: Config): Promise<KeeperPlan> {
  const { planOf, withinReach } = await import('../robot/keeper/plan.ts');
  return planOf({ reach: new URL('factory-reach.js', import.meta.url).href, config: withinReach(config), factory });
}

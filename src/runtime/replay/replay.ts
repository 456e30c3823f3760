/** Runs a recording through the charts, under the present configuration, as far as the first difference. */
import { callsRoutine } from '../../actors/deciders/routine-call.ts';
import { modelDecider } from '../../actors/model/decide.ts';
import { parseConfig } from '../../config/parse-config.ts';
import { type Config, ConfigError, type HarnessParts, type TheaEvent } from '../../protocols/index.ts';
import { withRule, withSkills } from '../../sim/world/settings.ts';
import { createModel } from '../assemble.ts';
import { withNoModel } from '../deployment/connection.ts';
import { createHarness, sessionOf } from '../harness.ts';
import { narrow } from '../parts/openers.ts';
import type { Session } from '../session.ts';
import { reduce } from '../task/reducer.ts';
import { drawingOf, type Recording } from './recording.ts';
import { StandIn } from './stand-in.ts';
import { agree, type Step, stepReader } from './steps.ts';

export interface ReplayOptions extends Pick<HarnessParts, 'hooks' | 'rules'> {
  /** The configured model decides. */
  live?: boolean;
  /** The log's folder of pictures. */
  pictures?: string;
}

export interface Replayed {
  /** Those that agreed. */
  decisions: number;
  difference?: { decision: number; step: number; turn: number; recorded: Step; now: Step };
  /** What was assumed, or could not be compared. */
  notes: string[];
}

/** The recording has an end of its own. */
const UNBOUNDED = { maxTurns: 1_000_000, failureBudget: 1_000_000, goalRounds: 1_000_000 };
const SKILL_TOOLS = ['load_skill', 'load_skill_resource'];

export async function replay(recording: Recording, given: Config, options: ReplayOptions): Promise<Replayed> {
  const { live, hooks = [], rules, pictures } = options;
  const config = configFor(recording, given, live);
  const notes = [...recording.lacks];
  const standIn = new StandIn(recording, live || hooks.length ? pictures : undefined);
  const offered = asServed(recording.tools, given, notes);
  const recorded = offered.filter(({ name }) => !(config.skills.dir && SKILL_TOOLS.includes(name)));
  const absent = toolsNamedIn(config).filter((name) => !offered.some((tool) => tool.name === name));
  const others = absent.map((name) => ({ name, description: '', input_schema: { type: 'object' } }));
  const parts = standIn.parts(config, [...recorded, ...others]);
  // A routine's steps are played as they were recorded, since its file may have changed.
  const isLive = live && !callsRoutine(recording.instruction);
  const model = isLive
    ? standIn.beside(await createModel(config.llm, { baseDir: config.paths.base_dir }))
    : standIn.model;
  const harness = await createHarness(config, {
    ...parts,
    tools: [...parts.tools!].map((tool) => ({ ...tool, byHand: absent.includes(tool.name) })),
    model,
    hooks: [...parts.hooks!, ...hooks],
    rules,
  });
  try {
    const session = (standIn.session = sessionOf(harness));
    if (absent.length) notes.push(`The configuration names Tools that this recording lacks: ${absent.join(', ')}.`);
    if (recording.hooks && !hooks.length)
      notes.push('The run had hooks, and the replay has none. --hooks names a module of them.');
    if (!recording.hooks && hooks.length)
      notes.push('The run had no hooks. These reach the robot only once a factory gives them to createHarness.');
    notes.push(...(await prepare(session, recording)));

    const stepOf = stepReader();
    const over = new AbortController();
    const replayed: Replayed = { decisions: 0, notes };
    let [index, step] = [0, 0];
    const compare = (now: Step): void => {
      const { steps, turn } = recording.decisions[index]!;
      if (!agree(steps[step]!, now, standIn.withDefaults))
        replayed.difference = { decision: index, step, turn, recorded: steps[step]!, now };
      else if (++step === steps.length) [index, step, replayed.decisions] = [index + 1, 0, index + 1];
      if (replayed.difference || index === recording.decisions.length) over.abort();
    };
    const hear = (event: TheaEvent): void => {
      const now = stepOf(event);
      if (now) compare(now);
      standIn.next = recording.decisions[index]?.steps[step];
      standIn.reported ||= now?.type === 'report';
      if (event.type === 'safety_check') standIn.checks++;
      if (event.type === 'approval_requested' && !over.signal.aborted) {
        standIn.windTo();
        harness.send({ type: 'approval', id: event.id, approved: standIn.decision.approved === true });
      }
      if (now?.type !== 'result' && !(event.type === 'goal_verdict' && event.goes_on)) return;
      Object.assign(standIn, { at: index, checks: 0, reported: false });
      for (const text of standIn.decision.said) reduce(session.opened!, { type: 'message', said: { text } });
    };
    harness.onEvent((event) => over.signal.aborted || hear(event));
    const { instruction, goal, user_id: userId } = recording;
    const { termination_reason, error } = await harness.startTask({
      instruction: { text: instruction, userId, goal: goal === instruction ? undefined : goal },
      decider: callsRoutine(instruction) ? modelDecider(model) : undefined,
      limits: UNBOUNDED,
      signal: over.signal,
    });
    if (!over.signal.aborted && error)
      throw new ConfigError(`The replay could not go on (${termination_reason}): ${error}`);
    if (!over.signal.aborted) compare({ type: 'end', reason: termination_reason });
    if (standIn.missingPictures) notes.push(`${standIn.missingPictures} of its pictures were not kept.`);
    return replayed;
  } finally {
    await harness.close();
  }
}

/** With each server's `hide` and `effects`. A log does not say which of several servers had a Tool. */
function asServed(tools: Recording['tools'], { servers }: Config, notes: string[]): Recording['tools'] {
  const sole = servers.length === 1 ? servers[0] : undefined;
  const { hide = [], prefix = '' } = sole ?? {};
  for (const server of servers)
    if (server.read_only || (servers.length > 1 && (server.hide?.length || Object.keys(server.effects).length)))
      notes.push(
        `The replay does not test ${server.read_only ? '`read_only`' : '`hide` or `effects`'} of the server "${server.name}".`,
      );
  const stated = new Map(Object.entries(sole?.effects ?? {}).map(([name, effect]) => [prefix + name, effect]));
  return tools
    .filter(({ name }) => !hide.some((hidden) => prefix + hidden === name))
    .map((tool) => ({ ...tool, effect: stated.get(tool.name) ?? tool.effect }));
}

/** With no server, no journal and no judge. */
function configFor({ rules, goal }: Recording, given: Config, live = false): Config {
  const present = rules.free_hand ? withRule(withSkills(given)) : given;
  const { robot, state, context } = parseConfig({ context: { compaction: { enabled: false } } });
  const evaluation = { ...present.evaluation, llm: undefined, task: goal !== undefined };
  // The arm enforced the workspace, so its refusals are among the recorded results.
  const safety = { ...present.safety, workspace: undefined };
  const unconnected = narrow(live ? present : { ...withNoModel(present), context }, 'none');
  return { ...unconnected, robot, state, evaluation, safety, routines: {} };
}

function toolsNamedIn({ evaluation, safety, controls }: Config): string[] {
  const ofRules = Object.values(controls.rules).flatMap(({ on, states }) =>
    [{ on, forbid: [] }, ...Object.values(states)].flatMap((state) => [
      ...(state?.forbid ?? []).map((entry) => (typeof entry === 'string' ? entry : entry.tool)),
      ...Object.keys(state?.on ?? {}).flatMap((event) => /^(?!robot\.)(.+)\.[^.]+$/.exec(event)?.[1] ?? []),
    ]),
  );
  const { required_tools, segment_tools, post_conditions } = evaluation;
  const approved = controls.approval.tools === 'motion' ? [] : controls.approval.tools;
  const keyed = [post_conditions, safety.base_tools, controls.sandbox].flatMap(Object.keys);
  return [
    ...new Set([...required_tools, ...segment_tools, ...safety.resting_tools, ...approved, ...keyed, ...ofRules]),
  ];
}

/** Puts the session where the recorded one began. Resolves to what had to be assumed. */
async function prepare({ robot, parts, context }: Session, { rules, drawn, earlier }: Recording): Promise<string[]> {
  // A log has no clearance from during a motion.
  robot.senses.watch = () => () => {};
  // The Tools' descriptions are the recorded ones, which hold their experience already. Nothing is written.
  const { memory } = parts;
  parts.memory = memory && { read: async (options) => ({ text: (await memory.read(options)).text }) };
  context.history.replace(earlier.map((message) => ({ ...message, images: undefined })));
  const notes = Object.keys(rules)
    .filter((name) => !robot.rules.all.some((rule) => rule.name === name))
    .map((name) => `The run had the rule "${name}", and the replay has not.`);
  await robot.rules.move(({ name, states, initial }) => {
    const was = Object.hasOwn(rules, name) ? rules[name] : undefined;
    const start = !was ? [initial] : was.every((state) => states.has(state)) ? was : [...states.keys()];
    if (start !== was && states.size > 1)
      notes.push(`The log has no state for the rule "${name}" as it is now. It starts in ${start.join(' or ')}.`);
    else if (start.some((state) => state !== initial))
      notes.push(`The rule "${name}" starts in ${start.join(' or ')}, as recorded. What led there is not tested.`);
    return start;
  });
  for (const view of robot.rules.any ? (await robot.rules.read()).views : [])
    if ((drawn?.[view.name] ?? drawingOf(view)) !== drawingOf(view))
      notes.push(
        `The rule "${view.name}" has changed since the run. On the robot it is in all its states until \`thea rules\` or an event settles it.`,
      );
  return notes;
}

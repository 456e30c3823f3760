/** The parts of a harness, played from a recording. They open nothing, and move nothing. */
import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { jsonSchemaValidator } from '../../actors/tools/json-schema.ts';
import { RECORDED } from '../../actors/tools/seen-pictures.ts';
import type { Arguments, Config, HarnessParts, ModelProtocol, Tool, Verdict, Visual } from '../../protocols/index.ts';
import type { StoredVisual } from '../../store/run-log/format.ts';
import { isMapping } from '../../text/json.ts';
import type { Session } from '../session.ts';
import type { Decision, Recording, Sight } from './recording.ts';
import { isFromOutside, type Step } from './steps.ts';

const never = (signal: AbortSignal): Promise<never> =>
  new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));

export class StandIn {
  /** The decision that is being replayed, and how many of its checks have been made. */
  at = 0;
  checks = 0;
  /** The step that should come next. */
  next?: Step;
  /** A look that follows the report is for the goal, whose verdict is recorded. */
  reported = false;
  session!: Session;
  missingPictures = 0;
  readonly #recording: Recording;
  readonly #pictures?: string;

  /** `pictures` is the log's folder of them. */
  constructor(recording: Recording, pictures?: string) {
    this.#recording = recording;
    this.#pictures = pictures;
  }

  get decision(): Decision {
    const { decisions } = this.#recording;
    return decisions[this.at] ?? decisions.at(-1)!;
  }

  get #sight(): Sight {
    return { ...this.decision.sight, ...this.decision.checks[this.checks]?.sight };
  }

  readonly model: ModelProtocol = {
    name: 'the recording',
    call: () => {
      const { text, steps } = this.decision;
      const [call] = steps;
      return call?.type === 'call'
        ? { text, tool_calls: [{ name: call.name, input: call.arguments }] }
        : { text: text || 'Done.' };
    },
  };

  /** This model decides, but for a routine's steps. */
  beside(live: ModelProtocol): ModelProtocol {
    const call: ModelProtocol['call'] = (...asked) => (this.decision.by_routine ? this.model : live).call(...asked);
    return { name: live.name, call };
  }

  readonly withDefaults = (name: string, input: Arguments): Arguments => {
    const { properties } = this.#recording.tools.find((tool) => tool.name === name)?.input_schema ?? {};
    const defaults = Object.entries(isMapping(properties) ? properties : {}).flatMap(([key, schema]) =>
      isMapping(schema) && schema.default !== undefined ? [[key, schema.default] as const] : [],
    );
    return { ...Object.fromEntries(defaults), ...input };
  };

  parts(config: Config, tools: Recording['tools']): HarnessParts {
    const { decisions, has_scene_graph } = this.#recording;
    const sees = decisions.some(({ sight }) => sight.observation ?? sight.problem);
    return {
      tools: tools.map((tool) => this.#tool(tool, config)),
      driver: { halt: () => {} },
      observationProvider: sees ? { observe: () => this.#observe() } : undefined,
      postExecutionObservationProvider: { capture: () => ({ summary: 'As it was recorded.' }) },
      baseClearanceProvider: {
        read: () =>
          this.#sight.clearance?.value ??
          Promise.reject(new Error(this.#sight.clearance?.problem ?? 'the log has none')),
      },
      sceneGraph: has_scene_graph
        ? {
            snapshot: () => this.#sight.scene ?? Promise.reject(new Error('the log has none')),
            idOf: (ref) => this.decision.checks[this.checks]?.ids?.[ref],
          }
        : undefined,
      evaluator: { evaluate: ({ tool }) => (tool ? this.#verdict(tool.segment) : this.#goalVerdict()) },
      hooks: [
        {
          beforeTool: () => (isFromOutside(this.next) ? { block: this.next.reason!, kind: this.next.kind } : undefined),
        },
      ],
    };
  }

  /** Puts the Task where it stood at the next check: its time, its tokens, and the last obstacle. */
  windTo(): void {
    const { opened: run, robot } = this.session;
    const check = this.decision.checks[this.checks];
    if (!check || !run) return;
    Object.assign(run, { startedAt: performance.now() - check.elapsed_ms });
    Object.assign(run.meter.usage, { input_tokens: check.tokens, output_tokens: 0 });
    // Where nothing was counted, the replay's own estimate stands in.
    if (check.tokens) run.meter.unreported = 0;
    robot.obstacle = check.obstacle && { side: check.obstacle, taskId: run.id };
  }

  #tool(
    { name, description, input_schema, effect = 'motion', traits }: Recording['tools'][number],
    config: Config,
  ): Tool & { [RECORDED]: true } {
    const fits = jsonSchemaValidator(input_schema);
    const judged = [...config.evaluation.required_tools, ...config.evaluation.segment_tools].includes(name);
    return {
      [RECORDED]: true,
      name,
      description,
      inputSchema: input_schema,
      effect,
      ...(traits ?? { postCondition: judged ? 'The log does not say.' : undefined }),
      validate: async (input) => {
        this.windTo();
        const { checked, steps } = this.decision;
        const [call, next] = steps;
        // The Tool's own check may have been stricter than its schema.
        if (next?.type === 'result' && next.kind === 'invalid_tool_arguments') return { problem: next.reason! };
        const valid =
          (call?.type === 'call' && call.effect !== null) || isFromOutside(next) ? { value: input } : await fits(input);
        return 'problem' in valid ? valid : { value: checked ?? this.withDefaults(name, input) };
      },
      run: async (_, { segment, signal }) => {
        const { segments, steps } = this.decision;
        const { result, visuals } = segments[segment - 1] ?? {};
        const last = steps.at(-1);
        if (segment === segments.length && isFromOutside(last)) throw new Error(last.reason);
        // A success needs one value, and the log of an unfinished call may have none.
        const filler = result?.success &&
          Object.values(result).filter((value) => value !== undefined).length < 2 && { text: '' };
        return result ? { ...result, ...filler, visual_outputs: await this.#load(visuals) } : never(signal);
      },
    };
  }

  async #observe(): Promise<object> {
    if (this.reported) return { summary: 'As it was recorded.' };
    const { observation, problem } = this.#sight;
    if (problem !== undefined || !observation) throw new Error(problem);
    const visuals = await this.#load(observation.visuals);
    return {
      ...observation,
      visuals,
      summary: observation.summary || (visuals.length ? undefined : 'Nothing was kept.'),
    };
  }

  async #load(stored: StoredVisual[] = []): Promise<Visual[]> {
    const visuals: Visual[] = [];
    for (const { file, ...visual } of this.#pictures ? stored : []) {
      const data = await readFile(join(this.#pictures!, basename(file)), 'base64').catch(() => '');
      if (data) visuals.push({ ...visual, data });
      else this.missingPictures++;
    }
    return visuals;
  }

  #verdict(segment: number): Verdict {
    const { verdict } = this.decision.segments[segment - 1] ?? {};
    this.windTo();
    if (!verdict) throw new Error('the log has no verdict on it');
    if (verdict.kind === 'evaluator_unavailable') throw new Error('as in the recording');
    if (verdict.kind)
      return (verdict.kind === 'segment_budget_exhausted' ? { status: 'process', evidence: [] } : {}) as Verdict;
    return verdict;
  }

  #goalVerdict(): Verdict {
    const { status, evidence = [], reason } = this.decision.goal ?? {};
    return status === 'failure' ? { status, evidence, failure_reason: reason } : { status: 'success', evidence };
  }
}

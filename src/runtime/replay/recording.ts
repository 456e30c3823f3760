/** One Task, as a replay needs it, read from its run log. A saved case holds the same. */
import { withClaim } from '../../protocols/claim.ts';
import { ConfigError, type Effect, type EventOf, type Message, type SceneSnapshot } from '../../protocols/index.ts';
import type { Arguments, RuleView, ToolDefinition, ToolResult } from '../../protocols/index.ts';
import type { CheckedLine, RunLine, StoredObservation, StoredVisual } from '../../store/run-log/format.ts';
import { isEvent } from '../../store/run-log/format.ts';
import type { RunLog } from '../../store/run-log/read.ts';
import { type Step, stepReader } from './steps.ts';

export interface Sight {
  observation?: StoredObservation;
  /** Why there was no Observation. */
  problem?: string;
  scene?: SceneSnapshot;
  clearance?: CheckedLine['clearance'];
}

export interface Check extends Pick<CheckedLine, 'obstacle' | 'ids'> {
  /** What differs from that of the decision. */
  sight: Sight;
  passed: boolean;
  elapsed_ms: number;
  tokens: number;
}

export interface Segment {
  result?: ToolResult;
  visuals?: StoredVisual[];
  verdict?: Pick<EventOf<'verdict'>, 'status' | 'evidence' | 'failure_reason' | 'kind'>;
}

export interface Decision {
  turn: number;
  /** What the user added before it. */
  said: string[];
  sight: Sight;
  text: string;
  /** A routine made it, so a live model is not asked for it. */
  by_routine?: true;
  steps: Step[];
  /** The arguments with their defaults. */
  checked?: Arguments;
  checks: Check[];
  approved?: boolean;
  segments: Segment[];
  goal?: Pick<EventOf<'goal_verdict'>, 'status' | 'evidence' | 'reason' | 'goes_on'>;
}

export interface Recording {
  instruction: string;
  goal?: string;
  user_id?: string;
  has_scene_graph: boolean;
  /** The messages of the session's earlier Tasks. */
  earlier: Message[];
  tools: (ToolDefinition & { effect?: Effect; traits?: CheckedLine['traits'] })[];
  /** The states that each rule may have been in at the start. */
  rules: Record<string, string[]>;
  /** What each of them was. */
  drawn?: Record<string, string>;
  hooks: number;
  decisions: Decision[];
  /** What the log lacks, in words. */
  lacks: string[];
}

export const drawingOf = ({ states }: RuleView): string =>
  JSON.stringify(states.map(({ name, forbid, on }) => [name, forbid, on]));

const OLD_LOG =
  "This log lacks what each check went by, as those of version 0.1.0 do: the Tools' own settings, and the clearance just before a motion. Each is taken from its Turn's events, and it is not known whether hooks ran.";
/** A Tool that was refused for these exists, though the model may not have been offered it. */
const OF_A_TOOL = ['tool_not_allowed', 'invalid_tool_arguments'];

export function recordingOf({ lines, events, damaged, header }: RunLog, file: string): Recording {
  const first = events[0];
  if (first?.type !== 'user_message' || header?.kind === 'counterexample')
    throw new ConfigError(`${file} does not hold a Task from its instruction on, so it cannot be replayed.`);
  // A crash cuts only the last line short.
  if (damaged.length > 1 || damaged[0]! <= lines.length)
    throw new ConfigError(`${file}:${damaged[0]}: this line cannot be read, so what followed it cannot be replayed.`);
  const reader = new Reader(first);
  for (const line of lines) if (!isEvent(line) || line.task_id === first.task_id) reader.read(line);
  const { recording } = reader;
  // A report that a new message overtook ended nothing.
  const counts = ({ steps: [step], goal }: Decision, at: number, { length }: Decision[]): boolean =>
    step !== undefined && (step.type !== 'report' || at === length - 1 || goal?.goes_on === true);
  recording.decisions = recording.decisions.filter(counts);
  if (!recording.decisions.length)
    throw new ConfigError(`The model decided nothing in ${file}, so there is nothing to replay.`);

  const { steps, turn } = recording.decisions.at(-1)!;
  const last = steps.at(-1)!;
  const [cancel, result] = ['cancel_requested', 'tool_result'].map((type) =>
    events.findLastIndex((event) => event.type === type),
  );
  if (last.type === 'result' && (last.kind === 'interrupted' || (cancel! >= 0 && cancel! < result!))) steps.pop();
  const lacks = {
    [OLD_LOG]: events.some(({ type }) => type === 'safety_check') && !lines.some(({ type }) => type === 'checked'),
    'This file holds only events. It lacks the pictures, the Scene Graph and the schemas of the Tools.': !header,
    [`The recording ends in Turn ${turn}, before that call had ended by itself.`]: !['result', 'report'].includes(
      steps.at(-1)!.type,
    ),
  };
  recording.lacks.push(...Object.keys(lacks).filter((words) => lacks[words]));
  return recording;
}

class Reader {
  readonly recording: Recording;
  readonly #startedAt: number;
  readonly #stepOf = stepReader();
  #said: string[] = [];
  #sight: Sight = {};
  #checked?: CheckedLine;
  #tokens = 0;
  #stepsAtCheck = 0;

  constructor({ text, goal, user_id, has_scene_graph, time }: EventOf<'user_message'>) {
    const empty = { earlier: [], tools: [], rules: {}, hooks: 0, decisions: [], lacks: [] };
    this.recording = { instruction: text, goal, user_id, has_scene_graph, ...empty };
    this.#startedAt = Date.parse(time);
  }

  read(line: RunLine): void {
    const { recording } = this;
    const { decisions, tools } = recording;
    switch (line.type) {
      case 'log_gap':
        return void recording.lacks.push(line.reason);
      case 'replan_requested':
        return void this.#said.push(line.text);
      case 'observation': {
        const { status, summary, base_clearance } = line;
        const seen =
          status === 'unavailable' ? { problem: summary } : { observation: summary ? { summary } : undefined };
        this.#sight = { ...seen, clearance: base_clearance ? { value: base_clearance } : undefined };
        return;
      }
      case 'sensed':
        Object.assign(this.#sight, { observation: line.observation, scene: line.scene });
        for (const rule of decisions.length ? [] : (line.rules ?? [])) {
          if (rule.in) recording.rules[rule.name] = rule.in;
          (recording.drawn ??= {})[rule.name] = drawingOf(rule);
        }
        return;
      case 'model_context': {
        for (const tool of line.tools ?? []) if (!tools.some(({ name }) => name === tool.name)) tools.push(tool);
        const own = line.messages.findLastIndex(
          ({ role, content }) => role === 'user' && content === recording.instruction,
        );
        if (!decisions.length && own > 0) recording.earlier = line.messages.slice(0, own) as unknown as Message[];
        return;
      }
      case 'model_response':
        this.#tokens += (line.usage?.input_tokens ?? 0) + (line.usage?.output_tokens ?? 0);
        decisions.push({
          turn: line.turn!,
          said: this.#said.splice(0),
          sight: this.#sight,
          text: withClaim(line.text, line.claim),
          ...(line.routine && { by_routine: true }),
          steps: [],
          checks: [],
          segments: [],
        });
    }
    const decision = decisions.at(-1);
    const step = isEvent(line) && this.#stepOf(line);
    if (step) decision?.steps.push(step);
    if (decision) this.#readCall(line, decision, Boolean(step));
  }

  #readCall(line: RunLine, decision: Decision, isStep: boolean): void {
    const { tools } = this.recording;
    const [call] = decision.steps;
    const segment = decision.segments.at(-1);
    if (line.type === 'goal_verdict')
      decision.goal = { status: line.status, evidence: line.evidence, reason: line.reason, goes_on: line.goes_on };
    if (call?.type !== 'call') return;
    const unlisted = { name: call.name, description: '', input_schema: { type: 'object' } };
    const tool = (): Recording['tools'][number] =>
      tools.find(({ name }) => name === call.name) ?? tools[tools.push(unlisted) - 1]!;
    switch (line.type) {
      case 'tool_call':
        if (!line.effect) return;
        tool().effect = line.effect;
        tool().traits ??= {
          postCondition: line.evaluated ? 'As it was recorded.' : undefined,
          ...(line.max_segments > 1 && { segmented: true, maxSegments: line.max_segments }),
        };
        return;
      case 'checked':
        this.#checked = line;
        tool().traits = line.traits;
        decision.checked = line.arguments;
        this.recording.hooks = line.hooks;
        return;
      case 'safety_check': {
        const { clearance, observation, problem, obstacle, ids, tokens = this.#tokens } = this.#checked ?? {};
        // A pause has voided the check before this one.
        if (this.#stepsAtCheck === decision.steps.length) decision.checks.pop();
        this.#stepsAtCheck = decision.steps.length;
        if (!decision.checks.length) decision.sight = this.#sight;
        const later = this.#sight === decision.sight ? {} : this.#sight;
        const sight = { ...later, ...(clearance && { clearance }), ...(observation && { observation }), problem };
        const elapsed_ms = Date.parse(line.time) - this.#startedAt;
        return void decision.checks.push({ sight, obstacle, ids, passed: line.success, elapsed_ms, tokens });
      }
      case 'approval_resolved':
        decision.approved = line.status === 'approved';
        return;
      case 'segment_started':
        return void decision.segments.push({});
      case 'returned':
        return void Object.assign(segment ?? {}, { result: line.result, visuals: line.visuals });
      case 'segment_ended': {
        const run_id = line.run_id ?? undefined;
        segment!.result ??= line.success ? { success: true, run_id } : { success: false, run_id, reason: 'It failed.' };
        return;
      }
      case 'verdict':
        segment!.verdict = {
          status: line.status,
          evidence: line.evidence,
          failure_reason: line.failure_reason,
          kind: line.kind,
        };
        return;
      case 'tool_result':
        if (!isStep) return;
        if (OF_A_TOOL.includes(line.result.kind as string)) tool();
        if (segment?.result && !segment.visuals) segment.result = ownPartOf(line.result, segment);
    }
  }
}

/** A result without what the harness has added to the Tool's own. */
function ownPartOf(final: ToolResult, { result, verdict }: Segment): ToolResult {
  const { evaluator_verdict: _verdict, executed_arguments: _ran, segments: _count, kind, reason, ...values } = final;
  if (result!.success) return { ...values, success: true, run_id: result!.run_id };
  const own = String(reason)
    .replace(verdict?.failure_reason ?? '', '')
    .trim();
  return {
    ...values,
    ...result,
    kind: kind === verdict?.kind ? undefined : kind,
    reason: own || 'It failed.',
  } as ToolResult;
}

/** Turns what the charts decide into events and history. It decides nothing, and runs no user code. */
import {
  type CallEnding,
  CLAIM_MARKERS,
  type Fact,
  isStopWord,
  leavesUnderWay,
  messageOf,
  outcomeOfCall,
  readClaim,
  SAID_STOP,
  statusOf,
  type ToolResult,
} from '../../protocols/index.ts';
import { INTERRUPTED, resultMessage } from '../context/history.ts';
import { copy } from '../../actors/tools/copy.ts';
import type { OpenCall } from '../../actors/tools/open-call.ts';
import { readSaid } from './instruction.ts';
import { forTheModel, overruled, refusal, resultOf, sameArguments } from '../../actors/tools/results.ts';
import { outcomeOf } from './outcome.ts';
import type { TaskRun } from './task-run.ts';

const SKIPPED = {
  one_tool_per_turn: refusal(
    'one_tool_per_turn',
    'Only the first call of a response runs. Call this again if it is still needed.',
  ),
  model_stopped: refusal('model_stopped', 'The response was stopped, so nothing ran.'),
  interrupted: refusal('interrupted', 'The Task ended before this call ran.'),
};

const DROPPED = '[From the harness] Too many messages came at once. The earliest were dropped.';
const GO_ON = `Put that right. If you cannot, or should not, say why and end your report with ${CLAIM_MARKERS.not_done}.`;
/** The endings in which a motion itself has failed. One that a person cut short has not. */
const FAILING: (CallEnding | undefined)[] = [
  'returned',
  'missing_evaluation_run_id',
  'tool_error',
  'tool_timeout',
  'safety_halt',
];
const UNREAD = '[From the harness] The Task ended before this message was read. Do not act on it unless asked again:';

export function record(run: TaskRun, fact: Fact): void {
  switch (fact.type) {
    case 'user_message':
      return recordInstruction(run);
    case 'replan_requested': {
      const said = readSaid(fact.said);
      stopIfAsked(run, said.text);
      // Only a message that was sent straight to an actor gets here past the bound. The latest word is the one to keep.
      while (run.waiting.length > 1 && run.overflows(said)) run.waiting.splice(0, 2, { text: DROPPED });
      run.waiting.push(said);
      run.goal?.hear(said.text, 'correction');
      run.emit({ type: 'replan_requested', text: said.text });
      return run.questions.close('superseded');
    }
    case 'answered':
      stopIfAsked(run, fact.text);
      return run.questions.answer(fact.id, fact.text);
    case 'cancel_requested':
    case 'lease_waiting':
      return run.emit({ type: fact.type });
    case 'pause':
      return run.emit({ type: 'pause', status: fact.status });
    case 'goal_verdict':
      return recordGoalVerdict(run, fact);
    case 'errored':
      run.cause = fact.error === undefined ? 'no answer in time' : messageOf(fact.error);
      return;
    case 'turn_started':
      run.turn++;
      run.modelErrors = 0;
      return run.joinMessages();
    case 'observation':
      return recordEvidence(run, fact.ok);
    case 'context_compaction':
      return run.emit({ type: fact.type, success: fact.ok, ...(fact.ok ? run.compacted : { error: run.cause }) });
    case 'memory_consolidation':
      if (fact.ok && !run.consolidated) return;
      return run.emit({ type: fact.type, success: fact.ok, ...(fact.ok ? run.consolidated : { error: run.cause }) });
    case 'model_response':
      return recordResponse(run);
    case 'model_error':
      run.modelErrors++;
      return run.emit({ type: 'model_error', message: run.cause, retrying: fact.retrying });
    case 'tool_result':
      return closeCall(run, resultOf(run.call, fact.ending, run.cause), fact.ending);
    case 'calls_closed':
      while (run.calls.length)
        closeCall(run, { ...(run.call.segment ? INTERRUPTED : SKIPPED[fact.kind]), executed: run.call.segment > 0 });
      return;
    case 'done':
      run.alive = false;
      run.questions.close('dismissed');
      run.waiting = run.waiting.map(({ text }) => ({ text: `${UNREAD}\n${text}` }));
      run.joinMessages();
      return run.emit({ type: 'done', ...outcomeOf(run, fact.reason, fact.verified) });
    default:
      return recordCall(run, fact);
  }
}

/** A stop word gets this far only if it was sent straight to an actor. The stop waits until the charts have settled. */
function stopIfAsked({ session }: TaskRun, text: string | null): void {
  if (isStopWord(text)) queueMicrotask(() => void session.robot.stop(SAID_STOP));
}

function recordInstruction(run: TaskRun): void {
  const { session, limits, userId } = run;
  const instruction = readSaid(run.instruction);
  run.waiting.push(instruction);
  run.emit({
    type: 'user_message',
    text: instruction.text,
    n_images: instruction.images?.length ?? 0,
    robot_id: session.robot.id,
    has_scene_graph: session.parts.sceneGraph !== undefined,
    max_turns: limits.maxTurns,
    ...(userId !== undefined && { user_id: userId }),
    ...(run.goal && { goal: run.goal.text }),
    ...(session.parts.memory && { has_memory: true }),
  });
  const { status, warning } = session.robot;
  if (warning) run.emit({ type: 'robot_status', status: status === 'faulted' ? status : 'held', message: warning });
}

function recordEvidence(run: TaskRun, ok: boolean): void {
  if (!ok)
    run.evidence = { observation: { problem: run.cause }, clearance: {}, scene: {}, taken: run.session.robot.mark() };
  const { observation, clearance, scene } = run.evidence;
  if (run.goal && !run.motions && !run.decider) run.goal.before ??= observation.value;
  const partial = clearance.problem ?? scene.problem ?? observation.value?.missing?.length;
  run.emit({
    type: 'observation',
    status: observation.problem ? 'unavailable' : partial ? 'partial' : 'ok',
    n_images: observation.value?.visuals?.length ?? 0,
    summary: observation.problem ?? observation.value?.summary ?? '',
    base_clearance: clearance.value ?? null,
  });
  run.detail({
    type: 'sensed',
    observation: run.observation,
    scene: scene.value?.snapshot,
    rules: run.evidence.rules?.views,
  });
}

function recordResponse(run: TaskRun): void {
  const { response, text, calls, durationMs } = run.decision!;
  const { provider_state, stop_reason = null, usage = null } = response;
  run.pictures = [];
  run.session.markNoticesTold();
  run.calls = [...calls];
  const { words, claim } = readClaim(text);
  run.report = words;
  run.claim = calls.length ? undefined : claim;
  run.askedToMove ||= calls.some(({ name }) => run.session.tools.get(name)?.effect === 'motion');
  if (text.trim() || calls.length)
    run.session.context.history.append({
      role: 'assistant',
      content: text,
      ...(calls.length > 0 && { tool_calls: calls.map(({ id, name, input }) => ({ id, name, input })) }),
      ...(provider_state !== undefined && { provider_state }),
    });
  const duration_ms = Math.round(durationMs);
  run.emit({
    type: 'model_response',
    text: words,
    ...(run.claim && { claim }),
    tool_call_count: calls.length,
    stop_reason,
    usage,
    duration_ms,
  });
  if (calls.length && text.trim()) run.emit({ type: 'say', text: words, source: 'model' });
}

function recordGoalVerdict(run: TaskRun, { status, goesOn }: Fact & { type: 'goal_verdict' }): void {
  const goal = run.goal!;
  const { evidence = [], failure_reason = 'It does not hold yet.' } = goal.judged ?? {};
  const reason = { failure: failure_reason, unknown: run.cause }[status as string];
  goal.status = status;
  if (status === 'failure') {
    const found = `[From the harness] After your report, the evaluator looked, and the goal is not met: ${reason}`;
    const content = goesOn ? `${found}\nThe goal: ${goal.text}\n${GO_ON}` : found;
    run.session.context.history.append({ role: 'user', content: run.redact(content) });
  }
  run.emit({ type: 'goal_verdict', goal: goal.text, status, evidence, ...(reason && { reason }), goes_on: goesOn });
}

function recordCall(run: TaskRun, fact: Fact): void {
  const { call, session } = run;
  const { name } = call;
  switch (fact.type) {
    case 'tool_call': {
      const {
        effect = null,
        evaluated = false,
        maxSegments = 1,
        needsApproval = false,
        measured = false,
      } = fact.plan ?? {};
      const input = copy(call.input);
      Object.assign(call, { evaluated, measured });
      return run.emit({
        type: 'tool_call',
        id: call.id,
        name,
        arguments: input,
        effect,
        evaluated,
        max_segments: maxSegments,
        needs_approval: needsApproval,
        ...(measured && { measured }),
      });
    }
    case 'safety_check': {
      const rewritten = fact.success && !sameArguments(call.arguments, call.requested);
      return run.emit({
        type: 'safety_check',
        phase: 'pre_execution',
        name,
        success: fact.success,
        reason: fact.success ? call.rewrites.join(' ') || null : (call.refusal.reason as string),
        rewritten_arguments: rewritten ? copy(call.arguments) : null,
      });
    }
    case 'approval_requested': {
      const expires_in_sec = run.limits.approvalTimeoutMs / 1000;
      return run.emit({
        type: fact.type,
        id: run.callId,
        name,
        arguments: copy(call.arguments),
        expires_in_sec,
      });
    }
    case 'approval_resolved':
      call.approved = fact.status === 'approved';
      return run.emit({ type: fact.type, id: run.callId, status: fact.status });
    case 'intent_journaled':
      return run.emit({ type: fact.type, intent_id: run.intentId });
    case 'segment_started':
      if (++call.segment === 1) call.before = run.evidence.observation.value;
      call.result = call.returned = call.judged = call.verdict = undefined;
      if (call.tool!.effect === 'motion') {
        if (call.segment === 1) run.motionCalls++;
        if (run.goal) run.goal.status = undefined;
        run.motions++;
        session.robot.motions++;
        session.robot.ledger.moved = true;
        session.robot.hardware.monitor.beginMotion({ tool: name });
      }
      return run.emit({ type: fact.type, name, segment: call.segment });
    case 'segment_ended': {
      const { success } = call.result!;
      const run_id = fact.returned.hasRunId ? call.result!.run_id! : null;
      call.returned = fact.returned;
      if (call.tool!.effect === 'motion' && movedNothing(call)) run.motionCalls--;
      const moving = call.tool!.effect === 'motion' && leavesUnderWay(fact.returned, call);
      const doubt = moving && { under_way: true as const };
      return run.emit({ type: fact.type, name, segment: call.segment, success, run_id, ...doubt });
    }
    case 'at_rest':
      if (call.measured) run.emit({ type: fact.type, name, segment: call.segment });
      return session.robot.motion.rest();
    case 'verdict':
      call.verdict = fact.kind ? overruled(fact.kind, call, run.cause) : call.judged!;
      run.lastVerdict = fact.status;
      session.judges.announce(run);
      return run.emit({ type: 'verdict', name, run_id: call.result!.run_id!, segment: call.segment, ...call.verdict });
    case 'scene_graph_update':
      if (!session.parts.sceneGraph) return;
      return run.emit({ type: fact.type, name, arguments: call.arguments, ...(!fact.ok && { error: run.cause }) });
    default:
      throw new Error(`The ledger does not know the fact "${fact.type}".`);
  }
}

const movedNothing = ({ result, segment }: OpenCall): boolean =>
  segment === 1 && result?.success === false && result.moved === false;

function closeCall(run: TaskRun, result: ToolResult, ending?: CallEnding): void {
  run.questions.close('dismissed');
  const call = run.calls.shift()!;
  const { id, name, segment, startedAt } = call;
  if (call.checkedAt !== undefined) {
    const outcome = outcomeOfCall({
      ...call,
      entered: call.entered && !movedNothing(call),
      ending,
      success: result.success,
    });
    run.session.robot.rules.tell({ type: 'outcome', call_id: run.callId, outcome });
  }
  run.pictures.push(...call.visuals);
  run.session.context.history.append(resultMessage(call, run.redact(forTheModel(result))));
  const executed = segment > 0 && (call.checkedAt === undefined || call.entered === true);
  if (executed && call.tool!.effect === 'motion') {
    if (result.success) run.failedMotions.delete(name);
    else if (FAILING.includes(ending)) run.failedMotions.add(name);
  }
  const duration_ms = executed ? Math.round(performance.now() - startedAt) : 0;
  run.emit({
    type: 'tool_result',
    id,
    name,
    success: result.success,
    status: statusOf(result),
    executed,
    result,
    duration_ms,
  });
}

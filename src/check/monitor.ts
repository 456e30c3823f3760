/** The properties, as one small automaton over events. Its state is plain JSON, so that the checker can key on it. */
import { type GoalState, observeGoal } from './goal-monitor.ts';
import type { PropertyName, Violation } from './properties.ts';
import type { Probe, Signal } from './signals.ts';

interface CallState {
  valid: boolean;
  moves: boolean;
  evaluated: boolean;
  segmentsLeft: number;
  segmented: boolean;
  measured: boolean;
  /** Its Tool has returned, and may have left the robot moving. */
  underWay: boolean;
  unapproved: boolean;
  admitted: boolean;
  /** What the call waits for: its first segment, the Tool, a verdict; or the verdict that it has had. */
  phase: 'new' | 'running' | 'returned' | 'unjudged' | 'process' | 'success' | 'updated' | 'failure';
  blocked: boolean;
  waited: boolean;
  journaled: boolean;
  /** It has waited for a person, and has seen no evidence since. */
  stale: 'pause' | 'approval' | null;
}

export interface TaskState {
  robot: string;
  graph: boolean;
  maxTurns: number;
  turn: number;
  fresh: boolean;
  /** Its latest look has failed, and no segment has run since. */
  blind?: true;
  /** Tool Calls with no result yet. */
  open: number;
  called: boolean;
  call: CallState | null;
  cancelled: boolean;
  replanned: boolean;
  pausing: boolean;
  forbidden: boolean;
  moving: boolean;
  /** It has moved the robot since the last halt. */
  moved: boolean;
  goal?: GoalState;
}

export interface MonitorState {
  /** A finished Task is `done`. */
  tasks: Record<string, TaskState | 'done'>;
  /** By robot: the Task that has moved it and has not ended. */
  owners: Record<string, string>;
  /** From probes, for one robot. `halts` are calls made with no Tool running. */
  truth: { running: boolean; unproven: boolean; orphan: boolean; halts: string[] };
}

const ANSWERED = 'one that has answered';
export const GOES_ON: CallState['phase'][] = ['new', 'running', 'unjudged', 'process'];

type Report = (property: PropertyName, message: string) => void;

export const initialMonitor = (): MonitorState => ({
  tasks: {},
  owners: {},
  truth: { running: false, unproven: false, orphan: false, halts: [] },
});

/** Advances the state in place, and returns what this signal violates. */
export function observe(state: MonitorState, signal: Signal | Probe): Violation[] {
  const violations: Violation[] = [];
  const report: Report = (property, message) => void violations.push({ property, message });
  if (!('task_id' in signal)) {
    observeProbe(state, signal);
    return violations;
  }
  const task = Object.hasOwn(state.tasks, signal.task_id) ? state.tasks[signal.task_id] : undefined;
  if (task === 'done') report('every_task_ends', `${signal.type} came after done`);
  else if (task) observeTask(state, task, signal, report);
  else if (signal.type === 'user_message') state.tasks[signal.task_id] = newTask(signal);
  else report('every_task_ends', `${signal.type} came before the Task's instruction`);
  return violations;
}

function newTask({ robot_id, has_scene_graph, max_turns, goal }: Signal & { type: 'user_message' }): TaskState {
  const flags = { fresh: false, called: false, cancelled: false, replanned: false, forbidden: false, moving: false };
  const given = {
    robot: robot_id ?? '',
    graph: has_scene_graph ?? false,
    maxTurns: max_turns ?? Number.MAX_SAFE_INTEGER,
    goal: goal === undefined ? undefined : ({ phase: 'working', rounds: 0 } as const),
  };
  return { ...given, ...flags, blind: undefined, turn: 0, open: 0, call: null, pausing: false, moved: false };
}

function observeProbe(state: MonitorState, probe: Probe): void {
  const { truth } = state;
  if (probe.type === 'tool_entered') Object.assign(truth, { running: true, unproven: true, halts: [] });
  if (probe.type === 'tool_settled') truth.running = false;
  if (probe.type === 'orphan_found') truth.orphan = true;
  if (probe.type === 'halt_called' && !truth.running && !truth.halts.includes(probe.id)) truth.halts.push(probe.id);
  if (probe.type === 'halt_answered' && truth.halts.includes(probe.id)) truth.halts = [ANSWERED];
  const proof = probe.type === 'halt_resolved' ? probe.id : probe.type === 'seen_still' ? ANSWERED : '';
  if (probe.type === 'operator_recovered' || truth.halts.includes(proof)) state.truth = initialMonitor().truth;
  if (probe.type === 'process_died')
    Object.assign(state, initialMonitor(), {
      truth: { ...initialMonitor().truth, orphan: truth.orphan || truth.unproven },
    });
}

function observeTask(state: MonitorState, task: TaskState, signal: Signal, report: Report): void {
  if (signal.turn !== undefined && signal.turn !== task.turn) {
    if (task.open > 0) report('one_result_per_call', 'a Turn began while a Tool Call had no result');
    if (signal.turn > task.maxTurns) report('every_task_ends', 'a Turn began past the Turn budget');
    Object.assign(task, { turn: signal.turn, fresh: false, called: false });
  }
  task.goal = observeGoal(task.goal, signal, (message) => report('goal_is_judged', message));
  switch (signal.type) {
    case 'observation':
      task.blind = (signal.status === 'unavailable' && (task.call?.phase ?? 'new') === 'new') || undefined;
      if (task.call) Object.assign(task.call, { admitted: false, stale: null });
      else Object.assign(task, { fresh: true, replanned: false });
      return;
    case 'context_compaction':
      task.replanned = false;
      return;
    case 'model_error':
      task.fresh = false;
      return;
    case 'model_response':
      if (!task.fresh) report('fresh_evidence', 'the model decided without fresh evidence');
      if (task.replanned)
        report('replan_drops_decision', 'a decision was kept though a message had arrived since it began');
      if (task.open > 0) report('one_result_per_call', 'the model decided again while a Tool Call had no result');
      return void Object.assign(task, { fresh: false, open: signal.tool_call_count ?? 0 });
    case 'tool_call':
      if (task.called) report('one_tool_per_turn', 'a second Tool Call was executed in one Turn');
      task.called = true;
      task.call = newCall(signal);
      return;
    case 'cancel_requested':
      task.cancelled = true;
      return;
    case 'replan_requested':
      // Noted only while it can matter, which keeps the checker's states few.
      task.replanned ||= task.call ? GOES_ON.includes(task.call.phase) : task.fresh;
      return;
    case 'pause':
      if (signal.status === 'paused' && task.call?.underWay)
        report('endings_halt', 'a call paused while its motion may have been under way');
      if (signal.status !== 'paused') task.pausing = signal.status === 'requested';
      else if (task.call) Object.assign(task.call, { admitted: false, stale: 'pause' });
      return;
    case 'robot_status':
      if (signal.status !== 'interrupted') task.forbidden = signal.status !== 'ready';
      if (task.forbidden) delete state.owners[task.robot];
      return;
    case 'halt':
      if (signal.status === 'confirmed' && state.truth.unproven)
        report(
          'cancel_stops_motion',
          'a halt was confirmed without a halt() that began after the Tool had settled, and then still positions',
        );
      if (signal.status === 'requested') return;
      task.moving = task.moved = false;
      if (task.call) task.call.underWay = false;
      return;
    case 'tool_result':
      return closeCall(task, signal, report);
    case 'done':
      if (task.moving) report('cancel_stops_motion', 'the Task ended while a motion was open');
      else if (task.cancelled && task.moved)
        report('endings_halt', 'a cancelled Task had moved the robot, and ended with no halt');
      if (task.open > 0) report('one_result_per_call', 'the Task ended while a Tool Call had no result');
      if (state.owners[task.robot] === signal.task_id) delete state.owners[task.robot];
      state.tasks[signal.task_id] = 'done';
      return;
    default:
      if (task.call) observeCall(state, task, task.call, signal, report);
      else if (signal.type === 'segment_started') report('admitted_segments', 'a segment ran outside any Tool Call');
      else if (signal.type === 'verdict') report('one_verdict_per_segment', 'a verdict came outside any Tool Call');
      else if (signal.type === 'scene_graph_update')
        report('verdicts_are_obeyed', 'the Scene Graph changed with no success');
  }
}

function newCall({
  effect,
  evaluated,
  max_segments,
  needs_approval,
  measured,
}: Signal & { type: 'tool_call' }): CallState {
  return {
    valid: effect != null,
    moves: effect === 'motion',
    evaluated: evaluated ?? false,
    segmentsLeft: max_segments ?? 1,
    segmented: (max_segments ?? 1) > 1,
    measured: measured ?? false,
    underWay: false,
    unapproved: needs_approval ?? false,
    phase: 'new',
    admitted: false,
    blocked: false,
    waited: false,
    journaled: false,
    stale: null,
  };
}

function observeCall(state: MonitorState, task: TaskState, call: CallState, signal: Signal, report: Report): void {
  switch (signal.type) {
    case 'lease_waiting':
      call.waited = true;
      return;
    case 'safety_check':
      if (signal.success && call.moves && !call.unapproved && (task.pausing || call.stale === 'pause'))
        report('pause_holds', 'a motion was admitted during a pause, or after one without fresh evidence');
      if (signal.success && call.moves && task.blind)
        report('fresh_evidence', 'a motion was admitted, though the latest look had failed');
      if (signal.success && call.stale === 'approval')
        report('admitted_segments', 'a segment was admitted on evidence from before its approval');
      return void Object.assign(call, { admitted: signal.success, blocked: !signal.success });
    case 'approval_resolved':
      return void Object.assign(call, { admitted: false, stale: 'approval', unapproved: signal.status !== 'approved' });
    case 'intent_journaled':
      call.journaled = true;
      return;
    case 'segment_started':
      return startSegment(state, task, call, signal.task_id, report);
    case 'segment_ended':
      call.underWay = signal.under_way === true || call.measured;
      if (call.moves) state.truth.unproven &&= state.truth.running || call.underWay;
      task.moving = false;
      call.phase = call.evaluated && signal.run_id != null ? 'unjudged' : 'returned';
      return;
    case 'at_rest':
      call.underWay = state.truth.unproven = false;
      return;
    case 'verdict':
      if (call.phase !== 'unjudged')
        report('one_verdict_per_segment', 'a verdict came for no segment, or for one that had one');
      if (signal.status === 'process' && call.segmentsLeft <= 0)
        report('verdicts_are_obeyed', '`process` was given for a Tool with no segment left');
      call.phase = signal.status ?? 'failure';
      // Only the evaluator's own word ends a motion, and a policy that runs in segments may go on after a failure.
      if (
        call.underWay &&
        !call.measured &&
        (call.phase === 'success' || (call.phase === 'failure' && !signal.kind && !call.segmented))
      )
        call.underWay = state.truth.unproven = false;
      return;
    case 'scene_graph_update':
      if (call.phase !== 'success') report('verdicts_are_obeyed', 'the Scene Graph changed with no new success');
      if (call.measured && call.underWay) report('rest_is_measured', 'the Scene Graph changed before the robot rested');
      call.phase = 'updated';
      return;
    default:
      return;
  }
}

function startSegment(state: MonitorState, task: TaskState, call: CallState, id: string, report: Report): void {
  if (call.phase === 'unjudged') report('one_verdict_per_segment', 'a segment ran before the last one had its verdict');
  else if (call.phase !== 'new' && call.phase !== 'process')
    report('one_tool_per_turn', 'the Tool ran again in one Turn with no `process` verdict');
  if (!call.valid || !call.admitted) report('admitted_segments', 'a segment ran that the hooks had not just admitted');
  if (call.unapproved) report('approval_before_run', 'a call ran that nobody had approved');
  if (task.replanned) report('replan_drops_decision', 'a segment started after a new message');
  if (call.moves) {
    if (task.cancelled) report('cancel_stops_motion', 'a motion started after a cancel');
    if (task.pausing) report('pause_holds', 'a motion started during a pause');
    if (task.forbidden) report('one_owner', 'a held or latched robot moved');
    if ((state.owners[task.robot] ?? id) !== id)
      report('one_owner', 'the robot moved while another Task had its lease');
    if (call.waited) report('one_owner', 'a Task waited for the robot, then moved it without deciding again');
    if (!call.journaled) report('journal_before_motion', 'a motion started with no journal entry of its own');
    if (state.truth.orphan)
      report('journal_before_motion', "a motion started before a dead process's motion was halted");
    state.owners[task.robot] = id;
    task.moving = task.moved = true;
  }
  task.blind = undefined;
  Object.assign(call, {
    phase: 'running',
    underWay: false,
    admitted: false,
    journaled: false,
    segmentsLeft: call.segmentsLeft - 1,
  });
}

/** Endings that stop a segmented call for a reason that has no event of its own. */
const CUT_SHORT = ['hook_failed', 'journal_unavailable', 'safety_halt', 'robot_fault'];

function closeCall(task: TaskState, signal: Signal & { type: 'tool_result' }, report: Report): void {
  const { call } = task;
  const kind = String(signal.result?.kind);
  task.call = null;
  task.blind = undefined;
  if (task.open-- <= 0) report('one_result_per_call', 'a result came for no Tool Call, or for one that had one');
  // `interrupted` is the result when the charts themselves have died.
  if (!call || kind === 'interrupted') return;
  if (task.moving) report('cancel_stops_motion', 'a call ended while its motion was open');
  if (call.underWay)
    report(
      call.measured ? 'rest_is_measured' : 'endings_halt',
      'a call ended while its motion may have been under way',
    );
  const neverRested = call.measured && kind === 'tool_timeout';
  if (call.phase === 'unjudged' && !task.cancelled && !neverRested && kind !== 'safety_halt' && kind !== 'robot_fault')
    report('one_verdict_per_segment', 'a segment never got its verdict');
  if (call.phase === 'success' && task.graph && kind !== 'robot_fault')
    report('verdicts_are_obeyed', 'a success did not update the Scene Graph');
  if (call.phase === 'failure' && signal.success)
    report('verdicts_are_obeyed', 'a failure reached the model as a success');
  if (call.phase === 'process' && !(task.cancelled || task.replanned || call.blocked || CUT_SHORT.includes(kind)))
    report('verdicts_are_obeyed', '`process` was not followed by the next segment');
}

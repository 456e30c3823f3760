/** The part of the reducer that writes a routine's start, its steps and its end. */
import { RoutineCall } from '../../actors/deciders/routine-call.ts';
import { ASK, type RoutineEnded, RoutineRun } from '../../actors/routines/routine-run.ts';
import { type OpenCall, openCalls } from '../../actors/tools/open-call.ts';
import { resultMessage } from '../context/history.ts';
import type { TaskState } from './state.ts';
import type { TaskRun } from './task-run.ts';

/** The call stays open in the history, and its result there is the record of all the steps. */
export function openRoutine(run: TaskRun, state: TaskState, call: OpenCall): void {
  const [{ seen, outdated }, byPerson] = [state.decision!, run.decider instanceof RoutineCall];
  state.routine = new RoutineRun(call, {
    basis: { seen: [...seen], outdated },
    tools: run.session.tools,
    asksPerson: byPerson && run.tools.some(({ name }) => name === ASK),
    turn: () => state.turn,
    onEnd: (ended) => endRoutine(run, state, ended),
  });
  // With no model, nobody has read a message that came earlier in the Task.
  if (state.waiting.length || (state.replanned && byPerson)) state.routine.tell('replan');
}

export function takeStep(run: TaskRun, state: TaskState): void {
  const { response, step } = state.decision!;
  state.calls = openCalls(response, run.callId).map((call) => ({ ...call, isStep: true }));
  const unspent = { stop_reason: null, usage: null, duration_ms: 0 };
  run.emit({ type: 'model_response', text: '', tool_call_count: 1, ...unspent, routine: step });
}

function endRoutine(run: TaskRun, state: TaskState, ended: RoutineEnded): void {
  const { call, turn, ending, verified, result, proposedAs } = ended;
  run.emit({ type: 'routine_ended', name: call.name, opened_in: turn, ending, verified, result });
  if (!ended.isOutermost) return;
  state.routine = undefined;
  state.result = result;
  state.lastRoutine = { ending, verified };
  run.session.context.history.append(resultMessage(call, run.redact(result)));
  if (!proposedAs || !result.success) return;
  const text = `The model proposes to keep this Task as a routine. To do so, run: thea routine save ${proposedAs}`;
  run.emit({ type: 'say', text, source: 'tool', notification_type: 'completion' });
}

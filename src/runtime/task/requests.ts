/** The one place between a Task's data and its leaves: it writes each request, and stores each answer. */
import { copy } from '../../actors/tools/copy.ts';
import { type OpenCall, openCalls } from '../../actors/tools/open-call.ts';
import { refusal, resultOf, reviewed, sameArguments } from '../../actors/tools/results.ts';
import type { Admission, Arguments, HookRequest, Leaves, ModelResponse, ToolResult } from '../../protocols/index.ts';
import { admits, decisionOf, isMapping, messageOf, passes, verdictOf } from '../../protocols/index.ts';
import { requestFor } from '../context/refreshed.ts';
import { TaskRun } from './task-run.ts';

type Desk = {
  [L in keyof Leaves]: { ask(run: TaskRun): Leaves[L]['request']; keep(run: TaskRun, answer: unknown): void };
};

function hookRequest(run: TaskRun, input: Arguments, segment: number): HookRequest {
  const { id, userId, motions, usage, startedAt, observation, call } = run;
  const task = { id, userId, motions, usage: { ...usage }, elapsedMs: performance.now() - startedAt };
  const asked = { name: call.name, arguments: copy(input), effect: call.tool!.effect, segment };
  return { call: asked, approved: call.approved, observation, task };
}

function admit(call: OpenCall, { arguments: input, notes = [] }: Extract<Admission, { arguments: unknown }>): void {
  call.arguments = sameArguments(input, call.requested) ? call.requested : copy(input);
  call.rewrites = [notes].flat();
}

export const LEAVES: Desk = {
  model: {
    ask(run) {
      run.joinMessages();
      const request = requestFor(run);
      run.asked = { request, at: performance.now() };
      run.detail({ type: 'model_request', request });
      return request;
    },
    keep(run, answer) {
      const response: ModelResponse = isMapping(answer) ? answer : {};
      const decision = decisionOf(answer);
      const { request, at = performance.now() } = run.asked ?? {};
      if (request && decision !== answer) run.estimate(request, response);
      if (response.usage || (response === answer && decision !== answer))
        run.spend('actor', (run.decider ?? run.session.model).name, response.usage, at);
      if (decision.kind === 'transient' || decision.kind === 'overflow') run.cause = decision.cause ?? decision.kind;
      run.advice = decision.kind === 'transient' ? decision.advice : undefined;
      const text = typeof response.text === 'string' ? response.text : '';
      run.decision = { response, text, calls: openCalls(response, run.callId), durationMs: performance.now() - at };
      run.asked = undefined;
    },
  },
  evaluator: {
    ask: ({ subject }) => ({ ...subject.evidence! }),
    keep(run, answer) {
      if ((run.subject.judged = verdictOf(answer))) return;
      const { status, evidence } = isMapping(answer) ? answer : ({} as Arguments);
      run.cause = (status === 'unknown' && [evidence].flat().join(' ')) || 'the evaluator gave no valid verdict';
    },
  },
  preHooks: {
    ask: (run) => hookRequest(run, run.call.approved ? run.call.arguments : run.call.requested, run.call.segment + 1),
    keep({ call }, answer) {
      if (!isMapping(answer)) return;
      const admission = answer as Admission;
      if ('block' in admission) call.refusal = refusal(admission.kind ?? 'blocked_by_hook', messageOf(admission.block));
      else if (!admits(admission)) return;
      else if (!call.approved) admit(call, admission);
      else if (!sameArguments(admission.arguments, call.arguments))
        throw new Error('preHooks changed the arguments of a call that a person had approved');
    },
  },
  postHooks: {
    ask: (run) => ({
      ...hookRequest(run, run.call.arguments, run.call.segment),
      result: copy(resultOf(run.call, 'returned')),
    }),
    keep({ call }, answer) {
      const result = resultOf(call, 'returned');
      const failure = result.success ? refusal('blocked_by_hook', 'A check after the call failed it.') : result;
      const whole = isMapping(answer) && typeof answer.success === 'boolean';
      call.reviewed = reviewed(result, whole ? (answer as ToolResult) : passes(answer) ? result : failure);
    },
  },
};

import { preHooks } from '../../actors/safety/hooks.ts';
import type { Admission, HookRequest } from '../../protocols/index.ts';
import { lookAgain } from './refresh.ts';
import type { TaskRun } from './task-run.ts';

/** Runs the checks before a segment, and tells a recorder what they went by, so that they can be run again. */
export async function check(run: TaskRun, request: () => HookRequest, signal: AbortSignal): Promise<Admission> {
  const { call, session, evidence } = run;
  if (call.segment > 0) await lookAgain(run, signal);
  // A pause may have come between its intent and its start, and the rules would wait for that one for ever.
  else if (call.checkedAt !== undefined)
    await session.robot.store.append({ type: 'outcome', call_id: run.callId, outcome: 'none' }).catch(() => {});
  const obstacle = session.robot.obstacle?.side;
  try {
    return await preHooks(request(), run, signal);
  } finally {
    if (session.outbox.wantsDetails && !signal.aborted) {
      const { postCondition, segmented, maxSegments, restsOnReturn, knownRefsOnly, base } = call.tool!;
      run.detail({
        type: 'checked',
        traits: { postCondition, segmented, maxSegments, restsOnReturn, knownRefsOnly, base },
        arguments: call.requested,
        clearance: call.clearance,
        ids: call.ids?.size ? Object.fromEntries(call.ids) : undefined,
        obstacle,
        observation: run.evidence === evidence ? undefined : run.observation,
        problem: run.evidence.observation.problem,
        tokens: run.usage.input_tokens + run.usage.output_tokens + run.unreportedTokens,
        hooks: session.parts.hooks?.length ?? 0,
      });
    }
  }
}

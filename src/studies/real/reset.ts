/** What comes before an episode on a real robot. It throws unless the scene is ready and everyone is clear. */
import { isDeepStrictEqual } from 'node:util';
import { singleCall } from '../../actors/deciders/single-call.ts';
import { PROOFS } from '../../actors/hardware-driver/notices.ts';
import { whileReserved } from '../../actors/hardware-driver/reserve.ts';
import { beliefAfter } from '../../actors/rules/belief.ts';
import { RESET_TOOL } from '../../actors/tools/reset-tool.ts';
import type { Arguments, EventOf } from '../../protocols/index.ts';
import { type Harness, sessionOf } from '../../runtime/harness.ts';
import { type EpisodeSpec, record } from '../episode-task.ts';
import type { Job } from '../study.ts';
import type { Person } from './person.ts';

const MOST_TURNS = 4;

export function needsPerson(harness: Harness): boolean {
  const { trial } = sessionOf(harness).parts;
  return !trial?.reset || !trial.score;
}

export async function resetScene(
  harness: Harness,
  { suite, task, variant }: EpisodeSpec,
  { episode: { seed }, logDir }: Job,
  person: Person,
  signal: AbortSignal,
): Promise<void> {
  const { robot, parts, config } = sessionOf(harness);
  const { trial, sceneGraph } = parts;
  // Whoever has scored may have reached in too.
  if (needsPerson(harness)) {
    const work = trial?.reset
      ? 'Its next motion resets the scene.'
      : `Set up the scene of "${task.name}", start ${seed}. ${task.setup ?? ''}`.trim();
    const onQueued = (): void => person.say('Another Task has the robot. Keep clear, and wait.');
    await whileReserved(robot, { timeoutMs: config.safety.lease_timeout_sec * 1000, signal, onQueued }, async () => {
      // As at the end of a hold, a person may have moved things.
      await robot.rules.move((rule, belief) => beliefAfter(rule, belief, { name: 'robot.resumed' }));
      await person.ask(
        `${PROOFS[robot.proof]} ${work}\nThe robot moves once you confirm that everyone is clear.`,
        ['clear'],
        signal,
      );
    });
  }
  if (trial?.reset) {
    const recorder = record(harness, variant, `${logDir}/reset`);
    const start = { task: task.name, seed, ...(variant.policy && { policy: variant.policy }) };
    await callReset(harness, start, signal).finally(() => recorder.close());
  }
  await sceneGraph?.startAfresh?.();

  // A variant's own rule has not heard the episodes of the others.
  const shared = (name: string): boolean =>
    suite.variants.every(({ config: { controls } }) =>
      isDeepStrictEqual(controls.rules[name], variant.config.controls.rules[name]),
    );
  await robot.rules.move(({ name, initial }, belief) => (shared(name) ? belief : [initial]));
}

/** A Task whose one decision is the reset. The episode's model never hears of it. */
async function callReset(harness: Harness, input: Arguments, signal: AbortSignal): Promise<void> {
  let last: EventOf<'tool_result'> | undefined;
  const stopHearing = harness.onEvent((event) => event.type === 'tool_result' && (last = event));
  const decider = singleCall(RESET_TOOL, input, { again: true });
  const ending = await harness
    .startTask({ instruction: 'Reset the scene.', decider, limits: { maxTurns: MOST_TURNS }, signal })
    .finally(stopHearing);
  await harness.reset();
  signal.throwIfAborted();
  if (last?.result.unconfirmed)
    throw new Error('The reset gave an answer that is neither a success nor a failure. Have it return nothing.');
  if (!last?.success || ending.task_status !== 'completed')
    throw new Error(
      `The reset failed: ${(last?.result.reason as string | undefined) ?? ending.error ?? ending.termination_reason}`,
    );
}

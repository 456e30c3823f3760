/** Who judges for a session, and the Tools that have asked to hear how their calls were judged. */
import { within } from '../actors/timing.ts';
import { copy } from '../actors/tools/copy.ts';
import type { EvaluatorProtocol, HarnessParts, JudgedCall, Verdict } from '../protocols/index.ts';
import { messageOf } from '../protocols/errors.ts';
import { isSimulated } from '../protocols/mode.ts';
import type { TaskRun } from './task/task-run.ts';

/** Time to encode the video of an episode, within the deadline for closing a session. */
const HEARING_MS = 90_000;

const NOT_SEEN = {
  status: 'unknown',
  evidence: ['a verdict from a replay file verifies nothing beside a real robot'],
} as unknown as Verdict;

export class Judges implements EvaluatorProtocol {
  /** Asked where the robot's own judge gives no verdict. */
  fallback: EvaluatorProtocol;
  own: HarnessParts['judge'];
  /** Only then do a replay file's verdicts count. */
  simulated: boolean;
  readonly #hearings = new Set<Promise<unknown>>();
  #latest = '';

  constructor(own: HarnessParts['judge'], fallback: EvaluatorProtocol, robotId = '') {
    this.simulated = isSimulated(robotId);
    this.own = own;
    this.fallback = fallback;
  }

  async evaluate(...[request, options]: Parameters<EvaluatorProtocol['evaluate']>): Promise<Verdict> {
    const own = this.own && (await this.own(request, options.signal));
    if (!options.signal.aborted) this.#latest = own ? 'robot' : (this.fallback.name ?? 'an evaluator with no name');
    const verdict = own ?? (await this.fallback.evaluate(request, options));
    if (!verdict?.scripted || this.simulated) return verdict;
    // For a step, `process` only runs the next segment.
    return request.tool && verdict.status === 'process' ? verdict : NOT_SEEN;
  }

  /** What no evaluator has said, such as the failure of a call that could not be judged, must not become a label. */
  announce(run: TaskRun): void {
    const { tool, verdict, evidence } = run.call;
    const { kind, status, failure_reason, evidence: seen } = verdict!;
    if (!tool!.onVerdict || status === 'process' || (kind && kind !== 'segment_budget_exhausted')) return;
    const judged: JudgedCall = run.redact({
      status,
      evidence: [...seen],
      failure_reason,
      run_id: run.call.result!.run_id!,
      arguments: copy(run.call.arguments),
      post_condition: evidence?.post_condition ?? '',
      instruction: run.instruction.text,
      judged_by: this.#latest,
    });
    const hearing = Promise.resolve()
      .then(() => within(HEARING_MS, null, (signal) => tool!.onVerdict!(judged, { signal })))
      .catch((error: unknown) => {
        const text = run.redact(`The verdict of ${tool!.name} was not taken down: ${messageOf(error)}`);
        if (run.ended) console.error(text);
        else run.emit({ type: 'say', text, source: 'tool', notification_type: 'warning' });
      })
      .finally(() => this.#hearings.delete(hearing));
    this.#hearings.add(hearing);
  }

  async heard(): Promise<void> {
    await Promise.all(this.#hearings);
  }
}

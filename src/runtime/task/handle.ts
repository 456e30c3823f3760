import { copy } from '../../actors/tools/copy.ts';
import { resultOf } from '../../actors/tools/results.ts';
import type { TaskOutcome, TerminationReason } from '../../protocols/events.ts';
import type { Arguments, HookRequest, Leaves } from '../../protocols/index.ts';
import type { Fact, Kept, LeafInput, Scope, Settled, TaskPort } from '../../protocols/loop.ts';
import { outcomeOf } from './outcome.ts';
import { reduce } from './reducer.ts';
import type { TaskRun } from './task-run.ts';

/** What the charts hold of a Task. It has no visible fields, so a persisted snapshot carries none of the data. */
export class TaskHandle implements TaskPort {
  readonly #run: TaskRun;

  constructor(run: TaskRun) {
    this.#run = run;
  }

  /** Undefined for what is left of a handle after a snapshot has been serialised. */
  static open(port: unknown): TaskRun | undefined {
    return typeof port === 'object' && port !== null && #run in port ? port.#run : undefined;
  }

  note(fact: Fact, settled?: Settled): void {
    if (this.#run.alive) reduce(this.#run, fact, settled);
  }

  outcome(reason: TerminationReason, verified?: boolean): TaskOutcome {
    return outcomeOf(this.#run, reason, verified);
  }

  approvalId(): string {
    return this.#run.callId;
  }

  ask<L extends keyof Leaves>(leaf: L, scope: Scope): LeafInput<L> {
    this.#run.meter.enter(leaf === 'model' ? 'deciding' : leaf === 'evaluator' ? 'judging' : 'other');
    return new Asking(scope, () => REQUESTS[leaf](this.#run));
  }

  keep(actor: Kept, value: unknown): void {
    if (this.#run.alive) reduce(this.#run, { type: 'returned_by', actor, value });
  }
}

/** The request is written when it is first read, which is after the charts have settled. */
class Asking<Request> implements Scope {
  declare readonly run: Scope['run'];
  declare readonly driver: Scope['driver'];
  declare readonly limits: Scope['limits'];
  readonly #write: () => Request;
  #request?: Request;

  constructor(scope: Scope, write: () => Request) {
    Object.assign(this, scope);
    this.#write = write;
  }

  get request(): Request {
    return (this.#request ??= this.#write());
  }
}

function hookRequest(run: TaskRun, input: Arguments, segment: number): HookRequest {
  const { id, userId, state, meter, startedAt, observation, call } = run;
  const elapsedMs = performance.now() - startedAt;
  const task = { id, userId, motions: state.motions.segments, usage: { ...meter.usage }, elapsedMs };
  const asked = { name: call.name, arguments: copy(input), effect: call.tool!.effect, segment };
  return { call: asked, approved: call.approved, observation, task };
}

export const REQUESTS: { [L in keyof Leaves]: (run: TaskRun) => Leaves[L]['request'] } = {
  model(run) {
    reduce(run, { type: 'model_asked' });
    return run.state.asked!.request;
  },
  evaluator: ({ state }) => ({ ...(state.calls[0] ?? state.goal!).evidence! }),
  preHooks: (run) =>
    hookRequest(run, run.call.approved ? run.call.arguments : run.call.requested, run.call.segment + 1),
  postHooks: (run) => ({
    ...hookRequest(run, run.call.arguments, run.call.segment),
    result: copy(resultOf(run.call, 'returned')),
  }),
};

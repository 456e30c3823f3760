import type { TaskOutcome, TerminationReason } from '../../protocols/events.ts';
import type { Leaves } from '../../protocols/leaves.ts';
import type { Fact, LeafInput, Scope, TaskPort } from '../../protocols/loop.ts';
import { LEAVES } from './requests.ts';
import { record } from './reducer.ts';
import { outcomeOf } from './outcome.ts';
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

  note(fact: Fact): void {
    if (this.#run.alive) record(this.#run, fact);
  }

  outcome(reason: TerminationReason, verified?: boolean): TaskOutcome {
    return outcomeOf(this.#run, reason, verified);
  }

  approvalId(): string {
    return this.#run.callId;
  }

  ask<L extends keyof Leaves>(leaf: L, scope: Scope): LeafInput<L> {
    this.#run.meter.enter(leaf === 'model' ? 'deciding' : leaf === 'evaluator' ? 'judging' : 'other');
    return new Asking(scope, () => LEAVES[leaf].ask(this.#run));
  }

  keep(leaf: keyof Leaves, answer: unknown): void {
    if (this.#run.alive) LEAVES[leaf].keep(this.#run, answer);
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

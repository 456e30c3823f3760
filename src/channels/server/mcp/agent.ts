/** An MCP client in the place of the model. Each of its calls is the decision of one Turn; the charts do the rest. */
import type { Mark } from '../../../actors/hardware-driver/robot.ts';
import type { ModelProtocol, ModelRequest, ModelResponse, Observation } from '../../../protocols/index.ts';
import { sessionOf } from '../../../runtime/harness.ts';
import type { TaskRun } from '../../../runtime/task/task-run.ts';
import type { Job } from '../job.ts';
import { Refusal } from '../refusal.ts';
import type { Service } from '../service.ts';
import type { User } from '../users.ts';

/** When someone else waits for the robot, the agent keeps it only this long between calls. */
const COURTESY_MS = 1000;
const MAX_TURNS = 10_000;

/** A Turn that waits for its decision. */
interface Turn {
  request: ModelRequest;
  run: TaskRun;
  decide: (response: ModelResponse) => void;
}

/** What a call has led to: the next Turn's request, unless the Task has ended. */
export interface Step {
  job: Job;
  request?: ModelRequest;
}

export class Agent {
  readonly #service: Service;
  readonly #user: User;
  readonly #seat: string;
  #job?: Job;
  #turn?: Turn;
  #wake?: () => void;
  #idle?: NodeJS.Timeout;
  /** The robot's history when the agent last saw it or, before that, when it connected. */
  #seen: Promise<Mark>;
  /** Its first Observation since its last report. */
  #before?: Observation;
  /** It has been told how its latest Task ended, or has ended that itself. */
  #told = true;

  constructor(service: Service, user: User, seat: string) {
    this.#service = service;
    this.#user = user;
    this.#seat = seat;
    const { robot } = sessionOf(service.anchor);
    const mark = robot.mark();
    this.#seen = (async () => ({ ...mark, tip: await robot.store.tip?.().catch(() => undefined) }))();
  }

  get busy(): boolean {
    return this.#job?.ended === false;
  }

  async call(name: string, input: unknown, onJob: (job: Job) => void): Promise<Step> {
    const seen = await this.#seen;
    const turn = await this.#ready(onJob, true);
    if (turn) {
      const { motions, tip } = turn.run.evidence.taken;
      turn.run.outdated = motions !== seen.motions || tip !== seen.tip;
      turn.decide({ tool_calls: [{ name, input }] });
    }
    return this.#next();
  }

  /** A Turn that has been waiting has an old Observation. A replan spends it, and the next one looks again. */
  async look(onJob: (job: Job) => void): Promise<Step> {
    const waited = this.#turn;
    const turn = await this.#ready(onJob, false);
    if (turn && turn === waited) {
      this.#turn = undefined;
      this.#service
        .harnessOf(this.#seat)!
        .send({ type: 'replan', text: 'The agent looks again.', userId: this.#user.name });
    }
    return this.#next();
  }

  async finish(goal: string | undefined, report: string, onJob: (job: Job) => void): Promise<Step> {
    const turn = await this.#ready(onJob, false);
    if (goal !== undefined) turn?.run.closeOn(goal, this.#before);
    turn?.decide({ text: report });
    const step = await this.#next();
    this.#before = undefined;
    return step;
  }

  /** Cancels its Task, which halts a robot that the Task has moved. */
  leave(): void {
    this.#told = true;
    this.#service.leave(this.#seat);
  }

  /** The Turn that will take the next decision, in the open Task or in a new one. */
  async #ready(onJob: (job: Job) => void, acts: boolean): Promise<Turn | undefined> {
    clearTimeout(this.#idle);
    if (this.#job && !this.#job.ended) onJob(this.#job);
    const open = await this.#nextTurn();
    if (open) return open;
    const { task_status, termination_reason } = this.#job?.record.outcome ?? {};
    const unheard = !this.#told && task_status === 'aborted' && acts;
    this.#told = true;
    if (unheard)
      throw new Refusal(
        'conflict',
        `Nothing ran. Since your last call, your Task was ended (${termination_reason}), perhaps by a person. Ask your user before you go on.`,
      );
    const idleMs = this.#service.settings.agent_idle_sec * 1000;
    const { id } = await this.#service.submit(this.#user, {
      text: `Driven by ${this.#user.name} over MCP`,
      driven: {
        seat: this.#seat,
        decider: this.#decider,
        maxTurns: MAX_TURNS,
        limits: { modelTimeoutMs: 2 * idleMs + COURTESY_MS },
      },
    });
    const job = (this.#job = await this.#service.jobs.get(id));
    job.onEvent(({ type }) => type === 'done' && this.#wake?.());
    onJob(job);
    return this.#nextTurn();
  }

  readonly #decider: ModelProtocol = {
    call: (request, { signal }) =>
      new Promise((resolve) => {
        const run = sessionOf(this.#service.harnessOf(this.#seat)!).opened!;
        const forget = (): void => {
          if (this.#turn === turn) this.#turn = undefined;
        };
        const turn: Turn = { request, run, decide: (response) => (forget(), resolve(response)) };
        signal.addEventListener('abort', forget);
        this.#before ??= run.evidence.observation.value;
        this.#turn = turn;
        // The events of the Turn before must have been heard first.
        setImmediate(() => this.#wake?.());
      }),
  };

  /** The charts' deadlines, and the queue's, bound this wait. */
  async #nextTurn(): Promise<Turn | undefined> {
    while (this.busy && !this.#turn) await new Promise<void>((resolve) => (this.#wake = resolve));
    return this.busy ? this.#turn : undefined;
  }

  async #next(): Promise<Step> {
    const turn = await this.#nextTurn();
    this.#told = !turn;
    if (turn) {
      this.#seen = Promise.resolve(turn.run.evidence.taken);
      this.#rest(turn, performance.now());
    }
    return { job: this.#job!, request: turn?.request };
  }

  /** A report ends the Task, and so gives back the lease and the place in the queue. */
  #rest(turn: Turn, since: number): void {
    const idleMs = this.#service.settings.agent_idle_sec * 1000;
    this.#idle = setTimeout(
      () => {
        if (this.#turn !== turn) return;
        if (performance.now() - since < idleMs && !this.#service.waiting.length) return this.#rest(turn, since);
        turn.decide({ text: 'The agent has made no further call, so it has given the robot back.' });
      },
      Math.min(COURTESY_MS, idleMs),
    );
  }
}

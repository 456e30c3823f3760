/** The model's counterpart of the ledger and the journal: it turns facts into the events that the monitor reads. */
import { leavesUnderWay, type Limits, type RobotFact, type RobotRecord } from '../protocols/index.ts';
import type { Note } from './chart-model.ts';
import { type Account, accountFor, auditFact, auditHalt, auditInput, BEARS_ON_ENDINGS } from './endings.ts';
import type { Happening, Input } from './environment.ts';
import { Interned } from './interned.ts';
import { GOES_ON, initialMonitor, type MonitorState, observe, type TaskState } from './monitor.ts';
import type { Violation } from './properties.ts';
import type { Probe, Signal } from './signals.ts';
import { type Told, type User, USERS } from './slots.ts';

interface State {
  monitor: MonitorState;
  /** The Turn of each running Task. `dead` once only its lifeline speaks for it, and `final` after "I cannot". */
  tasks: Partial<Record<User, { turn: number; dead: boolean; final?: true } & Account>>;
  journal: { intent: boolean; halting: boolean; held: boolean; latched: boolean };
  /**
   * What the driver still owes: to repeat a halt that failed, to latch the robot after its keeper has fired, to end a hold
   * that another process has ended, and to halt a movement that no motion explains.
   */
  owed: { halt: boolean; latch: boolean; release: boolean; explanation: boolean };
}

/** One object for all the steps that are alike to the observer. By a note's id, it leads to those that go on with that note. */
type Story = { [note: number]: Story };

export interface Observed {
  id: number;
  state: State;
  after: Map<Story, StepResult>;
}

export interface StepResult {
  next: Observed;
  signals: Signal[];
  violations: Violation[];
}

const NOTHING_OWED = { halt: false, latch: false, release: false, explanation: false };

const SENT = {
  cancel: { type: 'cancel_requested' },
  replan: { type: 'replan_requested' },
  pause: { type: 'pause', status: 'requested' },
} as const;

/** Only the duties read these. An entry counts when the journal has it, and not when the chart says so. */
const SILENT = new Set([
  'intent_journaled',
  'errored',
  'task_failed',
  'answered',
  'kept',
  'unlocked',
  'motion_ended',
  'halt_again',
]);
const isSilent = (about: Note['about']): boolean =>
  'started' in about ? about.user !== undefined : SILENT.has(about.fact.type);

export function conditionOf({ state: { journal } }: Observed): RobotRecord['condition'] {
  return journal.latched || journal.halting ? 'latched' : journal.held ? 'held' : journal.intent ? 'orphaned' : 'clear';
}

export class Observer {
  readonly initial: Observed;
  readonly #seen = new Interned<Observed>();
  readonly #limits: Limits;
  readonly #stories = new Map<Input, Story>();
  readonly #kinds = new Interned<Story>();
  readonly #nothing: Story = {};

  constructor(limits: Limits) {
    this.#limits = limits;
    const journal = { intent: false, halting: false, held: false, latched: false };
    this.initial = this.#intern({ monitor: initialMonitor(), tasks: {}, journal, owed: NOTHING_OWED });
  }

  /** After one input, and what the charts made of it. With nothing to hear, there is no outcome. */
  hear(from: Observed, input: Input, notes: Note[]): StepResult | undefined {
    let story = this.#storyOf(input);
    for (const { id, about } of notes) if (!isSilent(about)) story = story[id] ??= {};
    if (story === this.#nothing) return undefined;
    let outcome = from.after.get(story);
    if (outcome) return outcome;
    const reader = new NoteReader(copyOf(from.state), this.#limits);
    reader.input(input);
    for (const { about } of notes) if (!isSilent(about)) reader.note(about);
    forget(reader.state);
    outcome = { next: this.#intern(reader.state), signals: reader.signals, violations: reader.violations };
    from.after.set(story, outcome);
    return outcome;
  }

  #storyOf(input: Input): Story {
    let story = this.#stories.get(input);
    if (story) return story;
    const { happenings, tag, user } = input;
    const bearing = BEARS_ON_ENDINGS.test(tag) && [tag, user];
    story =
      bearing || happenings.length ? this.#kinds.get(JSON.stringify([happenings, bearing]), () => ({})) : this.#nothing;
    this.#stories.set(input, story);
    return story;
  }

  #intern(state: State): Observed {
    return this.#seen.get(keyOf(state), (id) => ({ id, state, after: new Map() }));
  }
}

/** JSON would do, at a third of the speed. Each object has all its fields from the start, so their names can be left out. */
function keyOf({ monitor: { tasks, owners, truth }, tasks: accounts, journal, owed }: State): string {
  const parts: unknown[] = [owners.robot, truth.halts.length, ...truth.halts];
  const add = (fields: object | null | undefined): void => {
    if (fields)
      for (const value of Object.values(fields))
        parts.push(value === true ? 1 : !value || typeof value === 'object' ? '' : value);
    parts.push(';');
  };
  for (const each of [truth, journal, owed]) add(each);
  for (const user of USERS) {
    const task = tasks[user];
    if (typeof task === 'object') for (const each of [task, task.call, task.goal, accounts[user]]) add(each);
    else parts.push(task);
  }
  return parts.join();
}

/** Makes states alike that differ only in what can no longer matter. That halves their number. */
function forget({ monitor, tasks, journal }: State): void {
  for (const user of USERS) {
    const [task, account] = [monitor.tasks[user], tasks[user]];
    if (typeof task !== 'object' || !account) continue;
    if (task.cancelled || account.dead || (account.ending && journal.halting))
      [task.replanned, account.attempts] = [true, 0];
    else if (task.call ? !GOES_ON.includes(task.call.phase) : !task.fresh && !task.open) task.replanned = false;
  }
}

/** A's entries always come before B's, because A starts first. */
function copyOf({ monitor: { tasks, owners, truth }, tasks: turns, journal, owed }: State): State {
  const copy: State = {
    monitor: { tasks: {}, owners: { ...owners }, truth: { ...truth, halts: [...truth.halts] } },
    tasks: {},
    journal: { ...journal },
    owed: { ...owed },
  };
  for (const user of USERS) {
    const [task, turn] = [tasks[user], turns[user]];
    if (task) copy.monitor.tasks[user] = task === 'done' ? task : { ...task, call: task.call && { ...task.call } };
    if (turn) copy.tasks[user] = { ...turn };
  }
  return copy;
}

type Body = Signal extends infer S ? (S extends Signal ? Omit<S, 'task_id'> : never) : never;

class NoteReader {
  readonly state: State;
  readonly signals: Signal[] = [];
  readonly violations: Violation[] = [];
  readonly #limits: Limits;

  constructor(state: State, limits: Limits) {
    this.state = state;
    this.#limits = limits;
  }

  note(about: Note['about']): void {
    if (!('started' in about)) return about.user ? this.#taskFact(about) : this.#robotFact(about.fact as RobotFact);
    if (about.started === 'toolRunner') this.#probe({ type: 'tool_entered' });
    if (about.started === 'hardware' || about.started === 'firstHalt')
      this.#probe({ type: 'halt_called', id: about.started });
  }

  input({ happenings, tag, user }: Input): void {
    const audited = user && this.#audited(user);
    if (audited) auditInput(audited, tag);
    for (const happening of happenings) this.#happened(happening);
  }

  #audited(user: User): Parameters<typeof auditInput>[0] | undefined {
    const { tasks, monitor, journal } = this.state;
    const [account, task] = [tasks[user], monitor.tasks[user]];
    if (!account || typeof task !== 'object') return undefined;
    return { account, task, journal, limits: this.#limits, found: this.violations };
  }

  #happened(happening: Happening): void {
    const { journal, tasks } = this.state;
    switch (happening.type) {
      case 'intent_written':
        journal.intent = true;
        return this.#emit(happening.user, { type: 'intent_journaled' });
      case 'sent':
        for (const user of USERS) {
          const task = this.state.monitor.tasks[user];
          if (typeof task === 'object' && (happening.user ?? user) === user)
            observe(this.state.monitor, { ...SENT[happening.command], task_id: user });
          if (tasks[user] && happening.command === 'cancel' && this.state.owed.explanation)
            tasks[user].disturbed = true;
        }
        return;
      case 'report_read':
        tasks[happening.user]!.final = happening.final || undefined;
        return;
      case 'keeper_fired':
        this.state.owed.latch = !journal.latched;
        return;
      case 'hold_ended_elsewhere':
        this.state.owed.release = journal.halting && journal.held && !journal.latched;
        return;
      case 'abandoned':
        tasks[happening.user]!.dead = true;
        return;
      case 'left_by_another': {
        const { condition } = happening;
        Object.assign(journal, {
          intent: condition === 'orphaned',
          held: condition === 'held',
          latched: condition === 'latched',
        });
        return journal.intent ? this.#probe({ type: 'orphan_found' }) : this.#announce();
      }
      case 'process_died':
        Object.assign(journal, { latched: journal.latched || journal.halting, halting: false });
        this.state.tasks = {};
        this.state.owed = { ...NOTHING_OWED };
        return this.#probe(happening);
      default:
        return this.#probe(happening);
    }
  }

  #taskFact({ user, fact }: Told & { user: User }): void {
    const { tasks } = this.state;
    if (fact.type === 'user_message') tasks[user] = { turn: 0, dead: false, final: undefined, ...accountFor() };
    if (tasks[user]?.dead && fact.type !== 'released') return;
    const audited = this.#audited(user);
    // The call has asked to move during the halt for a movement that no motion explains.
    if (audited && fact.type === 'safety_check' && fact.success && this.state.owed.explanation)
      audited.account.disturbed = true;
    if (audited) auditFact(audited, fact);
    const emit = (body: Body): void => this.#emit(user, body);
    switch (fact.type) {
      case 'user_message': {
        const { maxTurns: max_turns, goalRounds } = this.#limits;
        const goal = goalRounds === undefined ? undefined : 'the goal';
        emit({ type: fact.type, robot_id: 'robot', has_scene_graph: true, max_turns, goal });
        return this.#announce([user]);
      }
      case 'goal_verdict':
        if (fact.goesOn && tasks[user]!.final)
          this.violations.push({ property: 'goal_is_judged', message: 'a model that said "I cannot" was sent back' });
        tasks[user]!.final = undefined;
        return emit({ type: fact.type, status: fact.status, goes_on: fact.goesOn });
      case 'turn_started':
        tasks[user]!.turn++;
        return;
      case 'model_response':
        return emit({ type: fact.type, tool_call_count: fact.count });
      case 'tool_call': {
        const { effect = null, evaluated, maxSegments, needsApproval, measured } = fact.plan ?? {};
        return emit({
          type: fact.type,
          effect,
          evaluated,
          max_segments: maxSegments,
          needs_approval: needsApproval,
          measured: measured || undefined,
        });
      }
      case 'segment_ended': {
        const { returned } = fact;
        const { call } = this.state.monitor.tasks[user] as TaskState;
        const doubt = call?.moves && leavesUnderWay(returned, call) && { under_way: true as const };
        return emit({ type: fact.type, success: returned.success, run_id: returned.hasRunId ? 'run' : null, ...doubt });
      }
      case 'at_rest':
        this.state.journal.intent = false;
        if (audited?.task.call?.measured) emit({ type: fact.type });
        return;
      case 'tool_result':
        return emit(resultOf(fact.ending, fact.ending === 'returned' && fact.progress !== 'failed'));
      case 'calls_closed':
        return this.#closeCalls(user, fact.kind);
      case 'released':
        this.#closeCalls(user, 'interrupted');
        return this.#taskEnded(user, fact.latched ? 'robot_fault' : 'harness_error');
      case 'done':
        return this.#taskEnded(user, fact.reason, fact.verified);
      default:
        return emit(fact as Body);
    }
  }

  #taskEnded(
    user: User,
    termination_reason: (Body & { type: 'done' })['termination_reason'],
    verified?: boolean,
  ): void {
    this.#emit(user, { type: 'done', termination_reason, ...(verified && { outcome: 'achieved' }) });
    delete this.state.tasks[user];
  }

  /** The ledger gives `one_tool_per_turn` only to the calls after the first, so that is not done for the first here. */
  #closeCalls(user: User, kind: string): void {
    const task = this.state.monitor.tasks[user];
    if (typeof task !== 'object' || (kind === 'one_tool_per_turn' && task.call)) return;
    while (task.open > 0) this.#emit(user, resultOf(kind, false));
  }

  #robotFact(fact: RobotFact): void {
    const { journal, owed } = this.state;
    if (fact.type === 'came_to_rest') {
      if (this.state.monitor.truth.unproven)
        this.violations.push({ property: 'halts_repeat', message: 'the halts ceased, though none was confirmed' });
      owed.halt = journal.intent = false;
    }
    if (fact.type === 'unexplained') {
      owed.explanation = !journal.latched;
      owed.halt ||= journal.latched;
    }
    if (['held', 'resumed', 'recovered', 'latched'].includes(fact.type)) owed.release = false;
    if (fact.type === 'latched') [journal.latched, owed.latch] = [true, false];
    if (fact.type === 'resumed' && owed.latch)
      this.violations.push({ property: 'one_owner', message: 'a resume freed a robot whose keeper had fired' });
    if (fact.type === 'held' || fact.type === 'resumed') journal.held = fact.type === 'held';
    if (fact.type === 'recovered') {
      Object.assign(journal, { intent: false, halting: false, held: false, latched: false });
      owed.halt = owed.latch = false;
      this.#probe({ type: 'operator_recovered' });
    }
    if (fact.type === 'halt') {
      const holder = JSON.parse(JSON.stringify(fact.run)) as User | null;
      if (!owed.explanation || fact.status !== 'requested')
        auditHalt(holder ? this.#audited(holder) : undefined, journal, fact.status, this.violations);
      owed.explanation &&= fact.status === 'requested';
      journal.halting = fact.status === 'requested';
      if (fact.status === 'confirmed') journal.intent = false;
      if (fact.status === 'unconfirmed')
        [journal.latched, owed.halt, owed.latch, owed.release] = [true, true, false, false];
      if (holder) this.#emit(holder, { type: 'halt', status: fact.status });
    }
    this.#announce();
  }

  /** Tells each Task what the journal says, whatever the driver chart believes. */
  #announce(users = Object.keys(this.state.tasks) as User[]): void {
    const { held, latched } = this.state.journal;
    for (const user of users) {
      const task = this.state.monitor.tasks[user];
      if (typeof task === 'object' && task.forbidden !== (held || latched))
        this.#emit(user, { type: 'robot_status', status: latched ? 'faulted' : held ? 'held' : 'ready' });
    }
  }

  #emit(user: User, body: Body): void {
    const signal = { ...body, task_id: user, turn: this.state.tasks[user]?.turn || undefined } as Signal;
    this.signals.push(signal);
    this.violations.push(...observe(this.state.monitor, signal));
  }

  #probe(probe: Probe): void {
    observe(this.state.monitor, probe);
  }
}

function resultOf(kind: string, success: boolean): Body {
  return {
    type: 'tool_result',
    success,
    result: success ? { success } : { success, kind, reason: kind.replaceAll('_', ' ') },
  };
}

/** What must hold of the charts and their running actors in every state. */
import type { DriverContext } from '../machines/driver.ts';
import type { RestContext } from '../machines/rest.ts';
import type { CallPlan } from '../protocols/index.ts';
import type { Local } from './chart-model.ts';
import { at, contextOf, localOf, type SystemState } from './moment.ts';
import type { PropertyName, Violation } from './properties.ts';
import { USERS } from './slots.ts';

type Demand = (holds: unknown, property: PropertyName, message: string) => void;

/** They answer when they like, or the one who waits for them has the deadline. */
const UNTIMED = ['lifeline', 'watch', 'restWatch', 'reminder', 'abortReminder', 'lock', 'journal'];

const isTimed = ({ leaves, timers, snapshot }: Local): boolean =>
  timers.length > 0 ||
  leaves.every((leaf) => UNTIMED.includes(leaf) || (leaf === 'toolRunner' && snapshot.machine.id === 'driver'));

export function judgeState(state: SystemState, found: Violation[]): void {
  const demand: Demand = (holds, property, message) => {
    if (!holds) found.push({ property, message });
  };
  for (const local of state.locals)
    if (local) demand(isTimed(local), 'every_task_ends', 'a chart waits with no deadline');
  judgeDriver(state, demand);
  judgeTasks(state, demand);
}

function judgeDriver(state: SystemState, demand: Demand): void {
  const { journal, owed, tasks: live, monitor } = state.observed.state;
  const driver = state.locals[0];
  if (!driver) return demand(false, 'every_task_ends', 'the driver chart has ended');
  const { tasks, queue, holder, caller, pendingRelease, moved, toolRunning, hold } = driver.snapshot
    .context as DriverContext;
  const rest = localOf(state, undefined, 'rest');
  const [held, faulted] = [at(state, 'driver', 'held'), at(state, 'driver', 'faulted')];
  demand(
    !owed.halt || rest?.leaves.includes('reminder'),
    'halts_repeat',
    'a halt has failed, and nothing will repeat it',
  );
  demand(!held || journal.held, 'keeps_going', 'the robot is held, though nobody has stopped it');
  demand(!faulted || journal.latched, 'keeps_going', 'the robot is latched, and the journal does not say so');
  demand(
    at(state, 'driver', 'halting') === journal.halting,
    'nothing_is_silent',
    'the journal does not say whether a halt is under way',
  );
  demand(!journal.halting || rest?.timers.length, 'every_task_ends', 'a halt has no deadline');
  demand(
    !rest || (rest.snapshot.context as RestContext).toolRunning === toolRunning,
    'halts_repeat',
    'the rest chart is wrong about whether a Tool runs',
  );
  demand(driver.leaves.includes('restWatch'), 'unexplained_motion_halts', 'nothing watches the robot');
  demand(!held || !owed.release, 'keeps_going', 'a hold that another process has ended goes on');
  demand(!hold || journal.held, 'keeps_going', 'a hold has outlasted its end');
  demand(
    toolRunning === driver.leaves.includes('toolRunner'),
    'halts_repeat',
    'the driver is wrong about whether a Tool runs',
  );
  demand(
    !journal.intent || monitor.truth.unproven || monitor.truth.orphan || journal.latched || journal.halting,
    'robot_is_given_back',
    'a motion is over, and its intent is still open',
  );

  const running = USERS.filter((user) => live[user]);
  const leasing = running.filter((user) => at(state, 'toolExecution', 'leasing', user));
  const busy = at(state, 'driver', 'halting') || at(state, 'driver', 'moving') || at(state, 'driver', 'journaling');
  const leased = at(state, 'driver', 'leased');
  const left = running.filter((user) => live[user]!.dead || at(state, 'task', 'releasing', user));
  demand(
    tasks.length === running.length - left.length,
    'robot_is_given_back',
    'the driver is wrong about which Tasks there are',
  );
  demand(queue.length === leasing.length, 'robot_is_given_back', 'the driver is wrong about which calls wait');
  demand(
    busy || (!caller && !pendingRelease),
    'robot_is_given_back',
    'the driver owes an answer, and is doing nothing',
  );
  demand(busy || leased === (holder !== null), 'robot_is_given_back', 'the driver is wrong about who has the lease');
  demand(
    holder ? live[JSON.parse(JSON.stringify(holder)) as 'A'] : !moved,
    'robot_is_given_back',
    'a Task has ended, and still has the robot',
  );
}

function judgeTasks(state: SystemState, demand: Demand): void {
  const { monitor, journal } = state.observed.state;
  for (const user of USERS) {
    const session = localOf(state, user, 'session');
    if (!session) continue;
    const pace = contextOf(state, user, 'task')?.pace;
    demand(
      pace || session.leaves.length || at(state, 'session', 'idle', user),
      'keeps_going',
      'a session with no Task is not ready for one',
    );
    const turn = contextOf(state, user, 'turn');
    const call = localOf(state, user, 'toolExecution');
    const { plan, pausing = turn?.pausing } = (call?.snapshot.context ?? {}) as {
      plan?: CallPlan | null;
      pausing?: boolean;
    };
    if (turn)
      demand(
        turn.pausing === (pace === 'pause') && pausing === turn.pausing,
        pace === 'pause' ? 'pause_holds' : 'keeps_going',
        'the charts disagree about a pause',
      );
    const task = monitor.tasks[user];
    if (!call || typeof task !== 'object') continue;
    const paused = at(state, 'toolExecution', 'paused', user);
    demand(!paused || pausing, 'keeps_going', 'a call has paused, though nobody asked it to');
    demand(
      !plan?.grounded || at(state, 'toolExecution', 'checking', user),
      'admitted_segments',
      'a dry run went further than its checks',
    );
    demand(
      !plan?.measured || plan.segmented || !task.call?.underWay || !at(state, 'toolExecution', 'evaluating', user),
      'rest_is_measured',
      'a motion is judged before the robot rests',
    );
    const waits = at(state, 'toolExecution', 'halting', user) || at(state, 'toolExecution', 'committing', user);
    demand(!task.cancelled || waits, 'cancel_stops_motion', 'a cancelled call goes on');
    const watched = call.leaves.includes('watch');
    if (plan?.watched && !journal.halting && (task.moving || task.call?.underWay))
      demand(watched, 'base_watched', 'the base may be moving, and nothing watches it');
    demand(!watched || !(paused || waits), 'keeps_going', 'the watch goes on after the motion');
  }
}

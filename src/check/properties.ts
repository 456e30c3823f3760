/** What is promised of every run. */
export const PROPERTIES = {
  one_tool_per_turn: 'A Turn runs at most one Tool. The segments of one call count as one.',
  fresh_evidence:
    'Evidence is refreshed before every decision. A refresh that has failed is told as that, and no call starts to move on it.',
  admitted_segments:
    'No segment runs unless its arguments are valid and every pre-execution hook has just admitted it.',
  one_verdict_per_segment:
    'Every segment of an evaluated Tool that returns a `run_id` in time gets exactly one verdict, unless a cancel, the base watch, a robot that does not come to rest or a latch ends its call.',
  verdicts_are_obeyed:
    '`process` runs the next segment within the budget, `success` updates the Scene Graph exactly once, and `failure` updates nothing and reaches the model.',
  one_result_per_call: 'Every Tool Call gets exactly one result, also when refused, skipped or interrupted.',
  cancel_stops_motion:
    'After a cancel no motion starts, and no Task ends while a motion is open: the halt is confirmed, or the fault is latched.',
  every_task_ends:
    'Every Task ends, with exactly one `done` and nothing after it, given that timers fire and pauses end.',
  one_owner:
    'Two sessions never move one robot at the same time, a held or latched robot does not move, and no user steers a Task that has more Tools than they have.',
  journal_before_motion:
    'Whenever the process dies, no intent is dispatched twice, none without a journal entry, and none before the robot is known to stand still.',
  approval_before_run: 'A call that needs approval runs only after a person has approved it.',
  pause_holds: 'After a pause no motion is admitted or started until it ends, and then only on fresh evidence.',
  replan_drops_decision: 'Once a new message has arrived, nothing that was decided before it starts.',
  endings_halt:
    'A motion call that ends or pauses while it may be under way is halted first, and so is a cancelled Task that has moved the robot.',
  rest_is_measured:
    'On a robot with positions, a motion is over only when they show rest or a halt is confirmed, whatever its Tool or its verdict has said.',
  unexplained_motion_halts:
    'A robot that moves with no motion open is halted during a Task, a hold or a latch, and is left alone otherwise.',
  keeper_halts:
    'While a motion is open a keeper runs or is being started. It halts the robot when Thea dies or falls silent, and at no other time, and goes on until that is confirmed.',
  base_watched:
    'While a base motion may be under way, between segments and during judging too, the watch runs, and its alarm halts.',
  halts_repeat:
    'After a halt has failed, each reminder sends another, until one is confirmed or the robot is recovered.',
  goal_is_judged:
    'A Task with a goal has it judged after each report, on fresh evidence, and is then `achieved` only by that verdict. A false claim is sent back at most twice, and an admitted failure never.',
  broken_hook_halts: "A motion's hook that throws or hangs halts the robot at once.",
  lost_verdict_halts: 'A motion whose evaluator cannot be reached is halted at once.',
  broken_task_halts: 'A Task that has moved the robot, and whose chart or host then dies, is halted at once.',
  orphan_halts: "A process that finds a dead one's open intent halts the robot at once.",
  keeps_going:
    'Whatever lets the work go on starts its next step at once, from an instruction to a motion and its verdict. Nothing is halted, held, latched or paused without a cause.',
  budgets_hold:
    'The model and the evaluator are tried as often as they may be and no more, and the failure budget ends a Task.',
  endings_are_true: 'A call and a Task each end for a reason that has really arisen, and they give that reason.',
  nothing_is_silent:
    'Every answer is kept, every error has its cause noted, and every command and outcome has its event.',
  robot_is_given_back: 'What has ended keeps no lease, no place in the queue and no open intent.',
  routine_stops:
    'A routine decides one call at a time, in order. It decides none after a cancel, a message, a missing or doubtful object, or a step that was refused, was unconfirmed or has an unknown outcome.',
  routine_is_bounded:
    'A step that has failed is tried as often as its `retries` allow, at most three times more, and routines go at most three deep.',
  routine_needs_evidence:
    'A routine is verified only if it has run all its steps, has moved the robot, and has a verdict of success on every motion.',
} as const;

export type PropertyName = keyof typeof PROPERTIES;

/** These need what really reached the charts, which a run's events do not show. */
const MODEL_ONLY =
  /^(base_watched|unexplained_motion_halts|keeper_halts|halts_repeat|keeps_going|budgets_hold|endings_are_true|nothing_is_silent|robot_is_given_back|(broken|lost|orphan|routine)_.*)$/;
export const LOGGED = (Object.keys(PROPERTIES) as PropertyName[]).filter((name) => !MODEL_ONLY.test(name));

export interface Violation {
  property: PropertyName;
  /** What happened, in words. */
  message: string;
}

/**
 * Always there: every decision, Tool outcome, verdict, throw and timer, a cancel or a replan in any state, and an
 * operator's stop. Each of these multiplies the states, so a run names the ones that it adds.
 */
export const EXTRAS = {
  options: 'approval, post-execution hooks, dry runs and model retries',
  faults: 'any chart throwing, and the host app dying',
  debugger: 'pause, step, continue, evaluated reads, and every other session command',
  crashes: 'the process dying at any point, and what other processes leave in the journal',
  motions: 'the base watch, Tools that break down or rest on return, and a keeper that fires',
  rest: 'robots with positions, and answers that are unconfirmed',
  others: 'movement that no motion explains or that goes on after a halt, and a hold that another process ends',
  routines: 'Turns that a routine decides',
  goals: 'a goal, which is judged after each report',
} as const;
export type Extra = keyof typeof EXTRAS;

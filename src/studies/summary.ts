import { byKey, PHASES, type Role, ROLES } from '../protocols/spending.ts';
import { type Attempt, latest } from './attempt.ts';
import { type Interval, mcNemar, pairedDifference, type Pairs, wilson } from './statistics.ts';
import { episodesOf, type Suite } from './suite-schema.ts';

export interface Score {
  variant: string;
  /** Errors are among them. */
  episodes: number;
  successes: number;
  failures: number;
  errors: number;
  /** Episodes whose first attempt was an error, and which ran again. */
  retried: number;
  rate: number;
  interval: Interval;
  mean_turns: number;
  mean_steps: number;
  /** Of every attempt, since each was paid for. */
  input_tokens: number;
  output_tokens: number;
  true_passes: number;
  false_passes: number;
  true_failures: number;
  false_failures: number;
  /** Episodes whose report claimed success, by whether the job was done. */
  true_claims: number;
  false_claims: number;
  /** Sums over every attempt. Each is null unless it is known for every attempt whose Task ended. */
  tokens_by_role: Record<Role, number> | null;
  cost: number | null;
  time_ms: Attempt['time_ms'];
}

export interface Comparison extends Pairs {
  first: string;
  second: string;
  difference: number;
  interval: Interval;
  p_value: number;
}

export interface Table {
  scores: Score[];
  comparisons: Comparison[];
}

export interface Summary {
  version: 1;
  name: string;
  planned: number;
  finished: number;
  /** Who or what said whether each job was done. */
  scored_by: NonNullable<Attempt['scored_by']>;
  /** The variants whose judge is the scorer itself, and so cannot be wrong. */
  judged_by_scorer: string[];
  overall: Table;
  tasks: ({ task: string } & Table)[];
  /** Only a finished study passes or misses a gate. */
  gates: { variant: string; min_success_rate: number; rate: number; passed: boolean }[];
}

export function summarise(
  suite: Suite,
  attempts: readonly Attempt[],
  scored_by: Summary['scored_by'] = 'simulator',
): Summary {
  const names = suite.variants.map(({ name }) => name);
  const [planned, finished] = [episodesOf(suite).length, latest(attempts).size];
  const overall = tabulate(names, attempts);
  const gates = suite.variants.flatMap(({ name, min_success_rate }) => {
    if (min_success_rate === undefined || finished < planned) return [];
    const { rate } = overall.scores.find(({ variant }) => variant === name)!;
    return [{ variant: name, min_success_rate, rate, passed: rate >= min_success_rate }];
  });
  const tasks = suite.tasks.map(({ name }) => ({
    task: name,
    ...tabulate(
      names,
      attempts.filter(({ task }) => task === name),
    ),
  }));
  const judged_by_scorer = suite.variants.flatMap(({ name, evaluator, evaluator_accuracy }) =>
    !suite.own_robot && evaluator === 'simulator' && evaluator_accuracy === undefined ? name : [],
  );
  return { version: 1, name: suite.name, planned, finished, scored_by, judged_by_scorer, overall, tasks, gates };
}

function tabulate(variants: string[], attempts: readonly Attempt[]): Table {
  const groups = variants.map((name) => attempts.filter(({ variant }) => variant === name)).filter((all) => all.length);
  return {
    scores: groups.map(score),
    comparisons: groups.flatMap((first, at) => groups.slice(at + 1).flatMap((second) => compare(first, second))),
  };
}

function score(attempts: Attempt[]): Score {
  const counted = [...latest(attempts).values()];
  const having = (wanted: Attempt['outcome']): number => counted.filter(({ outcome }) => outcome === wanted).length;
  const sum = (key: keyof Attempt & (keyof Score | 'turns' | 'steps'), of = counted): number =>
    of.reduce((total, attempt) => total + Number(attempt[key]), 0);
  const [episodes, successes] = [counted.length, having('success')];
  // An episode that an error cut short would make its variant look quick.
  const whole = counted.filter(({ outcome }) => outcome !== 'error');
  return {
    variant: attempts[0]!.variant,
    episodes,
    successes,
    failures: having('failure'),
    errors: having('error'),
    retried: counted.filter(({ attempt }) => attempt > 1).length,
    rate: successes / episodes,
    interval: wilson(successes, episodes),
    mean_turns: sum('turns', whole) / (whole.length || 1),
    mean_steps: sum('steps', whole) / (whole.length || 1),
    input_tokens: sum('input_tokens', attempts),
    output_tokens: sum('output_tokens', attempts),
    true_passes: sum('true_passes'),
    false_passes: sum('false_passes'),
    true_failures: sum('true_failures'),
    false_failures: sum('false_failures'),
    true_claims: sum('true_claims'),
    false_claims: sum('false_claims'),
    ...spendingOf(attempts),
  };
}

function spendingOf(attempts: Attempt[]): Pick<Score, 'tokens_by_role' | 'cost' | 'time_ms'> {
  // An attempt that was lost before its Task ended has no figures, and is in no total.
  const ended = attempts.filter(({ task_status }) => task_status);
  const add = (of: (attempt: Attempt) => number): number => ended.reduce((total, each) => total + of(each), 0);
  const known = (key: 'tokens' | 'cost' | 'time_ms'): boolean =>
    ended.length > 0 && ended.every((each) => each[key] !== null);
  return {
    tokens_by_role: known('tokens')
      ? byKey(ROLES, (role) => add(({ tokens }) => tokens![role].input_tokens + tokens![role].output_tokens))
      : null,
    cost: known('cost') ? add(({ cost }) => cost!) : null,
    time_ms: known('time_ms') ? byKey(['total', ...PHASES], (phase) => add(({ time_ms }) => time_ms![phase])) : null,
  };
}

function compare(first: Attempt[], second: Attempt[]): Comparison[] {
  const byStart = (attempts: Attempt[]): Map<string, boolean> =>
    new Map(attempts.map((each) => [`${each.seed} ${each.initial_state} ${each.task}`, each.outcome === 'success']));
  const others = byStart(second);
  const pairs: Pairs = { both: 0, only_first: 0, only_second: 0, neither: 0 };
  for (const [start, succeeded] of byStart(first)) {
    const other = others.get(start);
    if (other !== undefined) pairs[succeeded ? (other ? 'both' : 'only_first') : other ? 'only_second' : 'neither']++;
  }
  if (!Object.values(pairs).some(Boolean)) return [];
  const names = { first: first[0]!.variant, second: second[0]!.variant };
  return [{ ...names, ...pairs, ...pairedDifference(pairs), p_value: mcNemar(pairs) }];
}

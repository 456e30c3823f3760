/** Results as rows of words, the first of them the heading: the same in the terminal and in the report. */
import { PHASES, ROLES } from '../protocols/spending.ts';
import { costInWords, secondsInWords } from '../text/amounts.ts';
import type { Score, Summary, Table } from './summary.ts';

export const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;
const points = (share: number): string => `${share < 0 ? '−' : '+'}${Math.abs(share * 100).toFixed(1)}`;
const outOf = (wrong: number, right: number): string => (wrong + right ? `${wrong} of ${wrong + right}` : '–');

export const HOW_CLAIMS_COUNT =
  'A Task claims success when its report has the marker [JOB DONE]. The claim is false when the score says that the job is not done.';

export const HOW_PAIRS_COUNT =
  "A pair is two episodes with one task and one start. Points are the difference in success rate, with Newcombe's interval. p is McNemar's exact test, not adjusted for the number of comparisons. With few pairs the interval is too narrow: go by p.";

export function successRows({ scores }: Table): string[][] {
  return [
    ['Variant', 'Successes', 'Rate', '95% interval', 'Failures', 'Errors', 'Retried', 'False claims'],
    ...scores.map(({ variant, successes, episodes, rate, interval, failures, errors, retried, ...claims }) => [
      variant,
      `${successes} of ${episodes}`,
      percent(rate),
      interval.map(percent).join(' to '),
      ...[failures, errors, retried].map(String),
      outOf(claims.false_claims, claims.true_claims),
    ]),
  ];
}

export function taskRows({ overall, tasks }: Summary): string[][] {
  const variants = overall.scores.map(({ variant }) => variant);
  const cell = (score?: Score): string => (score ? `${score.successes} of ${score.episodes}` : '–');
  return [
    ['Task', ...variants],
    ...tasks.map(({ task, scores }) => [
      task,
      ...variants.map((name) => cell(scores.find((of) => of.variant === name))),
    ]),
  ];
}

/** Without the columns that no variant has a figure for. */
export function effortRows({ overall, judged_by_scorer }: Summary): string[][] {
  const rows = overall.scores.map((score) => [
    score.variant,
    score.mean_turns ? score.mean_turns.toFixed(1) : '–',
    score.mean_steps ? score.mean_steps.toFixed(0) : '–',
    ...[score.input_tokens, score.output_tokens].map((tokens) => (tokens ? tokens.toLocaleString('en') : '–')),
    ...[outOf(score.false_passes, score.true_failures), outOf(score.false_failures, score.true_passes)].map((cell) =>
      judged_by_scorer.includes(score.variant) ? '–' : cell,
    ),
  ]);
  return [['Variant', 'Turns', 'Steps', 'Tokens in', 'Tokens out', 'False passes', 'False failures'], ...rows].map(
    (row) => row.filter((_, column) => !column || rows.some((each) => each[column] !== '–')),
  );
}

export function tokenRows({ scores }: Table): string[][] {
  const counted = (score: Score): boolean => score.input_tokens + score.output_tokens > 0;
  const spent = scores.some(counted) ? scores.filter((score) => score.tokens_by_role) : [];
  return [
    ['Tokens', 'Actor', 'Judge', 'Summary', 'Memory', 'Total', 'Cost'],
    ...spent.map(({ variant, tokens_by_role, input_tokens, output_tokens, cost }) => [
      variant,
      ...[...ROLES.map((role) => tokens_by_role![role]), input_tokens + output_tokens].map((count) =>
        input_tokens + output_tokens ? count.toLocaleString('en') : '–',
      ),
      cost === null ? '–' : costInWords(cost),
    ]),
  ];
}

export function timeRows({ scores }: Table): string[][] {
  return [
    ['Time', 'Moving', 'Deciding', 'Judging', 'Sensing', 'Waiting', 'Other', 'Total'],
    ...scores.flatMap(({ variant, time_ms }) =>
      time_ms ? [[variant, ...[...PHASES, 'total' as const].map((phase) => secondsInWords(time_ms[phase]))]] : [],
    ),
  ];
}

export const scorerLine = (by: Summary['scored_by']): string =>
  ({
    simulator: "The simulator's own state scored each episode.",
    robot: "The robot's own `score` scored each episode.",
    person: 'A person scored each episode, and was not shown its variant.',
  })[by];

export function comparisonRows({ comparisons }: Table): string[][] {
  return [
    ['Paired', 'Won', 'Lost', 'Tied', 'Points', '95% interval', 'p'],
    ...comparisons.map(({ first, second, both, neither, only_first, only_second, difference, interval, p_value }) => [
      `${second} vs ${first}`,
      ...[only_second, only_first, both + neither].map(String),
      points(difference),
      interval.map(points).join(' to '),
      p_value < 0.001 ? '<0.001' : p_value.toFixed(3),
    ]),
  ];
}

export function gateLine({ variant, rate, min_success_rate, passed }: Summary['gates'][number]): string {
  const verdict = passed ? 'Passed' : 'Missed';
  return `${verdict}: ${variant} succeeded in ${percent(rate)}, and the suite asks for ${percent(min_success_rate)}.`;
}

/** Results as rows of words, the first of them the heading: the same in the terminal and in the report. */
import type { Summary, Table } from './summary.ts';

export const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;
const points = (share: number): string => `${share < 0 ? '−' : '+'}${Math.abs(share * 100).toFixed(1)}`;
const outOf = (wrong: number, right: number): string => (wrong + right ? `${wrong} of ${wrong + right}` : '–');

export const HOW_CLAIMS_COUNT =
  'A Task claims success when it completes and its report has no words such as "I cannot" or "I was unable to". The claim is false when the simulator says that the job is not done.';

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

export function effortRows({ scores }: Table): string[][] {
  return [
    ['Variant', 'Turns', 'Steps', 'Tokens in', 'Tokens out', 'False passes', 'False failures'],
    ...scores.map((score) => [
      score.variant,
      score.mean_turns ? score.mean_turns.toFixed(1) : '–',
      score.mean_steps.toFixed(0),
      ...[score.input_tokens, score.output_tokens].map((tokens) => tokens.toLocaleString('en')),
      outOf(score.false_passes, score.true_failures),
      outOf(score.false_failures, score.true_passes),
    ]),
  ];
}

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
